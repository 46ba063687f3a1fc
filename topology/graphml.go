package topology

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// ReadGraphML reads one graph in GraphML, as the Internet Topology Zoo, NetworkX
// and Gephi write it. A node's name is its id, and nodes are numbered in order of
// first appearance. An edge's weight is its data for the key named "weight", in
// any letter case, or else that key's default, or else 1. A weight of NaN is missing.
//
// The graph is directed if its edges are; with no edgedefault they are not. If
// only some are, each of the others becomes two arcs. A graph inside a node or an
// edge, such as a group of yEd's, joins the outer one, and the group stays a node.
// The text is UTF-8, UTF-16 after a byte-order mark, or in the encoding that it declares.
//
// Whatever is malformed gets an error that says "line N". So do hyperedges,
// a second graph, a graph with no node, and input past a limit:
// 50 million edges, 50 million nodes, 4 GiB in all, 16 MiB in one tag or text,
// and elements 1,000 deep. Below those, time and memory are linear.
func ReadGraphML(r io.Reader) (*Adjacency, error) { return GraphMLFormat{}.Read(r) }

// A GraphMLFormat says which keys of a GraphML file to read, each by its exact
// attr.name, or by its id if it has none. The zero format is that of [ReadGraphML].
type GraphMLFormat struct {
	// Weight is the key that holds the weights of edges, such as "length".
	Weight string
	// Name is the key that holds the names of nodes, such as "label". A node that
	// has no value for it goes by its id. No two nodes may have the same name.
	Name string
}

// Read is [ReadGraphML] with these keys. A key that gives no edge a weight, or no
// node a name, is an error that lists the keys which the file has.
func (f GraphMLFormat) Read(r io.Reader) (*Adjacency, error) { return f.read(r, stated) }

func (f GraphMLFormat) read(r io.Reader, l limits) (*Adjacency, error) {
	text, start, err := l.text(r)
	if err != nil {
		return nil, atLine(1, err)
	}
	if bare := trim(string(start)); bare != "" && bare[0] != '<' {
		return nil, atLine(1, notXML(bare))
	}
	g := &graphML{builder: newBuilder(l), xml: newXMLScanner(text, l), keys: newKeys(f)}
	if err := g.document(); err != nil {
		return nil, atLine(g.xml.line, err)
	}
	return g.graph(g.directed), nil
}

// A graphML has a method for each element, which reads up to its end tag.
type graphML struct {
	*builder
	xml *xmlScanner

	keys keys

	graphs   int
	directed bool    // the default of the graph being read, and in the end the verdict
	arcs     []bool  // by edge: it is directed
	wanted   []int   // by node: the line of an edge that names it, until it is declared
	labels   []label // by node, if the format has a key for names
}

func (g *graphML) document() error {
	root, err := g.xml.root()
	if err != nil {
		return err
	}
	if root.Name.Local != "graphml" {
		return fmt.Errorf("this is not GraphML: it begins with the element %s, not graphml", excerpt(root.Name.Local))
	}
	err = g.xml.children(root, func(e xml.StartElement) error {
		switch e.Name.Local {
		case "key":
			return g.key(e)
		case "graph":
			return g.topGraph(e)
		}
		return g.other(e)
	})
	if err != nil {
		return err
	}
	if len(g.names) == 0 {
		return errors.New("the input has no graph with any node")
	}
	if err := g.applyKeys(); err != nil {
		return err
	}
	return g.xml.end()
}

// other skips an element that says nothing of the links, and refuses the rest.
func (g *graphML) other(e xml.StartElement) error {
	switch e.Name.Local {
	case "data", "desc", "port":
		return g.xml.skip()
	case "hyperedge", "locator":
		return fmt.Errorf("a %s is not supported", e.Name.Local)
	}
	return fmt.Errorf("the element %s does not belong here", excerpt(e.Name.Local))
}

func (g *graphML) topGraph(e xml.StartElement) error {
	g.graphs++
	if g.graphs > 1 {
		return errors.New("a second graph; save each in a file of its own")
	}
	if err := g.graphElement(e); err != nil {
		return err
	}
	for node, line := range g.wanted {
		if line != 0 {
			g.xml.line = line
			return fmt.Errorf("the edge names the node %s, which is never declared", excerpt(g.names[node]))
		}
	}
	return g.settleDirection()
}

// graphElement reads a graph at any depth. Ids are unique in the whole document,
// so an inner graph needs nothing of its own but its edgedefault.
func (g *graphML) graphElement(e xml.StartElement) error {
	defer func(outer bool) { g.directed = outer }(g.directed)
	switch kind := trim(attr(e, "edgedefault")); strings.ToLower(kind) {
	case "directed":
		g.directed = true
	case "undirected":
		g.directed = false
	case "":
	default:
		return fmt.Errorf("edgedefault is %s, not directed or undirected", excerpt(kind))
	}
	return g.xml.children(e, func(e xml.StartElement) error {
		switch e.Name.Local {
		case "node":
			return g.nodeElement(e)
		case "edge":
			return g.edgeElement(e)
		case "key": // Neo4j has written them here
			return g.key(e)
		}
		return g.other(e)
	})
}

func (g *graphML) settleDirection() error {
	g.directed = slices.Contains(g.arcs, true)
	for i, arc := range g.arcs {
		if e := g.edge(i); g.directed && !arc {
			if err := g.add(Edge{From: e.To, To: e.From, Weight: e.Weight}); err != nil {
				return err
			}
		}
	}
	return nil
}

// mention returns the node that an attribute names.
func (g *graphML) mention(e xml.StartElement, name string) (int, error) {
	id, ok := lookUpAttr(e, name)
	if !ok {
		return 0, fmt.Errorf("the %s has no %s", e.Name.Local, name)
	}
	node, err := g.node(id)
	if node == len(g.wanted) {
		g.wanted = append(g.wanted, g.xml.line)
	}
	return node, err
}

func (g *graphML) nodeElement(e xml.StartElement) error {
	node, err := g.mention(e, "id")
	if err != nil {
		return err
	}
	if g.wanted[node] == 0 {
		return fmt.Errorf("a second node has the id %s", excerpt(g.names[node]))
	}
	g.wanted[node] = 0
	return g.xml.children(e, func(e xml.StartElement) error {
		switch {
		case e.Name.Local == "graph":
			return g.graphElement(e)
		case e.Name.Local == "data" && g.keys.names.has(attr(e, "key")):
			return g.label(node)
		}
		return g.other(e)
	})
}

func (g *graphML) edgeElement(e xml.StartElement) error {
	from, err := g.mention(e, "source")
	if err != nil {
		return err
	}
	to, err := g.mention(e, "target")
	if err != nil {
		return err
	}
	arc := g.directed
	switch directed := trim(attr(e, "directed")); strings.ToLower(directed) {
	case "true", "1":
		arc = true
	case "false", "0":
		arc = false
	case "":
	default:
		return fmt.Errorf("directed is %s, not true or false", excerpt(directed))
	}

	var weight *float64
	err = g.xml.children(e, func(e xml.StartElement) error {
		switch {
		case e.Name.Local == "graph":
			return g.graphElement(e)
		case e.Name.Local == "data" && g.keys.weights.has(attr(e, "key")):
			return g.weight(&weight)
		}
		return g.other(e)
	})
	if err != nil {
		return err
	}
	edge := Edge{From: from, To: to, Weight: 1}
	if w := cmp.Or(weight, g.keys.fallback); w != nil {
		edge.Weight, g.weightName = *w, g.keys.weights.name
	}
	g.arcs = append(g.arcs, arc)
	return g.add(edge)
}
