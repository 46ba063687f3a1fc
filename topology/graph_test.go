package topology_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// opaque hides a graph's type, and with it every formula and short cut.
type opaque struct{ topology.Graph }

func drawAdjacency(t *rapid.T, maxNodes, maxEdges int) *topology.Adjacency {
	n := rapid.IntRange(1, maxNodes).Draw(t, "nodes")
	node := rapid.IntRange(0, n-1)
	edges := make([]topology.Edge, rapid.IntRange(0, maxEdges).Draw(t, "edges"))
	for i := range edges {
		edges[i] = topology.Edge{From: node.Draw(t, "from"), To: node.Draw(t, "to"), Weight: 1}
	}
	// Laps through all the nodes make it connected, which random edges seldom do.
	for range rapid.IntRange(0, 2).Draw(t, "laps") {
		for u := range n {
			edges = append(edges, topology.Edge{From: u, To: (u + 1) % n, Weight: 1})
		}
	}
	return testenv.Must(topology.FromEdges(n, edges, rapid.Bool().Draw(t, "directed")))
}

var smallLayouts = layouts(40, 1, 2, 3, 4, 6)

// drawGraph draws from every implementation of Graph.
func drawGraph(t *rapid.T) topology.Graph {
	var g topology.Graph
	switch rapid.IntRange(0, 5).Draw(t, "kind") {
	case 0:
		g = topology.Complete(rapid.IntRange(1, 24).Draw(t, "nodes"))
	case 1:
		g = topology.Ring(rapid.IntRange(1, 9).Draw(t, "nodes"))
	case 2:
		s := rapid.SampledFrom(shapes(40)).Draw(t, "shape")
		g = s.cube()
	case 3:
		g = rapid.SampledFrom(smallLayouts).Draw(t, "layout").grid()
	default:
		g = drawAdjacency(t, 12, 40)
	}
	for range rapid.IntRange(0, 2).Draw(t, "shuffles") {
		g = topology.Shuffle(g, rapid.Uint64().Draw(t, "seed"))
	}
	return g
}

// checkContract returns the first way in which g breaks the contract of Graph.
func checkContract(g topology.Graph) error {
	directed := false
	for u := range g.Len() {
		if out := g.OutDegree(u); out < 0 || out > g.Degree(u) {
			return fmt.Errorf("node %d: OutDegree %d of %d", u, out, g.Degree(u))
		}
		directed = directed || g.OutDegree(u) < g.Degree(u)
	}
	for u := range g.Len() {
		for p := range topology.Port(g.Degree(u)) {
			v, back := g.Peer(u, p)
			if v < 0 || v >= g.Len() || back < 0 || int(back) >= g.Degree(v) || v == u && back == p {
				return fmt.Errorf("port %d of node %d leads to port %d of node %d", p, u, back, v)
			}
			if w, q := g.Peer(v, back); w != u || q != p {
				return fmt.Errorf("port %d of node %d leads back to port %d of node %d", p, u, q, w)
			}
			if directed && (int(p) < g.OutDegree(u)) == (int(back) < g.OutDegree(v)) {
				return fmt.Errorf("the arc at port %d of node %d has no single owner", p, u)
			}
		}
	}
	return nil
}

func peers(g topology.Graph, u int) []int {
	all := make([]int, g.Degree(u))
	for p := range all {
		all[p], _ = g.Peer(u, topology.Port(p))
	}
	return all
}

func TestGraphContract(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		g := drawGraph(t)
		if err := checkContract(g); err != nil {
			t.Fatal(err)
		}
		for u := range g.Len() {
			all := peers(g, u)
			for v := -1; v <= g.Len(); v++ {
				want := slices.Index(all, v)
				if p, ok := topology.PortTo(g, u, v); ok != (want >= 0) || ok && int(p) != want {
					t.Fatalf("PortTo(%d, %d) = %d, %v; want %d", u, v, p, ok, want)
				}
			}
		}
	})
}

type wrongBack struct{ topology.Ring }

func (w wrongBack) Peer(u int, p topology.Port) (int, topology.Port) {
	v, _ := w.Ring.Peer(u, p)
	return v, p
}

type twoOwners struct{ topology.Ring }

func (twoOwners) OutDegree(u int) int { return min(u+1, 2) }

func TestContractCheckCatchesBrokenGraphs(t *testing.T) {
	for _, g := range []topology.Graph{wrongBack{4}, twoOwners{4}} {
		if checkContract(g) == nil {
			t.Errorf("%T passed", g)
		}
	}
}

