package topology_test

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

// summary lists the arcs of a graph as "a>b=2", without a weight of 1.
func summary(a *topology.Adjacency) string {
	var all []string
	for _, arc := range arcs(a) {
		v, _ := a.Peer(arc.node, arc.port)
		text := a.Name(arc.node) + ">" + a.Name(v)
		if w := a.Weight(arc.node, arc.port); w != 1 {
			text += fmt.Sprint("=", w)
		}
		all = append(all, text)
	}
	return strings.Join(all, "|")
}

func utf16(text string, order unicode.Endianness) string {
	return testenv.Must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text))
}

var goodEdgeLists = []struct{ name, text, want string }{
	{"spaces", " a   b \nb\tc  2.5", "a>b|b>c=2.5"},
	{"tabs", "New York\tA, B\t3\t\n", "New York>A, B=3"},
	{"commas", "New York , Oslo, 1e3\n", "New York>Oslo=1000"},
	{"semicolons", "a,x;b;1,5\nb;c;1,234\nc;d;\u22120,5", "a,x>b=1.5|b>c=1.234|c>d=-0.5"},
	{"semicolons with points", "a;b;1.125\nb;c;0.5", "a>b=1.125|b>c=0.5"},
	{"quotes hide separators", "\"a;\tx\" \"b,\"\"y\"\"\" \"2\"", "a;\tx>b,\"y\"=2"},
	{"line break in quotes", "\"a\r\n\r\n# x\",b\r\nb,c", "a\n\n# x>b|b>c"},
	{"quote inside a name", "5\" disk,O'Neil", "5\" disk>O'Neil"},
	{"any script", "北京,Київ\nКиїв,القاهرة", "北京>Київ|Київ>القاهرة"},
	{"spellings that look alike", "Zu\u0308rich,a b\nZ\u00fcrich\u00a0,a\u00a0b", "Zu\u0308rich>a b|Zu\u0308rich>a b"},
	{"spellings that differ", "a A\n1 01\nA 1", "a>A|A>1|1>01"},
	{"ids with gaps", "1 900000000000000000000\n7 1", "1>900000000000000000000|7>1"},
	{"numbers that come again", "1 0\n1 0\n01 00\n+1 1\n0 999999999\n999999999 01", "1>0|1>0|0>999999999|01>00|+1>1|999999999>01"},
	{"loops and parallels", "a a\na b\na b", "a>a|a>b|a>b"},
	{"comments", "# a,b\n  % \xe9\n1 2 # x, y\n2 3 4 # z\n#3 4", "1>2|2>3=4"},
	{"comment after a weight", "a,b,2 # x", "a>b=2"},
	{"hashtags", "\"#a\",#b\nC#,#a", "#a>#b|C#>#a"},
	{"empty rows", ",,\n\n\"\",\"\"\na,b,,\n , ,\n\nb,c", "a>b|b>c"},
	{"CRLF and CR", "a b\r\nb c\rc d\r", "a>b|b>c|c>d"},
	{"byte-order mark", "\ufeff\"From\",\"To\"\na,b", "a>b"},
	{"UTF-16LE", utf16("from\tto\r\né\tb\r\n", unicode.LittleEndian), "é>b"},
	{"UTF-16BE", utf16("é b", unicode.BigEndian), "é>b"},
	{"Excel's hint", "sep=,\na;x,b", "a;x>b"},
	{"header", "SOURCE,Target,weight\na,b,0\nb,c,", "a>b=0|b>c"},
	{"header in another order", "Weight (km);To;From\n2;b;a", "a>b=2"},
	{"header known by its weight", "City A,City B,Weight\na,b,2", "a>b=2"},
	{"third column of words", "from,to,relation\na,b,friend", "a>b"},
	{"third column of labels", "from,to,label\na,b,7", "a>b"},
	{"cost further on", "from,to,year,cost\na,b,1999,2", "a>b=2"},
	{"joined files", "from,to,weight\na,b,2\n\ufefffrom,to,weight\nb,c,3", "a>b=2|b>c=3"},
	{"nodes called source and target", "source target 5\nfrom to {}\nto source", "source>target=5|from>to|to>source"},
	{"Gephi", "Source,Target,Type,Id,Label,timeset,Weight\na,b,Directed,0,,,2.0", "a>b=2"},
	{"pandas", ",source,target,weight\n0,a,b,2", "a>b=2"},
	{"pandas with tabs", "\t\"from\"\t\"to\"\n0\t5\t6", "5>6"},
	{"SNAP", "# Nodes: 3\n# FromNodeId\tToNodeId\n0\t1\n1\t2", "0>1|1>2"},
	{"SNAP's CSV", "id_1,id_2\n0,1", "0>1"},
	{"SNAP with times", "6,2,-4,1289241911.72836", "6>2=-4"},
	{"nodes called node1 and node2", "node1 node2\nnode2 x", "node1>node2|node2>x"},
	{"only node1 and node2", "node1 node2", "node1>node2"},
	{"nodes called start and end", "start,end\nstart,x", "start>end|start>x"},
	{"KONECT", "% asym posweighted\n% 2 3 3\n1 2\t5 17\n2 3  .5\t18 ", "1>2=5|2>3=0.5"},
	{"KONECT bipartite", "% bip unweighted\n1 1\n2 1", "L1>R1|L2>R1"},
	{"NetworkX", "a b {'c': 'x, y; }', 'weight': 4}\nb c {}\nc d {'weight': np.float64(0.5)}", "a>b=4|b>c|c>d=0.5"},
	{"NetworkX nested", `a b {'x': {'weight': 9}, "it's": ['\'', (1, 2)], 'max_weight': 8}`, "a>b"},
	{"NetworkX with commas", "a x,b,{'weight': 4, 'c': 1}\nb,c,\"{'weight': 2}\"", "a x>b=4|b>c=2"},
	{"Gephi's undirected rows", "Source,Target,Type\na,b,Directed\nb,c,Undirected", "a>b|b>c|c>b"},
	{"undirected rows with weights", "type;from;to;weight\nMUTUAL;a;b;2\n;b;c;3", "a>b=2|b>a=2|b>c=3"},
	{"R's round numbers", "99999 1e+05\n100000 100001", "99999>1e+05|1e+05>100001"},
	{"round numbers, plain first", "1 1200000\n1.2E+06 2\n1e5 100000", "1>1200000|1200000>2|1e5>100000"},
	{"numbers that all have a point", "1.0 2.0\n2.0 1.10\n1.1 3", "1.0>2.0|2.0>1.10|1.1>3"},
	{"R's write.csv", "\"\",\"from\",\"to\"\n\"1\",10,20", "10>20"},
	{"years", "source,target,year\na,b,2019", "a>b"},
	{"dates", "source,target,Start Date\na,b,20190102", "a>b"},
	{"ids of edges", "source,target,edge_id\na,b,7", "a>b"},
	{"Unix times", "source,target,time\na,b,1289241911", "a>b"},
	{"Unix times in milliseconds", "source,target,time\na,b,1289241911000", "a>b"},
	{"a fourth column of milliseconds", "a b 2 1289241911000", "a>b=2"},
	{"comments beside hashtags", "#from,#to\na,#b\n# c,d", "a>#b"},
	{"tuples between tabs", "(0, 0)\t(0, 1)\t{}", "(0, 0)>(0, 1)"},
	{"a first edge that could count edges", "2 3\n3 1\n1 2\n2 1", "2>3|2>1|3>1|1>2"},
	{"a title above the header", "Calls in May\n\nSource,Target\na,b", "a>b"},
	{"a spreadsheet's title", "Calls, in May;;\n\"Made by hand\";;\n;;\nFrom;To;Weight\na;b;2,5", "a>b=2.5"},
	{"numbers beside a titled weight", "Source,Target,Zip,Weight\na,b,10115,2", "a>b=2"},
	{"quotes in a later row", "a b\nb\t\"c d\" \n", "a>b|b>c d"},
	{"a no-break space between blanks", "Route\u00a066 5\n5 x", "Route\u00a066>5|5>x"},
	{"an edge commented out among numbers", "1,2\n#2,3\n3,4", "1>2|3>4"},
	{"a remark after a dict", "a b {'weight': 2, 'c': 'x # y'}\nb c {'weight': 3} # z", "a>b=2|b>c=3"},
	{"a mark in a label before the weight", "from,to,label,weight\na,b,# of flat # 3,5", "a>b=5"},
	{"weights of which some are large", "a b 1000000000\nb c 100", "a>b=1e+09|b>c=100"},
	{"Namibia", "from,to\nNA,ZA", "NA>ZA"},
	{"names in brackets", "<a> {b}", "<a>>{b}"},
}

