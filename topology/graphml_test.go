package topology_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

// graphML puts keys on line 1, the nodes a and b on line 2, and body from line 3.
func graphML(keys, edgeDefault, body string) string {
	return `<graphml xmlns="http://graphml.graphdrawing.org/xmlns">` + keys + "\n" +
		`<graph edgedefault="` + edgeDefault + `"><node id="a"/><node id="b"/>` + "\n" + body + "</graph></graphml>"
}

const (
	weightKey = `<key id="w" for="edge" attr.name="weight" attr.type="double"/>`
	edgeAB    = `<edge source="a" target="b"/>`
)

func weighted(key, weight string) string {
	return `<edge source="a" target="b"><data key="` + key + `">` + weight + `</data></edge>`
}

var goodGraphML = []struct {
	name, text, want string
	directed         bool
}{
	{"undirected", graphML("", "undirected", edgeAB), "a>b|b>a", false},
	{"directed", graphML("", "directed", edgeAB+edgeAB+`<edge source="b" target="b"/>`), "a>b|a>b|b>b", true},
	{"directed by each edge", graphML("", "undirected", `<edge source="a" target="b" directed="true"/>`), "a>b", true},
	{"undirected by each edge", graphML("", "directed", `<edge source="a" target="b" directed="false"/>`), "a>b|b>a", false},
	{"mixed", graphML("", "undirected", edgeAB+`<edge source="a" target="a" directed="1"/>`), "a>b|a>a|b>a", true},
	{"weights", graphML(weightKey, "directed", weighted("w", "\n 2.5 ")+weighted("w", "")+weighted("w", "<![CDATA[3]]>")), "a>b=2.5|a>b|a>b=3", true},
	{"default weight", graphML(`<key id="w" attr.name="Weight"><default>7</default></key>`, "directed", edgeAB+weighted("w", "0")), "a>b=7|a>b=0", true},
	{"a key for each type, as in NetworkX", graphML(weightKey+`<key id="v" for="edge" attr.name="weight" attr.type="long"/>`, "directed",
		weighted("w", "0.5")+weighted("v", "2")), "a>b=0.5|a>b=2", true},
	{"keys named by id, as in Gephi", graphML(`<key attr.name="Edge Label" for="edge" id="edgelabel"/><key attr.name="weight" for="edge" id="weight"/>`+
		`<key attr.name="weight" for="node" id="weight"/>`, "directed", weighted("weight", "2.0")+weighted("edgelabel", "9")), "a>b=2|a>b", true},
	{"the weight of nodes", graphML(`<key id="w" for="node" attr.name="weight"><default>7</default></key>`, "directed", edgeAB), "a>b", true},
	{"a key for nodes used on edges, as in Cytoscape", graphML(`<key id="w" for="node" attr.name="weight"/>`, "directed", weighted("w", "4")), "a>b=4", true},
	{"a key for graphs used on edges", graphML(`<key id="w" for="graph" attr.name="Weight"/>`, "directed", weighted("w", "4")), "a>b=4", true},
	{"one id for the weight of nodes and the year of edges", graphML(`<key id="w" for="edge" attr.name="year"/><key id="w" for="node" attr.name="weight"/>`,
		"directed", weighted("w", "1999")), "a>b", true},
	{"groups, as in yEd", graphML("", "directed", `<node id="g"><graph><node id="g::x"/><node id="h"><graph><node id="y"/></graph></node>`+
		`<edge source="g::x" target="y"/></graph></node><edge source="a" target="g::x"/><edge source="g" target="b"/>`), "a>g::x|g>b|g::x>y", true},
	{"a group with its own direction", graphML("", "directed", `<node id="g"><graph edgedefault="undirected">`+edgeAB+`</graph></node><edge source="a" target="g"/>`),
		"a>b|a>g|b>a", true},
	{"a graph inside an edge", graphML(weightKey, "directed", `<edge source="a" target="b"><graph><edge source="b" target="a"/></graph><data key="w">2</data></edge>`),
		"a>b=2|b>a", true},
	{"extensions", graphML("", "directed", `<y:node xmlns:y="y" id="a"/><desc>x</desc><data key="k"><node id="a"/></data>`+edgeAB), "a>b", true},
	{"edges first, and no namespace", `<graphml><graph><edge source="&lt;é" target="b"/><node id="b"/><node id="&#60;é"/></graph></graphml>`, "<é>b|b><é", false},
	{"a missing weight", graphML(`<key id="w" attr.name="weight"><default>7</default></key>`, "directed", weighted("w", "nan")+weighted("w", "NaN")), "a>b=7|a>b=7", true},
	{"an empty id", graphML("", "directed", `<node id=""/><edge source="" target="a"/>`), ">a", true},
	{"a key inside the graph", graphML("", "directed", weightKey+weighted("w", "2")), "a>b=2", true},
	{"padded attributes", graphML("", " undirected ", `<edge source="a" target="b" directed=" true "/>`), "a>b", true},
	{"Latin-1", `<?xml version="1.0" encoding="ISO-8859-1"?>` + graphML("", "directed", "<node id='Z\xfc'/><edge source='Z\xfc' target='a'/>"), "Zü>a", true},
	{"Windows-1252", `<?xml version="1.0" encoding="windows-1252"?>` + graphML("", "directed", "<node id='\x80'/><edge source='\x80' target='a'/>"), "€>a", true},
	{"byte-order mark", "\ufeff<?xml version='1.0'?>\r\n<!-- x -->" + graphML("", "directed", edgeAB), "a>b", true},
	{"UTF-16", utf16(`<?xml version="1.0" encoding="UTF-16"?>`+graphML("", "directed", edgeAB), unicode.LittleEndian), "a>b", true},
}

