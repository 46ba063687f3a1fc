package graphflag_test

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parley/parley/examples/graphflag"
)

func ExampleAdd() {
	flags := flag.NewFlagSet("example", flag.ExitOnError)
	path := flags.String("graph", "", "read this `file`")
	readGraph := graphflag.Add(flags)
	if err := flags.Parse([]string{"-graph", "testdata/calls.csv", "-source", "Caller", "-target", "Callee", "-weight", "Minutes"}); err != nil {
		log.Fatal(err)
	}
	g, err := readGraph(*path, true)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.Name(0), g.Name(1), g.Weight(0, 0))
	// Output: ann bob 12
}

// firstEdge returns the first edge of a file that is read with these flags, or the error.
func firstEdge(t *testing.T, name, text, args string) string {
	if name != "" {
		name = filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	directed := flags.Bool("directed", false, "")
	read := graphflag.Add(flags)
	if err := flags.Parse(strings.Fields(args)); err != nil {
		return err.Error()
	}
	g, err := read(name, *directed)
	if err != nil {
		return err.Error()
	} else if g == nil {
		return "no graph"
	}
	return fmt.Sprintf("%s>%s=%v, %d back", g.Name(0), g.Name(1), g.Weight(0, 0), g.OutDegree(1))
}

func TestFlags(t *testing.T) {
	const xml = `<graphml><key id="k" attr.name="km"/><key id="n" attr.name="label"/><graph><node id="a"><data key="n">Oslo</data></node>
		<node id="b"/><edge source="a" target="b"><data key="k">4</data></edge></graph></graphml>`
	for _, c := range []struct{ name, text, args, want string }{
		{"", "", "-directed", "no graph"},
		{"g.csv", "from;to;weight\na;b;2", "-directed", "a>b=2, 0 back"},
		{"g.xml", "a b 2", "-format edgelist", "a>b=2, 1 back"},
		{"g.CSV", "u,v,km\na,b,2", "-weight km -directed", "a>b=2, 0 back"},
		{"g.tsv", "2\ta x\tb", "-source 2 -target 3 -weight 1", "a x>b=2"},
		{"g.csv", "title\n! note\nu v\na b", "-separator blanks -skip 1 -comment ! -header", "a>b=1"},
		{"g.txt", "a x\tb", "-separator tab", "a x>b=1"},
		{"g.csv", "u,v,Typ\na,b,Undirected", "-type Typ -directed", "a>b=1, 1 back"},
		{"g.txt", "1 1", "-bipartite", "L1>R1=1"},
		{"g.GraphML", xml, "", "a>b=1"},
		{"g.txt", xml, "-format graphml -weight km -name label", "Oslo>b=4"},

		{"", "", "-weight km", "-weight describes a graph file, but none is given"},
		{"g.txt", "a|b", "", "}. Here its fields are the flags -separator, "},
		{"g.txt", "a b", "-format dot", `-format is "dot"`},
		{"g.txt", "a b", "-separator ab", "want one character"},
		{"g.txt", "a b", "-name label", "-name is for GraphML"},
		{"g.txt", "u v\na b", "-source u -header=false", "with no header"},
		{"g.xml", xml, "-skip 1", "-skip is for edge lists"},
		{"g.xml", xml, "-directed", "-directed is for edge lists"},
	} {
		if got := firstEdge(t, c.name, c.text, c.args); !strings.Contains(got, c.want) {
			t.Errorf("%s %s: got %q, want %q", c.name, c.args, got, c.want)
		}
	}
}
