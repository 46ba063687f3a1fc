package topology_test

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

type shape struct {
	k, n int
	o    topology.Orientation
}

func (s shape) cube() topology.Cube { return testenv.Must(topology.NewCube(s.k, s.n, s.o)) }

// shapes returns every cube with k ≤ 10 and up to so many nodes, in the given
// orientations or else in all.
func shapes(nodes int, only ...topology.Orientation) (all []shape) {
	if only == nil {
		only = []topology.Orientation{topology.OneWay, topology.Manhattan, topology.TwoWay}
	}
	for _, o := range only {
		for k := 2; k <= 10; k++ {
			for n, size := 1, k; size <= nodes; n, size = n+1, size*k {
				if o != topology.Manhattan || k%2 == 0 && k >= 4 && n >= 2 {
					all = append(all, shape{k, n, o})
				}
			}
		}
	}
	return all
}

func eachCube(t *testing.T, all []shape, test func(t *testing.T, s shape, c topology.Cube)) {
	for _, s := range all {
		t.Run(fmt.Sprintf("%v,k=%d,n=%d", s.o, s.k, s.n), func(t *testing.T) { test(t, s, s.cube()) })
	}
}

func TestCubeArcsMatchTheirDefinition(t *testing.T) {
	eachCube(t, shapes(testenv.Quick(64, 256)), func(t *testing.T, s shape, c topology.Cube) {
		testenv.Check(t, layout{s.o, false, slices.Repeat([]int{s.k}, s.n)}.checkPorts(c.Grid))
	})
}

func TestOneWayCubesAreRegularAndMaximallyConnected(t *testing.T) {
	eachCube(t, shapes(testenv.Quick(64, 256), topology.OneWay, topology.Manhattan), func(t *testing.T, s shape, c topology.Cube) {
		in, out := make([]int, c.Len()), make([]int, c.Len())
		for _, a := range arcs(c) {
			v, _ := c.Peer(a.node, a.port)
			out[a.node]++
			in[v]++
		}
		if want := slices.Repeat([]int{s.n}, c.Len()); !slices.Equal(in, want) || !slices.Equal(out, want) {
			t.Errorf("in-degrees %v, out-degrees %v", in, out)
		}
		if got := topology.ArcConnectivity(opaque{c}); got != s.n {
			t.Errorf("arc-connectivity %d", got)
		}
	})
}

// Fixing any one digit, at any value, leaves the cube of one dimension less.
func TestOneWayCubeIsRecursive(t *testing.T) {
	eachCube(t, shapes(125, topology.OneWay), func(t *testing.T, s shape, part topology.Cube) {
		if part.Len()*s.k > testenv.Quick(64, 256) {
			return
		}
		whole := shape{s.k, s.n + 1, s.o}.cube()
		for dim := range s.n + 1 {
			for u := range whole.Len() {
				project := func(v int) int { return part.Node(slices.Delete(whole.Digits(v), dim, dim+1)...) }
				var inside []int
				for _, v := range peers(whole, u)[:whole.OutDegree(u)] {
					if whole.Digits(v)[dim] == whole.Digits(u)[dim] {
						inside = append(inside, project(v))
					}
				}
				if want := peers(part, project(u))[:s.n]; !slices.Equal(inside, want) {
					t.Fatalf("digit %d fixed, node %d: arcs to %v, want %v", dim, u, inside, want)
				}
			}
		}
	})
}

// Every pair is reached, and NextPort leads one hop closer by breadth-first
// search, so all its routes are shortest.
func TestCubeRoutingIsShortestForAllPairs(t *testing.T) {
	eachCube(t, shapes(testenv.Size(testenv.Quick(36, 100), 1300)), func(t *testing.T, s shape, c topology.Cube) {
		testenv.Check(t, checkFormulas(c.Grid, c))
		if s.o != topology.OneWay {
			return
		}
		sum := 0
		for pair := range c.Len() * c.Len() {
			sum += c.Distance(pair/c.Len(), pair%c.Len())
		}
		if c.Diameter() != s.n*(s.k-1) || 2*sum != s.n*(s.k-1)*c.Len()*c.Len() {
			t.Errorf("diameter %d, sum of distances %d", c.Diameter(), sum)
		}
	})
}