func TestReadGraphML(t *testing.T) {
	for _, c := range goodGraphML {
		t.Run(c.name, func(t *testing.T) {
			a, err := topology.ReadGraphML(strings.NewReader(c.text))
			if err != nil {
				t.Fatal(err)
			}
			if got, directed := summary(a), a.OutDegree(0) < a.Degree(0) || a.OutDegree(1) < a.Degree(1); got != c.want || directed != c.directed {
				t.Errorf("got %q, directed: %v; want %q, %v", got, directed, c.want, c.directed)
			}
		})
	}
}

var badGraphML = []struct {
	text string
	line int
	says string
}{
	{"", 1, "no XML element"},
	{"# R&D\n1 2\n", 1, "ReadEdgeList"},
	{"<gexf/>", 1, `"gexf"`},
	{"<graphml>\n</graphml>", 2, "no graph"},
	{"<graphml><graph>\n<node id='a'/>", 2, "unexpected EOF"},
	{graphML("", "both", ""), 2, `"both"`},
	{graphML("", "directed", "<node/>"), 3, "node has no id"},
	{graphML("", "directed", `<node id="a"/>`), 3, `second node has the id "a"`},
	{graphML("", "directed", `<edge source="a"/>`), 3, "edge has no target"},
	{graphML("", "directed", `<edge source="a" target="c"/>`+"\n\n"), 3, `"c", which is never declared`},
	{graphML("", "directed", `<edge source="a" target="b" directed="yes"/>`), 3, `"yes"`},
	{graphML("", "directed", `<Edge source="a" target="b"/>`), 3, `"Edge" does not belong`},
	{graphML("", "directed", "<hyperedge/>"), 3, "hyperedge"},
	{graphML("", "directed", `<node id="g"><graph><node id="a"/></graph></node>`), 3, `second node has the id "a"`},
	{graphML(weightKey, "directed", weighted("w", "heavy")), 3, "use GraphMLFormat"},
	{graphML("", "directed", "</graph><graph>"), 3, "second graph"},
	{graphML("", "directed", weighted("w", "2")+weightKey), 3, "must come before"},
	{`<?xml version="1.0" encoding="Klingon"?><graphml/>`, 1, "Klingon"},
	{graphML("", "directed", "") + "\n<graphml/>", 4, "follows the end"},
	{graphML("", "directed", "<node id='Z\xfcrich'/>"), 3, "not UTF-8"},
	{graphML(weightKey, "directed", weighted("w", "1,5")), 3, `"1,5"`},
	{graphML(weightKey, "directed", weighted("w", "<b>1</b>")), 3, "where a number or a name should"},
	{graphML(weightKey, "directed", weighted("w", `1</data><data key="w">2`)), 3, "two weights"},
	{`<!DOCTYPE graphml [<!ENTITY x "y">]>` + graphML("", "directed", `<node id="&x;"/>`), 3, "&x;"},
}

func TestReadGraphMLRefuses(t *testing.T) {
	for _, c := range badGraphML {
		t.Run(c.says, func(t *testing.T) {
			_, err := topology.ReadGraphML(strings.NewReader(c.text))
			testenv.WantError(t, err, fmt.Sprintf("line %d: ", c.line), c.says)
		})
	}
}
