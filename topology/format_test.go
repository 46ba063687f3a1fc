package topology_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

type format = topology.EdgeListFormat

var goodTables = []struct {
	name       string
	format     format
	text, want string
}{
	{"the zero format", format{}, " a \t b 7\n\n#c d,e\rfrom to", "a>b|#c>d,e|from>to"},
	{"Matrix Market", format{SkipRows: 2}, "%MatrixMarket matrix coordinate pattern general\n4 4 3\n2 1\n3 2\n4 3", "2>1|3>2|4>3"},
	{"a line of counts", format{SkipRows: 1, Weight: "3"}, "3 2\n1 2\n2 3 5", "1>2|2>3=5"},
	{"hashtags", format{Separator: ',', Header: true, Weight: "Weight"}, "Source,Target,Weight\nann,#go,2\n#go,#zig,5", "ann>#go=2|#go>#zig=5"},
	{"R's round numbers", format{}, "99999 1e+05\n100000 100001", "99999>1e+05|1e+05>100001"},
	{"R's row names", format{Separator: '\t', SkipRows: 1, From: "2", To: "3"}, "\"from\"\t\"to\"\n\"1\"\t10\t20", "10>20"},
	{"quotes between spaces", format{Separator: ' '}, `"New York"   Oslo `, "New York>Oslo"},
	{"quotes between blanks", format{}, "\"New York\"\tOslo", "New York>Oslo"},
	{"dicts and remarks", format{Comment: '#', Weight: "3"}, "a b {'weight': 2, 'c': 1}\nb c # why", "a>b=2|b>c"},
	{"two sides", format{Bipartite: true}, "1 1\n2 1", "L1>R1|L2>R1"},
	{"types", format{Type: "3"}, "a b Mutual\nb c directed", "a>b|b>a|b>c"},
	{"years", format{Separator: ',', Header: true}, "source,target,latency\na,b,2019", "a>b"},
	{"any titles", format{Separator: '|', Header: true, From: "caller", To: "CALLEE", Weight: "1"}, "s|Callee| Caller \n2|b|a\n|c|b", "a>b=2|b>c"},
	{"a title that is a number", format{Header: true, Weight: "1"}, "u v 1\na b 2", "a>b=2"},
	{"tuples", format{Separator: '\t'}, "(0, 0)\t(0, 1)\t{}", "(0, 0)>(0, 1)"},
	{"empty fields between tabs", format{Separator: '\t', To: "3"}, "a\t\tb", "a>b"},
	{"comments", format{Separator: ',', Comment: '§'}, "§ \"\n  § x\n\"§a\",\"b\n§c\"", "§a>b\n§c"},
	{"a title with a stray quote", format{Separator: ',', SkipRows: 2}, "5\" disks\n\na,b", "a>b"},
	{"a spreadsheet's padding", format{Separator: ';', Header: true, Weight: "w"}, ";;;\r\nu;v;w;\r\na ; \"b\";1,5;\r\n;;;\r\n", "a>b=1.5"},
	{"a point beside semicolons", format{Separator: ';', Weight: "3"}, "a;b;1.234", "a>b=1.234"},
	{"joined files", format{Separator: ',', Header: true}, "u,v,w\na,b,1\n\ufeffu,v,w\nb,c,1", "a>b|b>c"},
	{"UTF-16, and spellings that look alike", format{}, utf16("a Z\u00fc\nZu\u0308 b", unicode.LittleEndian), "a>Z\u00fc|Z\u00fc>b"},
}

func TestEdgeListFormat(t *testing.T) {
	for _, c := range goodTables {
		t.Run(c.name, func(t *testing.T) {
			c.format.Directed = true
			for _, r := range []io.Reader{strings.NewReader(c.text), iotest.OneByteReader(strings.NewReader(c.text))} {
				if got := summary(testenv.Must(c.format.Read(r))); got != c.want {
					t.Errorf("got %q, want %q", got, c.want)
				}
			}
		})
	}
	if got := summary(testenv.Must(format{}.Read(strings.NewReader("a b")))); got != "a>b|b>a" {
		t.Errorf("undirected: got %q", got)
	}
}

