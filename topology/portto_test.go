package topology_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

// hubs returns a graph whose first nodes are linked to each of the leaves, and then to each other.
func hubs(count, leaves int) *topology.Adjacency {
	var edges []topology.Edge
	for other := count + leaves - 1; other > 0; other-- {
		for hub := range min(count, other) {
			edges = append(edges, topology.Edge{From: hub, To: other, Weight: 1})
		}
	}
	return testenv.Must(topology.FromEdges(count+leaves, edges, false))
}

// A countingGraph counts the calls of Peer.
type countingGraph struct {
	topology.Graph
	calls int
}

func (g *countingGraph) Peer(node int, p topology.Port) (int, topology.Port) {
	g.calls++
	return g.Graph.Peer(node, p)
}

func TestPortToFromAHubLooksAtOnePort(t *testing.T) {
	const leaves = 1000
	star := &countingGraph{Graph: hubs(1, leaves)}
	for leaf := 1; leaf <= leaves; leaf++ {
		if p, ok := topology.PortTo(star, 0, leaf); !ok || int(p) != leaves-leaf {
			t.Fatalf("the port to %d is %d, %v", leaf, p, ok)
		}
	}
	if star.calls != leaves {
		t.Errorf("%d questions took %d calls of Peer", leaves, star.calls)
	}
}

// Loops, parallel links and missing ones, between nodes on both sides of the degree
// at which the index takes over.
func TestPortToBetweenNodesOfHighDegree(t *testing.T) {
	const nodes = 30
	r := rand.New(rand.NewPCG(1, 2))
	edges := make([]topology.Edge, 700)
	for i := range edges {
		edges[i] = topology.Edge{From: r.IntN(nodes), To: r.IntN(1 + r.IntN(nodes))}
	}
	for _, directed := range []bool{false, true} {
		a := testenv.Must(topology.FromEdges(nodes, edges, directed))
		for _, g := range []topology.Graph{a, topology.Shuffle(topology.Shuffle(a, 1), 2)} {
			for u := range nodes {
				all := peers(g, u)
				for v := range nodes {
					want := slices.Index(all, v)
					if p, ok := topology.PortTo(g, u, v); ok != (want >= 0) || int(p) != max(want, 0) {
						t.Fatalf("PortTo(%d, %d) = %d, %v; want %d", u, v, p, ok, want)
					}
				}
			}
		}
	}
}

// BenchmarkPortTo asks a hub for its port to each leaf, and as often for the one to another hub.
func BenchmarkPortTo(b *testing.B) {
	for _, times := range []int{1, 10} {
		b.Run(fmt.Sprintf("size=%dx", times), func(b *testing.B) {
			g := hubs(2, 8000*times)
			for b.Loop() {
				for leaf := 2; leaf < g.Len(); leaf++ {
					topology.PortTo(g, 0, leaf)
					topology.PortTo(g, 0, 1)
				}
			}
		})
	}
}
