package topology_test

import (
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

func ExampleWaitCycle() {
	ring, err := topology.NewCube(3, 1, topology.OneWay)
	if err != nil {
		log.Fatal(err)
	}
	cycle, err := topology.WaitCycle(ring, ring.NextPort)
	if err != nil {
		log.Fatal(err)
	}
	for _, hop := range cycle {
		fmt.Printf("a packet for node %d holds port %d of node %d\n", hop.To, hop.Port, hop.Node)
	}
	// Output:
	// a packet for node 0 holds port 0 of node 1
	// a packet for node 1 holds port 0 of node 2
	// a packet for node 2 holds port 0 of node 0
}

type routing = func(at, to int) (topology.Port, bool)

// checkWitness follows each packet for one hop, to the arc that the next one holds.
func checkWitness(g topology.Graph, next routing, cycle []topology.Hop) error {
	for i, hop := range cycle {
		following := cycle[(i+1)%len(cycle)]
		peer, _ := g.Peer(hop.Node, hop.Port)
		if hop.Node == hop.To || peer == hop.To {
			return fmt.Errorf("%+v has arrived", hop)
		}
		holds, _ := next(hop.Node, hop.To)
		needs, _ := next(peer, hop.To)
		if holds != hop.Port || peer != following.Node || needs != following.Port {
			return fmt.Errorf("%+v does not wait for %+v", hop, following)
		}
	}
	return nil
}

func TestWaitCycleOnCubes(t *testing.T) {
	for cube, want := range map[topology.Cube]int{
		testenv.Must(topology.NewCube(8, 2, topology.OneWay)):    8,
		testenv.Must(topology.NewCube(8, 2, topology.Manhattan)): 4,
		testenv.Must(topology.NewCube(8, 2, topology.TwoWay)):    8,
		testenv.Must(topology.NewCube(2, 6, topology.TwoWay)):    0,
		testenv.Must(topology.NewCube(3, 3, topology.TwoWay)):    0, // no route takes two hops in one dimension
	} {
		cycle, err := topology.WaitCycle(cube, cube.NextPort)
		if err = errors.Join(err, checkWitness(cube, cube.NextPort, cycle)); err != nil || len(cycle) != want {
			t.Errorf("%v: got %v, %v; want a cycle of %d arcs", cube, cycle, err, want)
		}
		slices.Reverse(cycle)
		if want > 0 && checkWitness(cube, cube.NextPort, cycle) == nil {
			t.Errorf("%v: the cycle passes backwards too", cube)
		}
	}
}

// canDeadlock is WaitCycle done naively: it strikes out the arcs whose packets can
// all move on, until only those that wait for each other are left.
func canDeadlock(g topology.Graph, next routing) bool {
	var waits [][2]topology.Hop
	for at := range g.Len() {
		for to := range g.Len() {
			p, _ := next(at, to)
			if peer, _ := g.Peer(at, p); at != to && peer != to {
				q, _ := next(peer, to)
				waits = append(waits, [2]topology.Hop{{Node: at, Port: p}, {Node: peer, Port: q}})
			}
		}
	}
	for {
		before := slices.Clone(waits)
		waits = slices.DeleteFunc(waits, func(w [2]topology.Hop) bool {
			return !slices.ContainsFunc(before, func(other [2]topology.Hop) bool { return other[0] == w[1] })
		})
		if len(waits) == len(before) {
			return len(waits) > 0
		}
	}
}

func TestWaitCycleAgreesWithANaiveSearch(t *testing.T) {
	seen := map[bool]int{}
	testenv.CostlyProperty(t, func(t *rapid.T) {
		nodes := rapid.IntRange(2, 8).Draw(t, "nodes")
		node := rapid.IntRange(0, nodes-1)
		var edges []topology.Edge
		for i := range nodes {
			edges = append(edges, topology.Edge{From: i, To: (i + 1) % nodes})
		}
		for range rapid.IntRange(0, 10).Draw(t, "chords") {
			edges = append(edges, topology.Edge{From: node.Draw(t, "from"), To: node.Draw(t, "to")})
		}
		g := testenv.Must(topology.FromEdges(nodes, edges, rapid.Bool().Draw(t, "directed")))
		next := func(at, to int) (topology.Port, bool) {
			for p := range topology.Port(g.OutDegree(at)) {
				if peer, _ := g.Peer(at, p); topology.Distances(g, peer)[to] < topology.Distances(g, at)[to] {
					return p, true
				}
			}
			return 0, false
		}
		cycle, err := topology.WaitCycle(g, next)
		want := canDeadlock(g, next)
		if err = errors.Join(err, checkWitness(g, next, cycle)); err != nil || want != (cycle != nil) {
			t.Fatalf("got %v, %v; a deadlock is possible: %v", cycle, err, want)
		}
		seen[want]++
	})
	if len(seen) < 2 {
		t.Errorf("only one answer came up: %v", seen)
	}
}

func TestWaitCycleRefusesBadRoutes(t *testing.T) {
	ring := testenv.Must(topology.NewCube(4, 1, topology.OneWay))
	for want, c := range map[string]struct {
		g    topology.Graph
		next routing
	}{
		"from node 1 to node 0: the routing function gives no port at node 2": {ring, func(at, _ int) (topology.Port, bool) { return 0, at != 2 }},
		"port 1 is no arc out of node 1":                                      {ring, func(int, int) (topology.Port, bool) { return 1, true }},
		"port -1 is no arc":                                                   {ring, func(int, int) (topology.Port, bool) { return -1, true }},
		"loops back to node 2": {topology.Ring(4), func(at, _ int) (topology.Port, bool) {
			return topology.Port(at / 3), true
		}},
	} {
		if _, err := topology.WaitCycle(c.g, c.next); !errors.Is(err, topology.ErrDisconnected) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want ErrDisconnected and %q", err, want)
		}
	}
	if _, err := topology.WaitCycle(ring, nil); err == nil || !strings.Contains(err.Error(), "nil") {
		t.Errorf("with no function: %v", err)
	}
	if _, err := topology.WaitCycle(topology.Ring(1<<16+1), ring.NextPort); err == nil || !strings.Contains(err.Error(), "65536") {
		t.Errorf("past the limit: %v", err)
	}
	if cycle, err := topology.WaitCycle(topology.Ring(0), ring.NextPort); cycle != nil || err != nil {
		t.Errorf("with no nodes: %v, %v", cycle, err)
	}
}
