package router

import (
	"slices"
	"sync"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// noPort leads nowhere. It stands where a node is its own destination, or has no route.
const noPort = -1

// An atlas is what the nodes of a run work out from the graph. They share one,
// since a search by each would take quadratic time.
type atlas struct {
	graph  topology.Graph
	tree   []int32 // each node's port towards node 0, whichever way the arcs point
	split  error   // there is no such tree
	routes func() (func(at, to int) (topology.Port, bool), error)
}

type atlasKey struct{}

func atlasOf(n *netsim.Node) *atlas {
	return door.Memo(n, atlasKey{}, func() *atlas { return newAtlas(n.Graph()) })
}

func newAtlas(g topology.Graph) *atlas {
	a := &atlas{graph: g, tree: portsTowards(g, 0, g.Degree)}
	a.split = stranded(g, a.tree)
	a.routes = sync.OnceValues(a.shortestRoutes)
	return a
}

// place returns a node's links in the tree.
func (a *atlas) place(node int) (up topology.Port, down []topology.Port) {
	for p := range topology.Port(a.graph.Degree(node)) {
		if peer, back := a.graph.Peer(node, p); topology.Port(a.tree[peer]) == back {
			down = append(down, p)
		}
	}
	return topology.Port(a.tree[node]), down
}

// shortestRoutes returns the default routing function, if it joins all pairs.
func (a *atlas) shortestRoutes() (func(at, to int) (topology.Port, bool), error) {
	g := a.graph
	switch g := g.(type) {
	case topology.Cube:
		return g.NextPort, nil
	case topology.Complete:
		return func(at, to int) (topology.Port, bool) { return topology.PortTo(g, at, to) }, nil
	}
	if err := stranded(g, portsTowards(g, 0, g.OutDegree)); err != nil {
		return nil, err
	}
	if to := slices.Index(topology.Distances(g, 0), -1); to >= 0 {
		return nil, noRoute(g, 0, to)
	}
	// A table is made for a destination when the first packet is sent to it.
	tables := make([]struct {
		once  sync.Once
		ports []int32
	}, g.Len())
	return func(at, to int) (topology.Port, bool) {
		t := &tables[to]
		t.once.Do(func() { t.ports = portsTowards(g, to, g.OutDegree) })
		return topology.Port(t.ports[at]), true
	}, nil
}

// portsTowards returns each node's first port on a shortest route to a node, by a
// breadth-first search backwards. A route may leave a node by its usable lowest ports.
func portsTowards(g topology.Graph, to int, usable func(node int) int) []int32 {
	ports := slices.Repeat([]int32{noPort}, g.Len())
	found := append(make([]int, 0, len(ports)), to)
	for i := 0; i < len(found) && len(found) < len(ports); i++ {
		for p := range topology.Port(g.Degree(found[i])) {
			if peer, back := g.Peer(found[i], p); peer != to && ports[peer] == noPort && int(back) < usable(peer) {
				ports[peer], found = int32(back), append(found, peer)
			}
		}
	}
	return ports
}

// stranded returns an error if some node has no port towards node 0.
func stranded(g topology.Graph, ports []int32) error {
	if i := slices.Index(ports[1:], noPort); i >= 0 {
		return noRoute(g, i+1, 0)
	}
	return nil
}

// noRoute has package topology word the error, as it knows the names of the nodes.
func noRoute(g topology.Graph, from, to int) error {
	_, err := topology.RouteAround(g, from, to, nil)
	return err
}
