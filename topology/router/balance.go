package router

// This file chooses among shortest routes, so that the arcs carry about the same
// load when every node sends to every other.
//
// It takes the destinations in turn. The routes to one form a tree. That tree's load
// is taken off the arcs, each node picks the shortest route with the least sum of the
// cubes of the arcs' loads, and the new tree's load is put on. The result depends
// only on the graph, so every host gets the same tables.

import (
	"math"
	"slices"

	"github.com/parley/parley/topology"
)

const (
	maxBalancedNodes = 1 << 10 // the tables then take 4 MiB
	maxBalancedWork  = 1 << 24 // nodes times ports, which is the work of one pass
	balancingPasses  = 3
)

func canBalance(g topology.Graph) bool {
	if g.Len() > maxBalancedNodes {
		return false
	}
	ports := 0
	for node := range g.Len() {
		ports += g.Degree(node)
	}
	return ports <= maxBalancedWork/g.Len()
}

// A balancer numbers the arcs of a graph, node by node. It makes thousands of
// searches, which are much quicker on these slices than through the Graph's methods.
type balancer struct {
	first []int32   // by node: the arc at its port 0
	tails [][]int32 // by node: the nodes that have an arc to it
	head  []int32   // by arc: the node that it leads to
	load  []int32   // by arc: the routes that take it

	// These are for the destination in hand, and all but the first are by node.
	nearestFirst []int32
	hops         []int32
	cost         []float64 // of its route
	routes       []int32   // that pass it or start at it
}

// balancedRoutes needs a graph in which every node can reach every other.
func balancedRoutes(g topology.Graph) routing {
	b, nodes := newBalancer(g), g.Len()
	tables := make([]int32, nodes*nodes)
	for pass := range balancingPasses {
		for to := range nodes {
			ports := tables[to*nodes:][:nodes]
			b.search(int32(to))
			if pass > 0 {
				b.addLoad(ports, -1)
			}
			b.choose(ports)
			b.addLoad(ports, +1)
		}
	}
	return func(at, to int) (topology.Port, bool) { return topology.Port(tables[to*nodes+at]), true }
}

func newBalancer(g topology.Graph) *balancer {
	nodes := g.Len()
	b := &balancer{
		first: make([]int32, nodes+1), tails: make([][]int32, nodes),
		hops: make([]int32, nodes), cost: make([]float64, nodes), routes: make([]int32, nodes),
	}
	for node := range nodes {
		for p := range topology.Port(g.OutDegree(node)) {
			peer, _ := g.Peer(node, p)
			b.head = append(b.head, int32(peer))
			b.tails[peer] = append(b.tails[peer], int32(node))
		}
		b.first[node+1] = int32(len(b.head))
	}
	b.load = make([]int32, len(b.head))
	return b
}

// search takes a destination in hand, and finds how far from it each node is.
func (b *balancer) search(to int32) {
	clear(b.hops)
	found := append(b.nearestFirst[:0], to)
	for i := 0; len(found) < len(b.hops); i++ {
		for _, tail := range b.tails[found[i]] {
			if b.hops[tail] == 0 && tail != to {
				b.hops[tail] = b.hops[found[i]] + 1
				found = append(found, tail)
			}
		}
	}
	b.nearestFirst = found
}

// choose sets each node's port to that of its cheapest shortest route.
func (b *balancer) choose(ports []int32) {
	b.cost[b.nearestFirst[0]] = 0
	for _, node := range b.nearestFirst[1:] {
		first, hops, least := b.first[node], b.hops[node], math.Inf(1)
		for port, peer := range b.head[first:b.first[node+1]] {
			if b.hops[peer] >= hops {
				continue
			}
			// The conversion forbids a fused multiply and add, which only some processors have.
			load := float64(b.load[first+int32(port)])
			if cost := float64(load*load*load) + b.cost[peer]; cost < least {
				least, ports[node] = cost, int32(port)
			}
		}
		b.cost[node] = least
	}
}

// addLoad adds so many packets from each node to the arcs of the destination's tree.
func (b *balancer) addLoad(ports []int32, packets int32) {
	clear(b.routes)
	for _, node := range slices.Backward(b.nearestFirst[1:]) {
		arc := b.first[node] + ports[node]
		b.routes[node]++
		b.load[arc] += packets * b.routes[node]
		b.routes[b.head[arc]] += b.routes[node]
	}
}
