// Package graphflag gives the examples one set of flags for saying how a graph
// file is laid out, and picks the reader of package topology that they call for.
package graphflag

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parley/parley/topology"
)

// Add defines the flags -format, -separator, -comment, -skip, -header, -source,
// -target, -weight, -type, -bipartite and -name. Once they are parsed, the function
// that it returns reads the graph at path. An edge list's layout is guessed,
// unless a flag other than -format states some of it.
//
// With an empty path the function returns a nil graph, so that the caller can use
// its own. A flag that would have no effect is an error.
func Add(flags *flag.FlagSet) func(path string, directed bool) (*topology.Adjacency, error) {
	c := &choice{flags: flags}
	flags.StringVar(&c.kind, "format", "", "the graph file's `kind`: edgelist or graphml (default graphml if it ends in .graphml or .xml)")
	flags.Func("separator", "the `character` between an edge list's fields, or tab, or blanks (default a comma in .csv, a tab in .tsv, else blanks)", character(&c.list.Separator))
	flags.Func("comment", "skip an edge list's lines that begin with this `character`", character(&c.list.Comment))
	flags.IntVar(&c.list.SkipRows, "skip", 0, "skip this many `lines` at the top of an edge list")
	flags.BoolVar(&c.list.Header, "header", false, "an edge list's first row holds titles (default true if a column is given by its title)")
	flags.StringVar(&c.list.From, "source", "", "the title or number of the `column` where edges start (default 1)")
	flags.StringVar(&c.list.To, "target", "", "the title or number of the `column` where edges end (default 2)")
	flags.StringVar(&c.list.Weight, "weight", "", "the `column`, or the GraphML key, that holds the weights")
	flags.StringVar(&c.list.Type, "type", "", "the `column` that says whether an edge is Directed or Undirected")
	flags.BoolVar(&c.list.Bipartite, "bipartite", false, "an edge list's sources and targets are different nodes, even if their names are equal")
	flags.StringVar(&c.name, "name", "", "the GraphML `key` that holds the nodes' names (default their ids)")
	return c.read
}

var listFlags = []string{"separator", "comment", "skip", "header", "source", "target", "type", "bipartite"}

type choice struct {
	flags      *flag.FlagSet
	kind, name string
	list       topology.EdgeListFormat
}

func character(r *rune) func(string) error {
	return func(text string) error {
		if named, ok := map[string]rune{"tab": '\t', `\t`: '\t', "blanks": 0, "": 0}[text]; ok {
			*r = named
		} else if runes := []rune(text); len(runes) == 1 {
			*r = runes[0]
		} else {
			return errors.New("want one character")
		}
		return nil
	}
}

// given returns one of these flags that the command line has, or "".
func (c *choice) given(names ...string) (name string) {
	c.flags.Visit(func(f *flag.Flag) {
		if slices.Contains(names, f.Name) {
			name = f.Name
		}
	})
	return name
}

func (c *choice) read(path string, directed bool) (*topology.Adjacency, error) {
	if path == "" {
		if name := cmp.Or(c.given(listFlags...), c.given("format", "weight", "name")); name != "" {
			return nil, fmt.Errorf("-%s describes a graph file, but none is given", name)
		}
		return nil, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()

	var g *topology.Adjacency
	switch ext := strings.ToLower(filepath.Ext(path)); {
	case strings.EqualFold(c.kind, "graphml"), c.kind == "" && (ext == ".graphml" || ext == ".xml"):
		g, err = c.readGraphML(f, directed)
	case strings.EqualFold(c.kind, "edgelist"), c.kind == "":
		g, err = c.readEdgeList(f, ext, directed)
	default:
		return nil, fmt.Errorf("-format is %q, not edgelist or graphml", c.kind)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return g, nil
}

func (c *choice) readGraphML(r io.Reader, directed bool) (*topology.Adjacency, error) {
	if directed {
		return nil, errors.New("-directed is for edge lists: GraphML says itself which way its edges lead")
	}
	if name := c.given(listFlags...); name != "" {
		return nil, fmt.Errorf("-%s is for edge lists, not GraphML", name)
	}
	return topology.GraphMLFormat{Weight: c.list.Weight, Name: c.name}.Read(r)
}

func (c *choice) readEdgeList(r io.Reader, ext string, directed bool) (*topology.Adjacency, error) {
	if c.name != "" {
		return nil, errors.New("-name is for GraphML: an edge list has its names in -source and -target")
	}
	if c.given(listFlags...) == "" && c.list.Weight == "" {
		g, err := topology.ReadEdgeList(r, directed)
		if err != nil {
			return nil, fmt.Errorf("%w. Here its fields are the flags -%s and -weight", err, strings.Join(listFlags, ", -"))
		}
		return g, nil
	}
	format := c.list
	format.Directed = directed
	if c.given("separator") == "" {
		format.Separator = map[string]rune{".csv": ',', ".tsv": '\t'}[ext]
	}
	if c.given("header") == "" {
		format.Header = strings.Trim(format.From+format.To+format.Weight+format.Type, "0123456789") != ""
	}
	return format.Read(r)
}