func TestPortOrder(t *testing.T) {
	for _, c := range []struct {
		g    topology.Graph
		node int
		want []int
	}{
		{topology.Complete(5), 2, []int{0, 1, 3, 4}},
		{topology.Complete(1), 0, []int{}},
		{topology.Ring(5), 4, []int{0, 3}},
		{topology.Ring(5), 0, []int{1, 4}},
		{topology.Ring(2), 0, []int{1, 1}},
		{topology.Ring(1), 0, []int{0, 0}},
	} {
		if diff := cmp.Diff(c.want, peers(c.g, c.node)); diff != "" {
			t.Errorf("%T(%v), node %d:\n%s", c.g, c.g, c.node, diff)
		}
	}
}

func TestEmptyGraphs(t *testing.T) {
	for _, g := range []topology.Graph{topology.Complete(-3), topology.Ring(0), topology.Cube{}, &topology.Adjacency{}} {
		d, err := topology.Diameter(g)
		if g.Len() != 0 || d != 0 || err != nil || topology.ArcConnectivity(g) != 0 || len(topology.Distances(g, 0)) != 0 {
			t.Errorf("%T: Len %d, Diameter %d, %v", g, g.Len(), d, err)
		}
		if _, err := topology.RouteAround(g, 0, 0, nil); err == nil {
			t.Errorf("%T has a route", g)
		}
	}
}

func TestShuffleKeepsLinks(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		g := drawGraph(t)
		s := topology.Shuffle(g, rapid.Uint64().Draw(t, "seed"))
		for u := range g.Len() {
			want, got := peers(g, u), peers(s, u)
			for _, all := range [][]int{want, got} {
				slices.Sort(all[:g.OutDegree(u)])
				slices.Sort(all[g.OutDegree(u):])
			}
			if !slices.Equal(got, want) {
				t.Fatalf("node %d has the peers %v, not %v", u, got, want)
			}
		}
	})
}

func TestShuffleIsEven(t *testing.T) {
	orders := map[string]int{}
	for seed := range uint64(2400) {
		orders[fmt.Sprint(peers(topology.Shuffle(topology.Complete(5), seed), 0))]++
	}
	if len(orders) != 24 {
		t.Errorf("%d of the 24 orders occur", len(orders))
	}
	for order, n := range orders {
		if n < 60 || n > 140 {
			t.Errorf("%s occurs %d times, not about 100", order, n)
		}
	}

	firsts := make([]int, 41)
	for seed := range uint64(4000) {
		v, _ := topology.Shuffle(topology.Complete(41), seed).Peer(0, 0)
		firsts[v]++
	}
	if slices.Min(firsts[1:]) < 60 || slices.Max(firsts) > 140 {
		t.Errorf("port 0 should lead to each node about 100 times: %v", firsts[1:])
	}
}

// Any table of ports, or scan of them, would not end on a graph of this size.
func TestShuffleOfHugeComplete(t *testing.T) {
	g := topology.Shuffle(topology.Shuffle(topology.Complete(math.MaxInt), 1), 2)
	for _, v := range []int{0, 6, 8, math.MaxInt - 1} {
		p, ok := topology.PortTo(g, 7, v)
		if got, _ := g.Peer(7, p); !ok || got != v {
			t.Errorf("the port to %d leads to %d", v, got)
		}
	}
}

func TestFromEdges(t *testing.T) {
	edges := []topology.Edge{{From: 1, To: 0, Weight: 2}, {From: 0, To: 1}, {From: 0, To: 0, Weight: -1}}
	a := testenv.Must(topology.FromEdges(3, edges, true))
	var got []string
	for p := range topology.Port(a.Degree(0)) {
		v, _ := a.Peer(0, p)
		got = append(got, fmt.Sprint(a.Name(v), " ", a.Weight(0, p)))
	}
	if diff := cmp.Diff([]string{"1 0", "0 -1", "1 2", "0 -1"}, got); diff != "" || a.OutDegree(0) != 2 {
		t.Errorf("OutDegree %d, ports:\n%s", a.OutDegree(0), diff)
	}
	for name, want := range map[string]bool{"2": true, "3": false, "02": false, "-1": false, "": false} {
		if _, ok := a.Index(name); ok != want {
			t.Errorf("Index(%q) found: %v", name, ok)
		}
	}

	for want, c := range map[string]struct {
		nodes int
		edge  topology.Edge
	}{
		"-1 nodes":              {-1, topology.Edge{}},
		"from 0 to 50000000":    {math.MaxInt, topology.Edge{}},
		"edge 0, from 0 to 2,":  {2, topology.Edge{To: 2}},
		"edge 0, from -1 to 0,": {2, topology.Edge{From: -1}},
		"weight NaN":            {2, topology.Edge{Weight: math.NaN()}},
	} {
		_, err := topology.FromEdges(c.nodes, []topology.Edge{c.edge}, false)
		testenv.WantError(t, err, want)
	}
}
