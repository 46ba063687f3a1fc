package topology

import (
	"errors"
	"fmt"
)

// maxRouteHops bounds what Route and DisjointRoutes build: half a gibibyte.
// With a large k, a route can be far longer than any memory.
const maxRouteHops = 1 << 26

// Distance returns the number of hops on a shortest route, or -1 if either node
// is not in the cube. It allocates nothing and takes O(n) time, or O(n log n)
// on a Manhattan cube.
func (c Cube) Distance(from, to int) int {
	if !c.has(from) || !c.has(to) {
		return -1
	}
	if c.o == Manhattan {
		return c.manhattanDistance(from, to)
	}
	hops := 0
	for ; from != to; from, to = from/c.k, to/c.k {
		d := c.gap(from, to)
		if c.o == TwoWay {
			d = min(d, c.k-d)
		}
		hops += d
	}
	return hops
}

// Diameter returns the greatest distance between two nodes: n(k-1) on a OneWay
// cube, n⌊k/2⌋ on a TwoWay cube, and nk/2 on a Manhattan cube, plus 1 if 4
// divides k. The last is checked by search, not proved.
func (c Cube) Diameter() int {
	switch {
	case c.o == OneWay:
		return c.n * (c.k - 1)
	case c.o == Manhattan && c.k%4 == 0:
		return c.n*(c.k/2) + 1
	default:
		return c.n * (c.k / 2)
	}
}

// NextPort returns the port by which a packet at one node goes on along a
// shortest route to another. It returns false if the packet is already there,
// or if either node is not in the cube.
//
// OneWay and TwoWay cubes correct the lowest wrong digit first, in O(n) time; on
// a OneWay cube that is Zhang's Algorithm 3.1. A Manhattan cube takes the lowest
// port that leads one hop closer, in O(n² log n). None allocates.
func (c Cube) NextPort(at, to int) (Port, bool) {
	if at == to || !c.has(at) || !c.has(to) {
		return 0, false
	}
	if c.o == Manhattan {
		return c.manhattanPort(at, to), true
	}
	for dim := 0; ; dim++ {
		if d := c.gap(at, to); d > 0 {
			if c.o == TwoWay && d > c.k-d {
				return Port(c.n + dim), true
			}
			return Port(dim), true
		}
		at, to = at/c.k, to/c.k
	}
}

// Route returns the nodes that [Cube.NextPort] leads through, both ends
// included. It returns nil if either node is not in the cube, or if the route
// has more than 2²⁶ hops; NextPort can walk one of any length.
func (c Cube) Route(from, to int) []int {
	hops := c.Distance(from, to)
	if hops < 0 || hops > maxRouteHops {
		return nil
	}
	route := append(make([]int, 0, hops+1), from)
	for range hops {
		p, _ := c.NextPort(from, to)
		from, _ = c.Peer(from, p)
		route = append(route, from)
	}
	return route
}

// DisjointRoutes returns n routes between two different nodes of a OneWay cube
// that share no arc, and no node but their ends, so any n-1 failures leave one
// whole. Route i leaves by port i, and has at most k hops more than a shortest
// route. It refuses routes of more than 2²⁶ hops in all, and gives
// [errors.ErrUnsupported] on the other orientations.
func (c Cube) DisjointRoutes(from, to int) ([][]int, error) {
	if c.o != OneWay {
		return nil, fmt.Errorf("topology: disjoint routes need a OneWay cube, not a %v one: %w", c.o, errors.ErrUnsupported)
	}
	if err := checkNodes(c, from, to); err != nil {
		return nil, err
	}
	if from == to {
		return nil, fmt.Errorf("topology: disjoint routes need two different nodes, not %d twice", from)
	}
	hops := c.Distance(from, to)
	if hops > maxRouteHops/c.n {
		return nil, errLongRoutes
	}
	gaps, total := make([]int, c.n), c.n*hops
	for i, u, v := 0, from, to; i < c.n; i, u, v = i+1, u/c.k, v/c.k {
		gaps[i] = c.gap(u, v)
		if gaps[i] == 0 {
			total += c.k
		}
	}
	if total > maxRouteHops {
		return nil, errLongRoutes
	}

	routes := make([][]int, c.n)
	for i := range routes {
		at, route := from, []int{from}
		walk := func(dim, steps int) {
			for range steps {
				at, _ = c.Peer(at, Port(dim))
				route = append(route, at)
			}
		}
		// Correct digits i, i+1, ... in a cycle. If digit i is right already,
		// make it wrong first, which keeps this route clear of all the others.
		walk(i, max(gaps[i], 1))
		for j := 1; j < c.n; j++ {
			walk((i+j)%c.n, gaps[(i+j)%c.n])
		}
		if gaps[i] == 0 {
			walk(i, c.k-1)
		}
		routes[i] = route
	}
	return routes, nil
}

var errLongRoutes = fmt.Errorf("topology: the disjoint routes would pass the limit of %d hops in all", maxRouteHops)
