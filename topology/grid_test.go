package topology_test

import (
	"fmt"
	"log"
	"math"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

func ExampleNewMesh() {
	mesh, err := topology.NewMesh(16, 4)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mesh.Route(mesh.Node(0, 0), mesh.Node(2, 1)), mesh.Diameter())
	// Output: [0 1 2 18] 18
}

// A layout is what a grid was made from.
type layout struct {
	o     topology.Orientation
	mesh  bool
	sides []int
}

func (l layout) grid() topology.Grid {
	if l.mesh {
		return testenv.Must(topology.NewMesh(l.sides...))
	}
	return testenv.Must(topology.NewTorus(l.o, l.sides...))
}

// layouts returns every grid of up to so many nodes that has one to four of these sides.
func layouts(nodes int, choices ...int) (all []layout) {
	var extend func(sides []int, size int)
	extend = func(sides []int, size int) {
		if len(sides) > 0 {
			all = append(all, layout{topology.TwoWay, true, sides}, layout{topology.TwoWay, false, sides}, layout{topology.OneWay, false, sides})
		}
		linked := slices.DeleteFunc(slices.Clone(sides), func(k int) bool { return k == 1 })
		if len(linked) >= 2 && !slices.ContainsFunc(linked, func(k int) bool { return k%2 == 1 }) {
			all = append(all, layout{topology.Manhattan, false, sides})
		}
		for _, k := range choices {
			if len(sides) < 4 && size*k <= nodes {
				extend(append(slices.Clip(sides), k), size*k)
			}
		}
	}
	extend(nil, 1)
	return all
}

// neighbours works out from the digits alone where the ports of u should lead.
func (l layout) neighbours(g topology.Grid, u int) (forwards, backwards []int) {
	for i, k := range l.sides {
		digits, step := g.Digits(u), 1
		for j, d := range digits {
			if l.o == topology.Manhattan && j != i && d%2 == 1 {
				step = -step
			}
		}
		own := digits[i]
		add := func(list []int, digit int) []int {
			if !l.mesh {
				digit = (digit + k) % k
			}
			digits[i] = digit
			if v := g.Node(digits...); v >= 0 && v != u {
				return append(list, v)
			}
			return list
		}
		forwards = add(forwards, own+step)
		if l.mesh || l.o != topology.TwoWay || k > 2 {
			backwards = add(backwards, own-step)
		}
	}
	return forwards, backwards
}

func (l layout) checkPorts(g topology.Grid) error {
	for u := range g.Len() {
		forwards, backwards := l.neighbours(g, u)
		want, out := slices.Concat(forwards, backwards), len(forwards)
		if l.o == topology.TwoWay {
			out = len(want)
		}
		if got := peers(g, u); !slices.Equal(got, want) || g.OutDegree(u) != out {
			return fmt.Errorf("node %d: peers %v, %d out; want %v, %d out", u, got, g.OutDegree(u), want, out)
		}
	}
	return checkContract(g)
}

// checkFormulas compares what g says of itself with searches of links.
func checkFormulas(g topology.Grid, links topology.Graph) error {
	links = opaque{links}
	dist := make([][]int, g.Len())
	for u := range dist {
		dist[u] = topology.Distances(links, u)
	}
	diameter := 0
	for u := range dist {
		for v, want := range dist[u] {
			if got := g.Distance(u, v); got != want {
				return fmt.Errorf("Distance(%d, %d) = %d, want %d", u, v, got, want)
			}
			diameter = max(diameter, want)
			p, ok := g.NextPort(u, v)
			if ok != (u != v) || ok && (int(p) >= g.OutDegree(u) || dist[peerAt(g, u, p)][v] != want-1) {
				return fmt.Errorf("NextPort(%d, %d) = %d, %v", u, v, p, ok)
			}
		}
		v := (u*7 + 3) % g.Len()
		if err := checkRoute(links, g.Route(u, v), u, v, dist[u][v], nil); err != nil {
			return err
		}
	}
	if got := testenv.Must(topology.Diameter(g)); got != diameter || g.Diameter() != diameter {
		return fmt.Errorf("Diameter = %d, want %d", got, diameter)
	}
	if got, want := topology.ArcConnectivity(g), topology.ArcConnectivity(links); got != want {
		return fmt.Errorf("ArcConnectivity = %d, want %d", got, want)
	}
	return nil
}

func peerAt(g topology.Graph, u int, p topology.Port) int {
	v, _ := g.Peer(u, p)
	return v
}

func TestGridsAgreeWithASearch(t *testing.T) {
	t.Parallel()
	for _, l := range layouts(testenv.Size(testenv.Quick(12, 32), 256), 1, 2, 3, 4, 5, 6, 8) {
		g := l.grid()
		if err := l.checkPorts(g); err != nil {
			t.Fatalf("%v: %v", g, err)
		}
		if err := checkFormulas(g, g); err != nil {
			t.Fatalf("%v: %v", g, err)
		}
		if !l.mesh {
			continue
		}
		if cycle, err := topology.WaitCycle(g, g.NextPort); cycle != nil || err != nil {
			t.Fatalf("%v can deadlock: %v, %v", g, cycle, err)
		}
	}

	mesh, torus := layout{topology.TwoWay, true, []int{4, 3}}, layout{topology.TwoWay, false, []int{4, 3}}
	testenv.WantError(t, mesh.checkPorts(torus.grid()), "peers")
	testenv.WantError(t, checkFormulas(mesh.grid(), torus.grid()), "Distance")
}