func TestEdgeListFormatRefuses(t *testing.T) {
	for _, c := range []struct {
		format     format
		text, says string
	}{
		{format{Separator: '"'}, "a b", "neither the separator nor"},
		{format{Comment: -1}, "a b", "neither the separator nor"},
		{format{Separator: ',', Comment: ','}, "a,b", "a blank or the separator"},
		{format{SkipRows: -1}, "a b", "cannot skip -1"},
		{format{SkipRows: 9}, "a b\n", "line 1: the input ends without any edge"},
		{format{From: "u"}, "u v", `line 1: with no header a column is a number from 1, not "u"`},
		{format{To: "0"}, "u v", `not "0"`},
		{format{Header: true, Weight: "km"}, "\nu v m\na b 1", `line 2: no column is titled "km"; the header has "u", "v", "m"`},
		{format{Header: true, From: "id"}, "id ID\na b", `two columns are titled "id"`},
		{format{Separator: ',', Header: true, Weight: "km"}, ",source,target,km\n0,a,b,2", `line 1: column 2 is titled "source"`},
		{format{From: "2"}, "a b", "a column of their own"},
		{format{Weight: "4"}, "a b 1", "line 1: no edge has a weight in column 4"},
		{format{Weight: "3"}, "a b 1\nb c heavy", `line 2: the weight "heavy"`},
		{format{Separator: '\t', Weight: "3"}, "a\tb\t1,234", `"1,234"`},
		{format{Separator: ';', Weight: "3"}, "a;b;1,5\nb;c;1.234", "one decimal mark"},
		{format{}, "a,b", `line 1: the edge has no target in column 2; its fields are "a,b"`},
		{format{}, "a b\nNew York c", "line 2: 3 fields, but line 1 has 2"},
		{format{Header: true, From: "u", To: "v"}, "k u v w\na b 1", "line 2: 3 fields, but line 1 has 4"},
		{format{Separator: ',', Header: true}, "Calls,May\nSource,Target\na,b", "line 2: \"Source\" and \"Target\" look like a header"},
		{format{Separator: ',', Header: true}, "u,v\na,b\nu,v", "line 3: \"u\" and \"v\" look like a header"},
		{format{Directed: true, Type: "3"}, "a b friend", `line 1: the type "friend"`},
		{format{Separator: ','}, "\"a\nb\",c\n,d", "line 3: the edge has no source"},
		{format{Separator: ','}, "a,b\n\"c,d\ne,f", "line 2: a quote is never closed"},
		{format{Separator: ','}, "a,b\n\"c\",5\" disk", `line 2: bare "`},
		{format{}, "a b\nZ\xfcrich b", "line 2: \"Z\\xfcrich\" is not UTF-8"},
	} {
		t.Run(c.says, func(t *testing.T) {
			_, err := c.format.Read(strings.NewReader(c.text))
			testenv.WantError(t, err, c.says)
		})
	}
}

// The names of the first two nodes are each other's ids, and the third has none.
var streets = graphML(weightKey+`<key id="m" for="edge" attr.name="length"><default>9</default></key><key id="n" for="node" attr.name="label"/>`, "directed",
	`<node id="x"><data key="n">y</data></node><node id="y"><data key="n"> x </data></node>`+"\n"+
		`<edge source="x" target="y"><data key="w">heavy</data><data key="m">81.5</data></edge><edge source="y" target="a"/>`)

func TestGraphMLFormat(t *testing.T) {
	g, err := topology.GraphMLFormat{Weight: "length", Name: "label"}.Read(strings.NewReader(streets))
	checkRead(t, g, err)
	if err != nil {
		t.Fatal(err)
	}
	if got := summary(g); got != "y>x=81.5|x>a=9" {
		t.Errorf("got %q", got)
	}
}

func TestGraphMLFormatRefuses(t *testing.T) {
	const label = `<key id="n" for="node" attr.name="label"/>`
	named := func(id, data string) string {
		return fmt.Sprintf(`<node id=%q><data key="n">%s</data></node>`, id, data)
	}
	for _, c := range []struct{ weight, name, text, says string }{
		{"km", "", streets, `no edge has a value for the key "km"; the file's keys are: "weight", "length", "label"`},
		{"label", "", streets, `no edge has a value for the key "label"`},
		{"length", "title", streets, `no node has a value for the key "title"`},
		{"", "label", graphML(label, "", named("x", "Oslo")+"\n"+named("y", "Oslo")+"\n"), `line 4: a second node has the name "Oslo"`},
		{"", "label", graphML(label, "", named("x", "a")), `line 3: a second node has the name "a"`},
		{"", "label", graphML(label, "", named("x", `p</data><data key="n">q`)), `line 3: two names, "p" and "q"`},
	} {
		_, err := topology.GraphMLFormat{Weight: c.weight, Name: c.name}.Read(strings.NewReader(c.text))
		testenv.WantError(t, err, c.says)
	}
}

func TestWeightName(t *testing.T) {
	guess := func(r io.Reader) (*topology.Adjacency, error) { return topology.ReadEdgeList(r, false) }
	for _, c := range []struct {
		read       func(io.Reader) (*topology.Adjacency, error)
		text, want string
	}{
		{guess, "a b", ""},
		{guess, "a b 1", "3"},
		{guess, "a b {}", ""},
		{guess, "a b {'weight': 2}", "3"},
		{guess, "from,to,Cost (ms)\na,b,2", "Cost (ms)"},
		{guess, "from,to,relation\na,b,friend", ""},
		{format{}.Read, "a b 2", ""},
		{format{Header: true, Weight: "3"}.Read, "u v km\na b 2", "km"},
		{topology.ReadGraphML, graphML(weightKey, "", edgeAB), ""},
		{topology.ReadGraphML, graphML(`<key id="w" attr.name="Edge Weight"/>`, "", weighted("w", "1")), "Edge Weight"},
		{topology.GraphMLFormat{Weight: "length"}.Read, streets, "length"},
	} {
		if got := testenv.Must(c.read(strings.NewReader(c.text))).WeightName(); got != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}