func TestOneWayCorrectsTheLowestDigitFirst(t *testing.T) {
	c := shape{3, 3, topology.OneWay}.cube()
	for u := range c.Len() {
		for v := range c.Len() {
			want, at := []int{u}, c.Digits(u)
			for i, d := range c.Digits(v) {
				for at[i] != d {
					at[i] = (at[i] + 1) % 3
					want = append(want, c.Node(at...))
				}
			}
			if got := c.Route(u, v); !slices.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	}
}

func TestManhattanBeatsOneWay(t *testing.T) {
	for o, want := range map[topology.Orientation]int{topology.OneWay: 6, topology.Manhattan: 5, topology.TwoWay: 4} {
		if got, err := topology.Diameter(opaque{shape{4, 2, o}.cube()}); got != want || err != nil {
			t.Errorf("the %v 4-ary 2-cube has the diameter %d, %v; want %d", o, got, err, want)
		}
	}
}

// The Manhattan formulas are not proved, so they face a search on larger cubes too.
func TestManhattanFormulas(t *testing.T) {
	all := shapes(testenv.Size(testenv.Quick(512, 4096), 1<<21), topology.Manhattan)
	for k := 12; k <= 20; k += 2 {
		for n := 2; n <= testenv.Size(2, 4); n++ {
			all = append(all, shape{k, n, topology.Manhattan})
		}
	}
	eachCube(t, all, func(t *testing.T, _ shape, c topology.Cube) { testenv.Check(t, checkFromThreeNodes(c.Grid)) })
}

func checkDisjoint(c topology.Cube, s shape, routes [][]int, from, to int) error {
	if len(routes) != s.n {
		return fmt.Errorf("%d routes", len(routes))
	}
	used := map[int]bool{from: true, to: true}
	for i, route := range routes {
		hops := len(route) - 1
		if err := checkRoute(c, route, from, to, hops, nil); err != nil {
			return err
		}
		if first, _ := c.Peer(from, topology.Port(i)); route[1] != first || hops > min(c.Distance(from, to)+s.k, c.Diameter()+1) {
			return fmt.Errorf("route %d, %v, leaves by the wrong port or is too long", i, route)
		}
		for _, v := range route[1:hops] {
			if used[v] {
				return fmt.Errorf("%v pass node %d twice", routes, v)
			}
			used[v] = true
		}
	}
	return nil
}

func TestDisjointRoutes(t *testing.T) {
	eachCube(t, shapes(testenv.Size(testenv.Quick(16, 36), 256), topology.OneWay), func(t *testing.T, s shape, c topology.Cube) {
		for u := range c.Len() {
			for v := range c.Len() {
				if u == v {
					continue
				}
				if err := checkDisjoint(c, s, testenv.Must(c.DisjointRoutes(u, v)), u, v); err != nil {
					t.Fatal(err)
				}
			}
		}
	})

	s := shape{3, 2, topology.OneWay}
	testenv.WantError(t, checkDisjoint(s.cube(), s, [][]int{{0, 1, 4, 5}, {0, 3, 4, 5}}, 0, 5), "node 4 twice")
	_, err := s.cube().DisjointRoutes(4, 4)
	testenv.WantError(t, err, "different nodes")
	_, err = s.cube().DisjointRoutes(0, 9)
	testenv.WantError(t, err, "no node 9")
	if _, err := (shape{3, 2, topology.TwoWay}).cube().DisjointRoutes(0, 1); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("on a TwoWay cube: %v", err)
	}
}

func TestRouteAroundSurvivesAnyFailuresBelowN(t *testing.T) {
	all := []shape{{3, 2, topology.OneWay}, {4, 2, topology.Manhattan}, {2, 3, topology.OneWay}}
	if testenv.Long() {
		all = append(all, shape{3, 3, topology.OneWay}, shape{2, 4, topology.OneWay})
	}
	eachCube(t, all, func(t *testing.T, s shape, c topology.Cube) {
		failed := arcSet{}
		var fail func(among []arc)
		fail = func(among []arc) {
			if len(failed) < s.n-1 {
				for i, a := range among {
					failed[a] = true
					fail(among[i+1:])
					delete(failed, a)
				}
				return
			}
			// These cubes look the same from every node, so one sender stands for all.
			for v, hops := range relax(c, 0, failed) {
				route, err := topology.RouteAround(c, 0, v, failed.has)
				if err == nil {
					err = checkRoute(c, route, 0, v, hops, failed)
				}
				if err != nil {
					t.Fatalf("without %v: %v", failed, err)
				}
			}
		}
		fail(arcs(c))

		_, err := topology.RouteAround(c, 0, 1, func(u int, _ topology.Port) bool { return u == 0 })
		if !errors.Is(err, topology.ErrDisconnected) {
			t.Errorf("with n arcs failed: %v", err)
		}
	})
}

