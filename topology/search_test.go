package topology_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

type arc struct {
	node int
	port topology.Port
}

type arcSet map[arc]bool

func (s arcSet) has(node int, p topology.Port) bool { return s[arc{node, p}] }

func arcs(g topology.Graph) (all []arc) {
	for u := range g.Len() {
		for p := range topology.Port(g.OutDegree(u)) {
			all = append(all, arc{u, p})
		}
	}
	return all
}

// relax finds distances by the slowest sure way: it lowers them until none moves.
func relax(g topology.Graph, from int, failed arcSet) []int {
	dist := slices.Repeat([]int{-1}, g.Len())
	dist[from] = 0
	all := arcs(g)
	for moved := true; moved; {
		moved = false
		for _, a := range all {
			v, _ := g.Peer(a.node, a.port)
			if d := dist[a.node]; d >= 0 && !failed[a] && (dist[v] < 0 || dist[v] > d+1) {
				dist[v], moved = d+1, true
			}
		}
	}
	return dist
}

// checkRoute returns how route fails to lead between two nodes in so many hops
// over arcs that work.
func checkRoute(g topology.Graph, route []int, from, to, hops int, failed arcSet) error {
	if len(route) != hops+1 || route[0] != from || route[hops] != to {
		return fmt.Errorf("%v does not lead from %d to %d in %d hops", route, from, to, hops)
	}
	for i, u := range route[:hops] {
		linked := false
		for p := range topology.Port(g.OutDegree(u)) {
			if v, _ := g.Peer(u, p); v == route[i+1] && !failed.has(u, p) {
				linked = true
				break
			}
		}
		if !linked {
			return fmt.Errorf("%v has no working arc after %d", route, u)
		}
	}
	return nil
}

func TestRouteCheckCatchesBrokenRoutes(t *testing.T) {
	g := shape{4, 1, topology.OneWay}.cube()
	for name, err := range map[string]error{
		"too long":     checkRoute(g, []int{0, 1, 2, 3, 0, 1}, 0, 1, 1, nil),
		"a jump":       checkRoute(g, []int{0, 2}, 0, 2, 1, nil),
		"backwards":    checkRoute(g, []int{1, 0}, 1, 0, 1, nil),
		"a failed arc": checkRoute(g, []int{0, 1}, 0, 1, 1, arcSet{{0, 0}: true}),
	} {
		if err == nil {
			t.Errorf("%s passed", name)
		}
	}
}

func TestDistancesAndDiameter(t *testing.T) {
	testenv.CostlyProperty(t, func(t *rapid.T) {
		g := drawGraph(t)
		if rapid.Bool().Draw(t, "sparse") {
			g = drawAdjacency(t, 30, 8)
		}
		diameter, connected := 0, true
		for u := range g.Len() {
			want := relax(g, u, nil)
			if got := topology.Distances(g, u); !slices.Equal(got, want) {
				t.Fatalf("from %d: %v, want %v", u, got, want)
			}
			diameter, connected = max(diameter, slices.Max(want)), connected && slices.Min(want) == 0
		}
		for _, g := range []topology.Graph{g, opaque{g}} {
			got, err := topology.Diameter(g)
			if connected && (err != nil || got != diameter) || !connected && !errors.Is(err, topology.ErrDisconnected) {
				t.Fatalf("Diameter = %d, %v; want %d, connected: %v", got, err, diameter, connected)
			}
		}
	})
}

func TestArcConnectivityIsTheLeastCut(t *testing.T) {
	testenv.CostlyProperty(t, func(t *rapid.T) {
		g := drawAdjacency(t, 8, 30)
		all, want := arcs(g), math.MaxInt
		for side := 1; side < 1<<g.Len()-1; side++ {
			cut := 0
			for _, a := range all {
				v, _ := g.Peer(a.node, a.port)
				cut += side >> a.node &^ (side >> v) & 1
			}
			want = min(want, cut)
		}
		if g.Len() == 1 {
			want = 0
		}
		if got := topology.ArcConnectivity(g); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	})
}