// The Manhattan formulas are not proved, so they face a search on larger tori too.
func TestManhattanFormulasOnUnequalSides(t *testing.T) {
	t.Parallel()
	for _, l := range layouts(testenv.Size(testenv.Quick(100, 500), 20_000), 2, 4, 6, 8, 10, 12, 14) {
		if l.o != topology.Manhattan {
			continue
		}
		g := l.grid()
		if err := checkFromThreeNodes(g); err != nil {
			t.Fatalf("%v: %v", g, err)
		}
	}
}

func checkFromThreeNodes(g topology.Grid) error {
	for _, u := range []int{0, 1, g.Len()*5/7 | 1} {
		dist := topology.Distances(opaque{g}, u)
		for v, want := range dist {
			if got := g.Distance(u, v); got != want {
				return fmt.Errorf("Distance(%d, %d) = %d, want %d", u, v, got, want)
			}
		}
		if slices.Max(dist) != g.Diameter() {
			return fmt.Errorf("Diameter = %d, but the farthest from %d is %d away", g.Diameter(), u, slices.Max(dist))
		}
	}
	return nil
}

func TestACubeIsATorusWithEqualSides(t *testing.T) {
	t.Parallel()
	for _, s := range shapes(36) {
		cube, torus := s.cube(), layout{s.o, false, slices.Repeat([]int{s.k}, s.n)}.grid()
		for u := range cube.Len() {
			if !slices.Equal(peers(cube, u), peers(torus, u)) || !slices.Equal(cube.Route(u, 0), torus.Route(u, 0)) {
				t.Fatalf("node %d differs between the %v and the %v", u, cube, torus)
			}
		}
		if again := s.cube(); cube != again {
			t.Errorf("two of the %v are not ==", cube)
		}
	}
}

func TestGridsAsText(t *testing.T) {
	for want, l := range map[string]layout{
		"16×1×4 mesh: graph, 108 links":          {topology.TwoWay, true, []int{16, 1, 4}},
		"TwoWay 4×2 torus: graph, 12 links":      {topology.TwoWay, false, []int{4, 2}},
		"Manhattan 4×2 torus: digraph, 16 links": {topology.Manhattan, false, []int{4, 2}},
	} {
		var dot strings.Builder
		testenv.Check(t, topology.WriteDOT(&dot, l.grid()))
		kind, _, _ := strings.Cut(dot.String(), " ")
		testenv.Same(t, "the description", fmt.Sprintf("%v: %s, %d links", l.grid(), kind, strings.Count(dot.String(), " -")), want)
	}
}

func TestRefusedGrids(t *testing.T) {
	for want, l := range map[string]layout{
		"at least one side":  {},
		"at least 1, not 0":  {sides: []int{4, 0}},
		"at least 1, not -3": {sides: []int{-3}},
		"overflow":           {sides: []int{math.MaxInt, 2}},
		"not [4 3]":          {o: topology.Manhattan, sides: []int{4, 3}},
		"not [4 1]":          {o: topology.Manhattan, sides: []int{4, 1}},
		"Orientation(7)":     {o: 7, sides: []int{4}},
	} {
		_, err := topology.NewTorus(l.o, l.sides...)
		testenv.WantError(t, err, want)
		if l.o == topology.OneWay {
			_, err = topology.NewMesh(l.sides...)
			testenv.WantError(t, err, want)
		}
	}

	sides := []int{3, 1, 2}
	mesh := testenv.Must(topology.NewMesh(sides...))
	sides[0] = 9
	for _, g := range []topology.Grid{mesh, {}} {
		_, ok := g.NextPort(0, 6)
		if ok || g.Distance(-1, 0) != -1 || g.Route(0, 6) != nil || g.Digits(6) != nil || g.Node(3, 0, 0) != -1 || g.Node(0, 1, 0) != -1 || g.Node() != -1 {
			t.Errorf("the %v took a node outside it for one inside", g)
		}
	}
}

func TestLargestGrids(t *testing.T) {
	const long = 1 << (bits.UintSize/2 - 4)
	for _, l := range []layout{
		{topology.TwoWay, true, []int{long, 3, long}},
		{topology.TwoWay, false, []int{long, 2, 1, long + 1}},
		{topology.Manhattan, false, slices.Repeat([]int{2}, bits.UintSize-2)},
	} {
		g := l.grid()
		last := g.Len() - 1
		if n := testenv.Allocations(5, func() {
			p, _ := g.NextPort(last, 0)
			g.Peer(last, p)
			g.Distance(last, 0)
		}); n != 0 {
			t.Errorf("%v: NextPort, Peer and Distance allocate %v times", g, n)
		}
		failed := arcSet{{0, 0}: true}
		to := peerAt(g, 0, 0)
		testenv.Check(t, checkRoute(g, testenv.Must(topology.RouteAround(g, 0, to, failed.has)), 0, to, 3, failed))
	}
}