func TestSmallAndRefusedCubes(t *testing.T) {
	if got := len(arcs(shape{2, 3, topology.OneWay}.cube())); got != 24 {
		t.Errorf("the OneWay 2-ary 3-cube has %d arcs, want 24", got)
	}
	c := shape{5, 1, topology.OneWay}.cube()
	if there, back := c.Route(4, 0), c.Route(0, 4); !slices.Equal(there, []int{4, 0}) || !slices.Equal(back, []int{0, 1, 2, 3, 4}) {
		t.Errorf("round the wrap: %v and %v", there, back)
	}
	if _, ok := c.NextPort(0, 5); ok || c.Distance(-1, 0) != -1 || c.Route(0, 5) != nil || c.Digits(5) != nil || c.Node(5) != -1 || c.Node(0, 0) != -1 {
		t.Error("a node outside the cube was taken for one inside")
	}

	for s, want := range map[shape]string{
		{1, 3, topology.OneWay}:                     "k ≥ 2",
		{3, 0, topology.TwoWay}:                     "n ≥ 1",
		{2, bits.UintSize - 1, topology.OneWay}:     "overflow",
		{math.MaxInt, math.MaxInt, topology.OneWay}: "overflow",
		{5, 2, topology.Manhattan}:                  "even k",
		{2, 2, topology.Manhattan}:                  "even k ≥ 4",
		{4, 1, topology.Manhattan}:                  "n ≥ 2",
		{4, 2, 7}:                                   "Orientation(7)",
	} {
		_, err := topology.NewCube(s.k, s.n, s.o)
		testenv.WantError(t, err, want)
	}
}

func TestLargestCubes(t *testing.T) {
	const width = bits.UintSize - 1
	all := []shape{
		{2, width - 1, topology.OneWay},
		{7, width * 22 / 63, topology.OneWay},
		{3, width * 39 / 63, topology.TwoWay},
		{4, width / 2, topology.Manhattan},
		{10, width * 18 / 63, topology.Manhattan},
	}
	eachCube(t, all, func(t *testing.T, s shape, c topology.Cube) {
		r := rand.New(rand.NewPCG(1, 2))
		u, v := r.IntN(c.Len()), c.Len()-1
		hops := c.Distance(u, v)
		if err := checkRoute(c, c.Route(u, v), u, v, hops, nil); err != nil || hops > c.Diameter() || c.Node(c.Digits(v)...) != v {
			t.Errorf("%d hops, %v", hops, err)
		}
		if n := testenv.Allocations(5, func() { c.NextPort(u, v); c.Distance(u, v) }); n != 0 {
			t.Errorf("NextPort and Distance allocate %v times", n)
		}
		p, _ := c.NextPort(u, v)
		failed := arcSet{{u, p}: true}
		if err := checkRoute(c, testenv.Must(topology.RouteAround(c, u, v, failed.has)), u, v, hops, failed); err != nil {
			t.Error(err)
		}
		if s.o == topology.OneWay {
			if err := checkDisjoint(c, s, testenv.Must(c.DisjointRoutes(u, v)), u, v); err != nil {
				t.Error(err)
			}
		}
	})

	ring, last := shape{math.MaxInt, 1, topology.OneWay}.cube(), math.MaxInt-1
	if !slices.Equal(ring.Route(last, 1), []int{last, 0, 1}) || ring.Distance(1, 0) != last || ring.Route(1, 0) != nil {
		t.Error("wrong routes on the longest ring")
	}
	_, err := ring.DisjointRoutes(1, 0)
	testenv.WantError(t, err, "limit")
}
