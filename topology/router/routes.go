package router

import (
	"slices"
	"sync"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// noPort leads nowhere. It stands where a node is its own destination, or has no route.
const noPort = -1

// A routing gives the port by which a packet at one node goes on to another.
type routing = func(at, to int) (topology.Port, bool)

// An atlas is what the nodes of a run work out from the graph. They share one,
// since a search by each would take quadratic time.
type atlas struct {
	graph  topology.Graph
	tree   []int32 // each node's port towards node 0, whichever way the arcs point
	split  error   // there is no such tree
	routes func() (routing, error)
}

type atlasKey struct{}

func atlasOf(n *netsim.Node) *atlas {
	return door.Memo(n, atlasKey{}, func() *atlas { return newAtlas(n.Graph()) })
}

func newAtlas(g topology.Graph) *atlas {
	a := &atlas{graph: g, tree: portsTowards(g, 0, g.Degree)}
	a.split = stranded(g, a.tree)
	a.routes = sync.OnceValues(func() (routing, error) { return defaultRoutes(g) })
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

// defaultRoutes returns the default routing of g, if every node can reach every other.
func defaultRoutes(g topology.Graph) (routing, error) {
	if err := stranded(g, portsTowards(g, 0, g.OutDegree)); err != nil {
		return nil, err
	}
	if to := slices.Index(topology.Distances(g, 0), -1); to >= 0 {
		return nil, noRoute(g, 0, to)
	}
	switch g := g.(type) {
	case interface {
		NextPort(at, to int) (topology.Port, bool)
	}:
		return g.NextPort, nil
	case topology.Complete:
		return func(at, to int) (topology.Port, bool) { return topology.PortTo(g, at, to) }, nil
	case topology.Ring: // it has the ports of this torus
		torus, err := topology.NewTorus(topology.TwoWay, g.Len())
		return torus.NextPort, err
	}
	if canBalance(g) {
		return balancedRoutes(g), nil
	}
	return hashedRoutes(g), nil
}

// hashedRoutes makes a table for a destination when the first packet is sent to it.
func hashedRoutes(g topology.Graph) routing {
	tables := make([]struct {
		once  sync.Once
		ports []int32
	}, g.Len())
	return func(at, to int) (topology.Port, bool) {
		t := &tables[to]
		t.once.Do(func() { t.ports = portsTowards(g, to, g.OutDegree) })
		return topology.Port(t.ports[at]), true
	}
}

// portsTowards returns each node's first port on a shortest route to a node, by a
// breadth-first search backwards. A route may leave a node by its usable lowest ports.
// Ties go by a hash: taking the first port found would crowd a few arcs.
func portsTowards(g topology.Graph, to int, usable func(node int) int) []int32 {
	nodes := g.Len()
	ports, hops := slices.Repeat([]int32{noPort}, nodes), slices.Repeat([]int32{-1}, nodes)
	hops[to] = 0
	found := append(make([]int32, 0, nodes), int32(to))
	for i := 0; i < len(found); i++ {
		node := int(found[i])
		if len(found) == nodes && hops[node] == hops[found[nodes-1]] {
			break // no node is farther, and stopping keeps this linear on a complete graph
		}
		for p := range topology.Port(g.Degree(node)) {
			peer, back := g.Peer(node, p)
			switch port := int32(back); {
			case int(back) >= usable(peer):
			case hops[peer] < 0:
				ports[peer], hops[peer] = port, hops[node]+1
				found = append(found, int32(peer))
			case hops[peer] > hops[node] && hash(peer, to, port) < hash(peer, to, ports[peer]):
				ports[peer] = port
			}
		}
	}
	return ports
}

func hash(node, to int, port int32) uint64 {
	return sim.Mix(sim.Mix(sim.Mix(0, uint64(node)), uint64(to)), uint64(port))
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