func TestReadEdgeList(t *testing.T) {
	for _, c := range goodEdgeLists {
		t.Run(c.name, func(t *testing.T) {
			for _, r := range []io.Reader{strings.NewReader(c.text), iotest.OneByteReader(strings.NewReader(c.text))} {
				a, err := topology.ReadEdgeList(r, true)
				if err != nil {
					t.Fatal(err)
				}
				if got := summary(a); got != c.want {
					t.Errorf("got %q, want %q", got, c.want)
				}
			}
		})
	}
}

var badEdgeLists = []struct {
	text string
	line int
	says string
}{
	{"", 1, "without any edge"},
	{"# nothing\nfrom,to\n", 2, "without any edge"},
	{"a b\r\n\r\nc\r\n", 3, `its fields are "c"`},
	{"a|b", 1, "tab, semicolon, comma or space"},
	{"a,b\nc d", 2, `its fields are "c d"`},
	{"a b\nc, d", 2, "split by spaces"},
	{"a\tb\t1\n\tc\t2", 2, "no source"},
	{"a,,2", 1, "no target"},
	{"Source Node Target Node\n1 2 3", 2, "line 1 has 4"},
	{"New York Boston", 1, "double quotes"},
	{"1 -> 2", 1, "where a name should"},
	{"a {}", 1, "where a name should"},
	{"a,b # note", 1, "a name and a comment"},
	{"\"x\ny\",b\nb,c,NaN", 3, `"NaN"`},
	{"a b 0x10", 1, "plain decimal"},
	{"a b 1e999", 1, "too large"},
	{"a,b,#N/A", 1, "#N/A"},
	{"a\tb\t1,234", 1, "decimal comma needs semicolons"},
	{"a;b;2\nb;c;1.234\nc;d;5", 2, "ambiguous"},
	{"a;b;1,5\nb;c;1.234", 2, "one decimal mark"},
	{"a;b;1.234,5", 1, `"1.234,5"`},
	{"from,to,weight\na,b,heavy", 2, `"heavy"`},
	{"a b {'weight': 4", 1, "whole dict"},
	{"a b {'weight': 4}x", 1, "whole dict"},
	{"a b {'weight': None}", 1, `"None"`},
	{"a b {'weight': 1, 'Weight': 2}", 1, "two weights"},
	{"a,b\n\"c,d\ne,f", 2, "never closed"},
	{"\"a\"x,b", 1, "quotes round a whole field"},
	{"My,graph\nSource,Target\na,b", 2, "must be the first row"},
	{"My graph\na,b\nb,c", 2, `its fields are "a,b"`},
	{"a b 1,5", 1, "decimal comma needs semicolons"},
	{"from,to\na,b\nfrom,to\nb,c", 3, "must be the first row"},
	{"from,to,latency\na,b,2 ms", 2, "weights or not"},
	{"from,source,to\na,b,c", 1, "mean the same"},
	{"Target,Weight\na,2", 1, "each end"},
	{"node1,node2\nann,bob", 1, "a header or an edge"},
	{"From Airport,To Airport\nOSL,JFK", 1, "a header or an edge"},
	{"# cables\nsite_start;site_end\nx;y", 2, "a header or an edge"},
	{"parent child\nann bob", 1, "a header or an edge"},
	{"user1,user2\nann,bob", 1, "a header or an edge"},
	{"Protein A\tProtein B\nTP53\tMDM2", 1, "a header or an edge"},
	{"from,to\na,b\n#N/A,c", 3, "spreadsheet's error"},
	{"a b\n// note", 2, "where a name should"},
	{"a b\nZ\xfcrich b", 2, "not UTF-8"},
	{"a\x00 \x00b\x00", 1, "control character"},
	{"<?xml version=\"1.0\"?>\n<graphml>", 1, "ReadGraphML"},
	{"\ufeff\n<graphml xmlns=\"x\">", 1, "ReadGraphML"},
	{"%%MatrixMarket matrix\n3 3 1\n1 2", 1, "Matrix Market"},
	{"%MatrixMarket matrix coordinate pattern general\n4 4 3\n2 1\n3 2\n4 3", 1, "Matrix Market"},
	{"% roads\n%% matrixmarket matrix\n4 4 1\n2 1", 1, "Matrix Market"},
	{"a,b\n#go,#zig\n#c,d", 2, "a comment or an edge"},
	{"#go ann\nbob #go", 1, "a comment or an edge"},
	{"ann\t%x\n%y\tbob", 2, "a comment or an edge"},
	{"1,2.0\n2,3.0", 2, "2 and 2.0 may be one node or two"},
	{"1,2\n3,1.0", 2, "1 and 1.0 may be one node or two"},
	{"Caller,Callee\nann,bob", 1, "a header or an edge"},
	{"citing cited\nx y", 1, "a header or an edge"},
	{"id_1,id_2\nann,bob", 1, "a header or an edge"},
	{"(0, 0) (0, 1) {}", 1, "a name such as (0, 1)"},
	{"(0, 0, 0),(0, 0, 1)", 1, "a name such as (0, 1)"},
	{"hub ('a', 1)", 1, "a name such as (0, 1)"},
	{"*Vertices 2\n1 \"a\"", 1, "Pajek"},
	{"graph [\n node [", 1, "GML"},
	{"\x1f\x8b\x08\x00", 1, "compressed"},
}