// Random graphs mostly have their least cut around one node. These do not.
func TestArcConnectivityFindsABottleneck(t *testing.T) {
	for _, bridges := range [][2]int{{1, 3}, {3, 2}, {3, 3}, {2, 0}} {
		var edges []topology.Edge
		for u := range 12 {
			for v := range 12 {
				if u != v && u/6 == v/6 || v == u+6 && u < bridges[0] || u == v+6 && v < bridges[1] {
					edges = append(edges, topology.Edge{From: u, To: v})
				}
			}
		}
		for directed, want := range map[bool]int{true: min(bridges[0], bridges[1]), false: bridges[0] + bridges[1]} {
			if got := topology.ArcConnectivity(testenv.Must(topology.FromEdges(12, edges, directed))); got != want {
				t.Errorf("bridges %v, directed %v: got %d, want %d", bridges, directed, got, want)
			}
		}
	}
}

func TestArcConnectivityFormulas(t *testing.T) {
	testenv.CostlyProperty(t, func(t *rapid.T) {
		g := drawGraph(t)
		if got, want := topology.ArcConnectivity(g), topology.ArcConnectivity(opaque{g}); got != want {
			t.Fatalf("got %d, but a search gives %d", got, want)
		}
	})
}

func TestRouteAroundIsShortest(t *testing.T) {
	testenv.CostlyProperty(t, func(t *rapid.T) {
		g := drawGraph(t)
		if rapid.Bool().Draw(t, "cube") {
			g = rapid.SampledFrom(shapes(64)).Draw(t, "shape").cube()
		}
		failed := arcSet{}
		if all := arcs(g); len(all) > 0 {
			for range rapid.IntRange(0, len(all)/2).Draw(t, "failures") {
				failed[rapid.SampledFrom(all).Draw(t, "failed")] = true
			}
		}
		from := rapid.IntRange(0, g.Len()-1).Draw(t, "from")
		for to, hops := range relax(g, from, failed) {
			route, err := topology.RouteAround(g, from, to, failed.has)
			if hops < 0 && errors.Is(err, topology.ErrDisconnected) {
				continue
			}
			if err != nil || hops < 0 {
				t.Fatalf("to %d: %v, %v; want %d hops", to, route, err, hops)
			}
			if err := checkRoute(g, route, from, to, hops, failed); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// These cubes have far too many direct routes to try, and n-1 failures at the
// end of them can close them all.
func TestRouteAroundFailuresNearTheGoalOfAHugeCube(t *testing.T) {
	for _, s := range []shape{{8, 10, topology.OneWay}, {8, 10, topology.Manhattan}, {2, 40, topology.TwoWay}} {
		c := s.cube()
		digits := slices.Repeat([]int{s.k / 2}, s.n)
		digits[0] = 0
		to := c.Node(digits...)
		failed, longest := arcSet{}, 0
		for p := range topology.Port(c.Degree(to)) {
			if u, back := c.Peer(to, p); int(back) < c.OutDegree(u) {
				if hops := c.Distance(0, u) + 1; hops == c.Distance(0, to) && len(failed) < s.n-1 {
					failed[arc{u, back}] = true
				} else {
					longest = hops
				}
			}
		}
		route, err := topology.RouteAround(c, 0, to, failed.has)
		if err == nil {
			err = checkRoute(c, route, 0, to, longest, failed)
		}
		if err != nil {
			t.Errorf("%v: %v", c, err)
		}

		_, err = topology.RouteAround(c, 0, to, func(u int, p topology.Port) bool {
			v, _ := c.Peer(u, p)
			return v == to
		})
		if !errors.Is(err, topology.ErrDisconnected) {
			t.Errorf("%v, with no way in: %v", c, err)
		}
	}
}

func TestSearchErrors(t *testing.T) {
	g := testenv.Must(topology.ReadEdgeList(strings.NewReader("up down\n"), true))
	_, err := topology.Diameter(g)
	testenv.WantError(t, err, `no route from node 1 ("down") to node 0 ("up")`)
	_, err = topology.RouteAround(g, 0, 2, nil)
	testenv.WantError(t, err, "no node 2")
	_, err = topology.RouteAround(topology.Ring(math.MaxInt), 0, 2, nil)
	testenv.WantError(t, err, "too large")
	_, err = topology.Diameter(opaque{topology.Ring(math.MaxInt)})
	testenv.WantError(t, err, "too large")
	if got := topology.Distances(topology.Ring(math.MaxInt), 0); got != nil {
		t.Errorf("%d distances on a ring larger than any memory", len(got))
	}
	if got := topology.Distances(g, 2); !slices.Equal(got, []int{-1, -1}) {
		t.Errorf("distances from no node: %v", got)
	}
}
