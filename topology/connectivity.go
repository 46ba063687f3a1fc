package topology

import "math"

// ArcConnectivity returns the fewest arcs (links, if g is undirected) whose
// failure leaves some node with no route to some other. It is 0 if that is so
// already, or if there are not two nodes. Parallel edges each count.
//
// It uses a formula for a [Complete], a [Ring], a [Grid] or a [Cube]. On others it
// takes O(nodes·edges·d) time at worst, d being the least degree, and far less
// on most.
func ArcConnectivity(g Graph) int {
	if g.Len() < 2 {
		return 0
	}
	g = unshuffled(g)
	switch g.(type) {
	case Complete, Ring, Grid, Cube:
		// No cut of these is smaller than the one around node 0, which is a corner
		// of a mesh. An orientation that gives each node as many arcs in as out halves
		// every cut, which carries this from the two-way torus to the one-way ones.
		return g.OutDegree(0)
	}
	least := math.MaxInt
	for u := range g.Len() {
		least = min(least, g.OutDegree(u))
	}
	least = leastCut(g, least)
	if isDirected(g) {
		least = leastCut(reversed{g}, least)
	}
	return least
}

// leastCut returns the fewest arcs that leave a set of nodes holding node 0 but
// not every node, or bound if that is less.
//
// It takes the other nodes one by one, finds how many arc-disjoint routes lead
// to each from the nodes before it, and adds it to those. The first node beyond
// a least cut has just that cut's number, and no node has fewer. Flow between
// nodes already taken crosses no cut still to be tried, so it is never cleared;
// in depth-first order the next node can mostly reuse it, and searches stay short.
func leastCut(g Graph, bound int) int {
	f := newFlow(g)
	taken := 0
	for stack := []int{0}; len(stack) > 0; {
		u := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if f.source[u] {
			continue
		}
		if taken > 0 {
			routes := 0
			for routes < bound && f.augment(u) {
				routes++
			}
			bound = routes
		}
		f.source[u] = true
		taken++
		for p := range Port(g.OutDegree(u)) {
			if v, _ := g.Peer(u, p); !f.source[v] {
				stack = append(stack, v)
			}
		}
	}
	if taken < g.Len() {
		return 0
	}
	return bound
}

// A flow is a residual network in which each arc can carry one unit.
type flow struct {
	g      Graph
	first  []int  // by node: where its ports begin in spare
	spare  []int8 // by port: the units that may still leave by it
	source []bool

	search int    // counts the calls of augment
	seen   []int  // by node: the last search that reached it
	onward []Port // by node: its port towards the sink, in that search
	queue  []int
}

func newFlow(g Graph) *flow {
	n := g.Len()
	f := &flow{g: g, first: make([]int, n), source: make([]bool, n), seen: make([]int, n), onward: make([]Port, n)}
	for u := range n {
		f.first[u] = len(f.spare)
		f.spare = append(f.spare, make([]int8, g.Degree(u))...)
		for p := range g.OutDegree(u) {
			f.spare[f.first[u]+p] = 1
		}
	}
	return f
}

// augment sends one more unit from any source to sink, if it can. It searches
// backwards from sink, since the sources are many and one is usually near.
func (f *flow) augment(sink int) bool {
	f.search++
	f.seen[sink] = f.search
	f.queue = append(f.queue[:0], sink)
	for i := 0; i < len(f.queue); i++ {
		v := f.queue[i]
		for p := range Port(f.g.Degree(v)) {
			u, back := f.g.Peer(v, p)
			if f.seen[u] == f.search || f.spare[f.first[u]+int(back)] == 0 {
				continue
			}
			f.seen[u], f.onward[u] = f.search, back
			if f.source[u] {
				f.push(u, sink)
				return true
			}
			f.queue = append(f.queue, u)
		}
	}
	return false
}

func (f *flow) push(u, sink int) {
	for u != sink {
		v, back := f.g.Peer(u, f.onward[u])
		f.spare[f.first[u]+int(f.onward[u])]--
		f.spare[f.first[v]+int(back)]++
		u = v
	}
}