func TestReadEdgeListRefuses(t *testing.T) {
	for _, c := range badEdgeLists {
		t.Run(c.says, func(t *testing.T) {
			_, err := topology.ReadEdgeList(strings.NewReader(c.text), false)
			testenv.WantError(t, err, fmt.Sprintf("line %d: ", c.line), c.says, "EdgeListFormat")
		})
	}
}

func TestIndexTakesEitherSpelling(t *testing.T) {
	a := testenv.Must(topology.ReadEdgeList(strings.NewReader("x Z\u00fcrich"), false))
	if node, ok := a.Index("Zu\u0308rich"); node != 1 || !ok {
		t.Errorf("got %d, %v", node, ok)
	}
	if _, ok := a.Index("0"); ok {
		t.Error("a node with a name was found by its number")
	}
}

// Whatever encoding/csv writes comes back as the graph that FromEdges builds.
func TestReadEdgeListInvertsCSV(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[a-cЖ1"][a-c,;"'{}% \t\n]{0,4}[a-c"中]`)
		pool := rapid.SampledFrom(rapid.SliceOfN(name, 1, 5).Draw(t, "names"))
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t")).Draw(t, "separator"), rapid.Bool().Draw(t, "CRLF")

		var names []string
		node := func(name string) int {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
			return slices.Index(names, name)
		}
		rows := [][]string{{"Source", "Target", "Weight"}}
		edges := make([]topology.Edge, rapid.IntRange(1, 10).Draw(t, "edges"))
		for i := range edges {
			from, to, weight := pool.Draw(t, "from"), pool.Draw(t, "to"), rapid.Float64Range(-1e9, 1e9).Draw(t, "weight")
			edges[i] = topology.Edge{From: node(from), To: node(to), Weight: weight}
			number := strconv.FormatFloat(weight, 'g', -1, 64)
			if w.Comma == ';' {
				number = strings.Replace(number, ".", ",", 1)
			}
			rows = append(rows, []string{from, to, number})
		}
		if err := w.WriteAll(rows); err != nil {
			t.Fatal(err)
		}

		directed := rapid.Bool().Draw(t, "directed")
		got, err := topology.ReadEdgeList(strings.NewReader(text.String()), directed)
		if rapid.Bool().Draw(t, "stated") {
			got, err = topology.EdgeListFormat{Separator: w.Comma, Header: true, Directed: directed, Weight: "weight"}.Read(strings.NewReader(text.String()))
		}
		if err != nil {
			t.Fatalf("%q: %v", &text, err)
		}
		want := testenv.Must(topology.FromEdges(len(names), edges, directed))
		if !slices.Equal(arcs(want), arcs(got)) || got.Len() != len(names) {
			t.Fatalf("%q: the arcs %v, want %v", &text, arcs(got), arcs(want))
		}
		for _, a := range arcs(want) {
			v, _ := want.Peer(a.node, a.port)
			if w, _ := got.Peer(a.node, a.port); got.Name(w) != names[v] || got.Weight(a.node, a.port) != want.Weight(a.node, a.port) {
				t.Fatalf("%q: wrong at %v", &text, a)
			}
		}
	})
}
