package topology

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// An Edge links two nodes. In a directed graph it is an arc of From.
type Edge struct {
	From, To int
	Weight   float64
}

// Adjacency is a [Graph] given by its edges. Parallel edges and loops are kept.
// A node's ports follow the order of the edges, its own arcs first in a directed
// graph. The zero Adjacency has no nodes.
type Adjacency struct {
	first   []int32 // the ports of node u are ends[first[u]:first[u+1]]
	out     []int32 // by node; nil if the graph is undirected
	ends    []end
	weights []float64 // beside ends; nil if all are 1
	names   []string  // nil if the nodes go by their numbers
	index   map[string]int32
	byPeer  *portIndex

	weightName string
}

type end struct{ peer, back int32 }

// FromEdges returns the graph with these edges on the nodes 0 to nodes-1, each
// named by its number. Weights are kept as given, 0 included, and must be
// finite. There may be up to 50 million nodes, and as many edges.
func FromEdges(nodes int, edges []Edge, directed bool) (*Adjacency, error) {
	if nodes < 0 || nodes > stated.nodes {
		return nil, fmt.Errorf("topology: %d nodes: a graph may have from 0 to %d", nodes, stated.nodes)
	}
	if len(edges) > stated.edges {
		return nil, fmt.Errorf("topology: %d edges: a graph may have up to %d", len(edges), stated.edges)
	}
	for i, e := range edges {
		if min(e.From, e.To) < 0 || max(e.From, e.To) >= nodes {
			return nil, fmt.Errorf("topology: edge %d, from %d to %d, leaves the graph's %d nodes", i, e.From, e.To, nodes)
		}
		if math.IsNaN(e.Weight) || math.IsInf(e.Weight, 0) {
			return nil, fmt.Errorf("topology: edge %d has the weight %v, which is not a finite number", i, e.Weight)
		}
	}
	return link(nodes, len(edges), func(i int) Edge { return edges[i] }, directed), nil
}

// link lays out edges that are known to be valid.
func link(nodes, edges int, edge func(int) Edge, directed bool) *Adjacency {
	a := &Adjacency{first: make([]int32, nodes+1), byPeer: new(portIndex)}
	own := make([]int32, nodes)
	weighted := false
	for index := range edges {
		e := edge(index)
		own[e.From]++
		a.first[e.From+1]++
		a.first[e.To+1]++
		weighted = weighted || e.Weight != 1
	}
	for u := range nodes {
		a.first[u+1] += a.first[u]
	}
	a.ends = make([]end, a.first[nodes])
	if weighted {
		a.weights = make([]float64, len(a.ends))
	}

	// The next free port of each node, for an edge from it and an edge to it.
	nextFrom := make([]int32, nodes)
	nextTo := nextFrom
	if directed {
		a.out, nextTo = own, slices.Clone(own)
	}
	for index := range edges {
		e := edge(index)
		p := nextFrom[e.From]
		nextFrom[e.From]++
		q := nextTo[e.To]
		nextTo[e.To]++
		i, j := a.first[e.From]+p, a.first[e.To]+q
		a.ends[i], a.ends[j] = end{int32(e.To), q}, end{int32(e.From), p}
		if weighted {
			a.weights[i], a.weights[j] = e.Weight, e.Weight
		}
	}
	return a
}

// Len returns the number of nodes.
func (a *Adjacency) Len() int { return max(len(a.first)-1, 0) }

// Degree returns the number of ports at node. A loop has two.
func (a *Adjacency) Degree(node int) int { return int(a.first[node+1] - a.first[node]) }

// OutDegree returns the number of node's own arcs, or Degree if the graph is
// undirected.
func (a *Adjacency) OutDegree(node int) int {
	if a.out == nil {
		return a.Degree(node)
	}
	return int(a.out[node])
}

// Peer returns the other end of the link at port p of node.
func (a *Adjacency) Peer(node int, p Port) (peer int, back Port) {
	e := a.ends[a.first[node]:a.first[node+1]][p]
	return int(e.peer), Port(e.back)
}

// Weight returns the weight of the link at port p of node, which is the same at
// both of its ends.
func (a *Adjacency) Weight(node int, p Port) float64 {
	if a.weights == nil {
		return 1
	}
	return a.weights[a.first[node]:a.first[node+1]][p]
}

// WeightName says where a reader found the weights: the name of a GraphML key, the
// title of a column, or the number of a column that has no title. It returns "" if
// the file gave no edge a weight, or if the graph came from [FromEdges].
func (a *Adjacency) WeightName() string { return a.weightName }

// Name returns what node is called in its file, or its number if the graph came
// from [FromEdges]. It returns "" if there is no such node.
func (a *Adjacency) Name(node int) string {
	switch {
	case !has(a, node):
		return ""
	case a.names == nil:
		return strconv.Itoa(node)
	}
	return a.names[node]
}

// Index returns the node that has the name, or false if none has.
func (a *Adjacency) Index(name string) (int, bool) {
	if a.names != nil {
		node, ok := a.index[name]
		if !ok {
			node, ok = a.index[plainSpelling(name)]
		}
		return int(node), ok
	}
	node, err := strconv.Atoi(name)
	if err != nil || !has(a, node) || a.Name(node) != name {
		return 0, false
	}
	return node, true
}
