package topology

import (
	"errors"
	"fmt"
	"math"
)

// A Cube is a k-ary n-cube: the torus with n sides of k. Its kⁿ nodes are the
// numbers of n digits in base k, and it has the methods of a [Grid]. The zero
// Cube has no nodes.
type Cube struct{ Grid }

// NewCube returns the k-ary n-cube with the given orientation. It needs k ≥ 2,
// n ≥ 1, and kⁿ to fit an int. A [Manhattan] cube needs an even k ≥ 4 and n ≥ 2.
func NewCube(k, n int, o Orientation) (Cube, error) {
	if err := o.check(); err != nil {
		return Cube{}, err
	}
	switch {
	case k < 2:
		return Cube{}, fmt.Errorf("topology: a cube needs k ≥ 2, not k = %d", k)
	case n < 1:
		return Cube{}, fmt.Errorf("topology: a cube needs n ≥ 1, not n = %d", n)
	case o == Manhattan && (k < 4 || k%2 != 0 || n < 2):
		return Cube{}, fmt.Errorf("topology: a Manhattan cube needs an even k ≥ 4 and n ≥ 2, not k = %d, n = %d", k, n)
	}
	size := 1
	for range n {
		if size > math.MaxInt/k {
			return Cube{}, fmt.Errorf("topology: the %d^%d nodes of this cube overflow an int", k, n)
		}
		size *= k
	}
	return Cube{Grid{o: o, full: o != TwoWay || k > 2, size: size, n: n, k: k}}, nil
}

// String describes the cube, as in "OneWay 4-ary 2-cube".
func (c Cube) String() string {
	if c.shape != nil { // it was not made by NewCube
		return c.Grid.String()
	}
	return fmt.Sprintf("%v %d-ary %d-cube", c.o, c.k, c.n)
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
	for i, u, v := 0, from, to; i < c.n; i++ {
		k := c.side(i)
		gaps[i] = gap(u%k, v%k, k)
		if gaps[i] == 0 {
			total += k
		}
		u, v = u/k, v/k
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
			walk(i, c.side(i)-1)
		}
		routes[i] = route
	}
	return routes, nil
}

var errLongRoutes = fmt.Errorf("topology: the disjoint routes would pass the limit of %d hops in all", maxRouteHops)
