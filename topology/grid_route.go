package topology

// maxRouteHops bounds what Route and DisjointRoutes build: half a gibibyte.
// With a long side, a route can be far longer than any memory.
const maxRouteHops = 1 << 26

// Distance returns the number of hops on a shortest route, or -1 if either node
// is not in the grid. It allocates nothing, and with n sides takes O(n) time, or
// O(n log n) on a Manhattan torus.
func (g Grid) Distance(from, to int) int {
	if !g.has(from) || !g.has(to) {
		return -1
	}
	if g.o == Manhattan {
		return g.manhattanDistance(from, to)
	}
	hops := 0
	for dim := 0; from != to; dim++ {
		k := g.side(dim)
		steps, _ := g.along(from%k, to%k, k)
		hops += steps
		from, to = from/k, to/k
	}
	return hops
}

// along returns the shortest way from one digit to another in a row of k nodes.
// It is not for a Manhattan torus.
func (g *Grid) along(from, to, k int) (steps int, forward bool) {
	ahead := gap(from, to, k)
	switch behind := k - ahead; {
	case g.mesh:
		return abs(to - from), to > from
	case g.o == OneWay || ahead < behind || k == 2:
		return ahead, true
	case ahead > behind:
		return behind, false
	default:
		// Half of the nodes go each way to the one opposite, which evens the arcs' loads.
		return ahead, from%2 == 0
	}
}

// gap returns how often 1 must be added, modulo k, to one digit to make another.
func gap(from, to, k int) int {
	if to < from {
		return to - from + k
	}
	return to - from
}

// Diameter returns the greatest distance between two nodes. Each side k adds k-1
// on a mesh or a OneWay torus, and otherwise ⌊k/2⌋. A Manhattan torus has 1 more
// if 4 divides every side above 1, which is checked by search, not proved.
func (g Grid) Diameter() int {
	hops, fours := 0, true
	for dim := range g.n {
		k := g.side(dim)
		fours = fours && k%4 == 0
		if g.mesh || g.o == OneWay {
			hops += k - 1
		} else {
			hops += k / 2
		}
	}
	if g.o == Manhattan && fours {
		hops++
	}
	return hops
}

// NextPort returns the port by which a packet at one node goes on along a
// shortest route to another. It returns false if the packet is already there,
// or if either node is not in the grid. It allocates nothing.
//
// A Manhattan torus prefers the digit that has farthest to go, and takes O(n² log n)
// time. Other grids correct the lowest wrong digit first, in O(n). On a OneWay cube
// that is Zhang's Algorithm 3.1, and on a mesh it has no [WaitCycle]. Where both
// ways round a ring are as short, a packet goes up from an even digit and down from
// an odd one.
func (g Grid) NextPort(at, to int) (Port, bool) {
	if at == to || !g.has(at) || !g.has(to) {
		return 0, false
	}
	if g.o == Manhattan {
		return g.manhattanPort(at, to), true
	}
	for dim, from := 0, at; ; dim++ {
		k := g.side(dim)
		here, there := from%k, to%k
		switch {
		case here == there:
			from, to = from/k, to/k
		case g.o == OneWay:
			return Port(dim), true
		default:
			_, forward := g.along(here, there, k)
			return g.portOf(at, move{dim, forward}), true
		}
	}
}

// Route returns the nodes that [Grid.NextPort] leads through, both ends
// included. It returns nil if either node is not in the grid, or if the route
// has more than 2²⁶ hops; NextPort can walk one of any length.
func (g Grid) Route(from, to int) []int {
	hops := g.Distance(from, to)
	if hops < 0 || hops > maxRouteHops {
		return nil
	}
	route := append(make([]int, 0, hops+1), from)
	for range hops {
		p, _ := g.NextPort(from, to)
		from, _ = g.Peer(from, p)
		route = append(route, from)
	}
	return route
}
