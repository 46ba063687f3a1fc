package router

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

// asEdges returns g as a file would give it, with no formula for its routes.
func asEdges(g topology.Graph) topology.Graph {
	directed := g.OutDegree(0) < g.Degree(0)
	var edges []topology.Edge
	for u := range g.Len() {
		for p := range topology.Port(g.OutDegree(u)) {
			if v, _ := g.Peer(u, p); directed || u < v {
				edges = append(edges, topology.Edge{From: u, To: v})
			}
		}
	}
	return testenv.Must(topology.FromEdges(g.Len(), edges, directed))
}

func torus(o topology.Orientation, sides ...int) topology.Grid {
	return testenv.Must(topology.NewTorus(o, sides...))
}

// busiestArc returns the most routes that take one arc, of those between all pairs.
// It checks that each is a shortest one.
func busiestArc(g topology.Graph, next routing) (int, error) {
	loads := make([][]int, g.Len())
	for u := range loads {
		loads[u] = make([]int, g.OutDegree(u))
	}
	for from := range g.Len() {
		for to, hops := range topology.Distances(g, from) {
			at := from
			for range hops {
				p, _ := next(at, to)
				loads[at][p]++
				at, _ = g.Peer(at, p)
			}
			if at != to {
				return 0, fmt.Errorf("the route from %d to %d is at %d after %d hops", from, to, at, hops)
			}
		}
	}
	return slices.Max(slices.Concat(loads...)), nil
}

func wantBusiestArc(t *testing.T, g topology.Graph, next routing, most int) {
	t.Helper()
	got, err := busiestArc(g, next)
	t.Logf("the busiest arc carries %d packets, and may carry %d", got, most)
	if err != nil || got > most {
		t.Error("the routes are not even, or not shortest:", err)
	}
}

// An even spread is the routes' hops over the arcs. On a mesh it is the pairs that a
// cut down the middle parts, over the arcs that cross it.
func TestDefaultRoutesAreEven(t *testing.T) {
	t.Parallel()
	mesh, side := testenv.Must(topology.NewMesh(8, 8)), testenv.Quick(12, 32)
	for name, c := range map[string]struct {
		g    topology.Graph
		most int
	}{
		"TwoWay 4×4":               {testenv.Must(topology.NewCube(4, 2, topology.TwoWay)), 8},
		"TwoWay 8×8":               {testenv.Must(topology.NewCube(8, 2, topology.TwoWay)), 64},
		"TwoWay 16×4":              {torus(topology.TwoWay, 16, 4), 128},
		"OneWay 8×8":               {torus(topology.OneWay, 8, 8), 224},
		"Manhattan 8×8":            {torus(topology.Manhattan, 8, 8), 158 * 11 / 10},
		"a ring":                   {topology.Ring(16), 32},
		"a mesh":                   {mesh, 128},
		"OneWay 8×8 from edges":    {asEdges(torus(topology.OneWay, 8, 8)), 224 * 5 / 4},
		"a mesh from edges":        {asEdges(mesh), 128 * 5 / 4},
		"a shuffled torus":         {topology.Shuffle(torus(topology.TwoWay, 8, 8), 1), 64 * 5 / 4},
		"a large torus from edges": {asEdges(torus(topology.TwoWay, side, side)), side * side * side / 8 * 5 / 4},
	} {
		t.Run(name, func(t *testing.T) { wantBusiestArc(t, c.g, testenv.Must(defaultRoutes(c.g)), c.most) })
	}
}

func TestDefaultRoutesOfTheKarateClub(t *testing.T) {
	f := testenv.Must(os.Open(testenv.Data(t, "graphs/karate.edgelist")))
	defer f.Close()
	g := testenv.Must(topology.ReadEdgeList(f, false))
	wantBusiestArc(t, g, testenv.Must(defaultRoutes(g)), 70)
}

func TestHashedRoutesAreFairlyEven(t *testing.T) {
	for even, g := range map[int]topology.Graph{
		224: asEdges(torus(topology.OneWay, 8, 8)),
		64:  asEdges(torus(topology.TwoWay, 8, 8)),
		128: asEdges(testenv.Must(topology.NewMesh(8, 8))),
	} {
		wantBusiestArc(t, g, hashedRoutes(g), 2*even)
	}
}

func TestTheMeasureCatchesBadRoutes(t *testing.T) {
	ring := topology.Ring(8)
	tiesGoUp := func(at, to int) (topology.Port, bool) { return topology.Port((to - at + 8) % 8 / 5), true }
	testenv.Same(t, "the busiest arc, where 8 would be even", testenv.Must(busiestArc(ring, tiesGoUp)), 10)
	_, err := busiestArc(ring, func(int, int) (topology.Port, bool) { return topology.Next, true })
	testenv.WantError(t, err, "from 0 to 5")
}

// Each host works out its own tables, and is asked about them in its own order.
func TestTablesDependOnlyOnTheGraph(t *testing.T) {
	g := asEdges(torus(topology.TwoWay, 6, 4))
	for _, routes := range []func(topology.Graph) routing{balancedRoutes, hashedRoutes} {
		one, other := routes(g), routes(g)
		for to := range g.Len() {
			other(0, g.Len()-1-to)
		}
		for pair := range g.Len() * g.Len() {
			p, _ := one(pair%g.Len(), pair/g.Len())
			q, _ := other(pair%g.Len(), pair/g.Len())
			testenv.Same(t, fmt.Sprint("the port of pair ", pair), p, q)
		}
	}
}

// clockwise is a ring whose own routes are not shortest.
type clockwise struct{ topology.Ring }

func (clockwise) NextPort(int, int) (topology.Port, bool) { return topology.Next, true }

func TestAGraphsOwnNextPortIsUsed(t *testing.T) {
	p, _ := testenv.Must(defaultRoutes(clockwise{8}))(1, 0)
	testenv.Same(t, "the port", p, topology.Next)
}

// BenchmarkTables times the default routes up to their first use, and gives the heap that they keep.
func BenchmarkTables(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	var edges []topology.Edge
	for i := range maxBalancedWork / 1000 / 2 {
		edges = append(edges, topology.Edge{From: i % 1000, To: r.IntN(1000)})
	}
	for name, g := range map[string]topology.Graph{
		"torus32":    asEdges(torus(topology.TwoWay, 32, 32)),
		"shuffled32": topology.Shuffle(torus(topology.TwoWay, 32, 32), 1),
		"random1000": testenv.Must(topology.FromEdges(1000, edges, false)),
		"torus300":   asEdges(torus(topology.TwoWay, 300, 300)),
	} {
		b.Run("graph="+name, func(b *testing.B) {
			var next routing
			heap, cpu := testenv.LiveHeap(), testenv.CPUTime()
			for b.Loop() {
				next = testenv.Must(defaultRoutes(g))
				next(0, 1)
			}
			b.ReportMetric(float64(testenv.CPUTime()-cpu)/float64(b.N), "cpu-ns/op")
			b.ReportMetric(float64(testenv.LiveHeap()-heap), "heap-B")
			next(0, 1)
		})
	}
}
