// Package topology describes who is linked to whom: complete graphs, rings,
// meshes, tori and k-ary n-cubes with their routing, and graphs read from edge
// lists or GraphML.
//
// Every graph here is immutable, and so safe for concurrent use.
package topology

import "fmt"

// A Port is a link's number at one of its ends: 0 to Degree-1.
type Port int

// A Graph is a set of nodes, numbered 0 to Len()-1, and the links between them.
//
// Every link has two ends and can carry messages both ways; a loop has both
// ends at one node. In a directed graph each link is an arc: the ports below
// OutDegree are a node's own arcs, and the rest are arcs into it. In an
// undirected graph OutDegree equals Degree.
//
// As with an index into a slice, the caller keeps nodes and ports in range.
// An implementation must not change, and must be safe for concurrent use.
type Graph interface {
	// Len returns the number of nodes.
	Len() int
	// Degree returns the number of ports at node.
	Degree(node int) int
	// OutDegree returns the number of ports by which a route may leave node.
	OutDegree(node int) int
	// Peer returns the other end of the link at port p of node, so that
	// Peer(peer, back) is (node, p).
	Peer(node int, p Port) (peer int, back Port)
}

// Complete is the undirected graph of that many nodes in which every two are
// linked. A node's ports lead to the other nodes in ascending order.
type Complete int

// Len returns the number of nodes; a negative Complete has none.
func (c Complete) Len() int { return max(int(c), 0) }

// Degree returns Len()-1.
func (c Complete) Degree(int) int { return int(c) - 1 }

// OutDegree equals Degree.
func (c Complete) OutDegree(int) int { return int(c) - 1 }

// Peer returns the other end of the link at port p of node.
func (c Complete) Peer(node int, p Port) (peer int, back Port) {
	if int(p) < node {
		return int(p), Port(node - 1)
	}
	return int(p) + 1, Port(node)
}

// Ring is the undirected cycle of that many nodes, each with the ports [Next]
// and [Prev]. Ring(2) has two links, and Ring(1) a loop.
type Ring int

// The ports of a [Ring].
const (
	Next Port = 0 // to node+1
	Prev Port = 1 // to node-1
)

// Len returns the number of nodes; a negative Ring has none.
func (r Ring) Len() int { return max(int(r), 0) }

// Degree returns 2.
func (r Ring) Degree(int) int { return 2 }

// OutDegree equals Degree.
func (r Ring) OutDegree(int) int { return 2 }

// Peer returns the other end of the link at port p of node.
func (r Ring) Peer(node int, p Port) (peer int, back Port) {
	switch {
	case p == Next && node == int(r)-1:
		return 0, Prev
	case p == Next:
		return node + 1, Prev
	case node == 0:
		return int(r) - 1, Next
	default:
		return node - 1, Next
	}
}

func has(g Graph, node int) bool { return 0 <= node && node < g.Len() }

// checkNodes returns an error that names the first of nodes not in g.
func checkNodes(g Graph, nodes ...int) error {
	for _, node := range nodes {
		if !has(g, node) {
			return fmt.Errorf("topology: no node %d in a graph of %d nodes", node, g.Len())
		}
	}
	return nil
}

// isDirected reports whether the links of g are arcs.
func isDirected(g Graph) bool {
	switch g := unshuffled(g).(type) {
	case *Adjacency:
		return g.out != nil
	case Grid:
		return g.o != TwoWay
	case Cube:
		return g.o != TwoWay
	case Complete, Ring:
		return false
	}
	for u := range g.Len() {
		if g.OutDegree(u) != g.Degree(u) {
			return true
		}
	}
	return false
}

// reversed is a directed graph with every arc turned round.
type reversed struct{ Graph }

func (r reversed) OutDegree(node int) int { return r.Degree(node) - r.Graph.OutDegree(node) }

func (r reversed) Peer(node int, p Port) (peer int, back Port) {
	peer, back = r.Graph.Peer(node, Port(r.Degree(node)-1)-p)
	return peer, Port(r.Degree(peer)-1) - back
}
