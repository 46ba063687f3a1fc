package topology

// maxGuided is the number of nodes that a guided search of a grid may visit.
const maxGuided = 1 << 20

// guidedRoute is A* on g, which has the links of grid. Nodes wait in stacks, by how
// many hops a route through them would lose against the first estimate; taking
// the newest first follows one route to its end before trying another.
func guidedRoute(g Graph, grid Grid, from, to int, failed func(int, Port) bool, limit int) ([]int, error) {
	type visit struct{ before, hops int }
	type waiting struct{ node, hops int }
	goal := newApproach(g, grid, to, failed)
	direct, ok := goal.estimate(from)
	if !ok {
		return nil, noRoute(g, from, to)
	}
	best := map[int]visit{from: {from, 0}}
	byLoss := map[int][]waiting{0: {{from, 0}}}
	for loss := 0; len(byLoss) > 0; {
		stack := byLoss[loss]
		if len(stack) == 0 {
			delete(byLoss, loss)
			loss = lowestKey(byLoss)
			continue
		}
		u := stack[len(stack)-1]
		byLoss[loss] = stack[:len(stack)-1]
		switch {
		case u.node == to:
			return retrace(from, to, func(v int) int { return best[v].before }), nil
		case u.hops > best[u.node].hops:
			continue // reached since by a shorter route
		case len(best) > limit:
			return nil, errSearchLimit
		}
		// Port 0 goes on the stack last, so that it is tried first.
		for p := Port(g.OutDegree(u.node)) - 1; p >= 0; p-- {
			v, _ := g.Peer(u.node, p)
			hops := u.hops + 1
			if old, ok := best[v]; ok && old.hops <= hops || failed(u.node, p) {
				continue
			}
			if left, ok := goal.estimate(v); ok {
				best[v] = visit{u.node, hops}
				lost := left - direct + hops
				byLoss[lost] = append(byLoss[lost], waiting{v, hops})
			}
		}
	}
	return nil, noRoute(g, from, to)
}

// An approach is what is known of the last hops to a goal. Without it, failures
// there would come to light only after every direct route had been tried, and a
// grid has exponentially many.
type approach struct {
	grid  Grid
	hops  map[int]int // to the goal, from the nodes that were searched back to
	gates []int       // those where that search stopped; routes from afar pass one
}

// newApproach searches back from the goal, for as long as it meets nodes with a
// failed arc into them, and at most n of those: enough for n-1 failures.
func newApproach(g Graph, grid Grid, goal int, failed func(int, Port) bool) approach {
	a := approach{grid: grid, hops: map[int]int{goal: 0}}
	for queue, left := []int{goal}, grid.n; len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		var open []int
		for p := range Port(g.Degree(v)) {
			if u, back := g.Peer(v, p); int(back) < g.OutDegree(u) && !failed(u, back) {
				open = append(open, u)
			}
		}
		if len(open) == g.OutDegree(v) || left == 0 { // a grid has as many arcs in as out
			a.gates = append(a.gates, v)
			continue
		}
		left--
		for _, u := range open {
			if _, seen := a.hops[u]; !seen {
				a.hops[u] = a.hops[v] + 1
				queue = append(queue, u)
			}
		}
	}
	return a
}

// estimate returns a lower bound on the hops from node to the goal, or false if
// there is surely no route. Failures only lengthen routes, so the grid's Distance
// to a gate is such a bound.
func (a approach) estimate(node int) (hops int, ok bool) {
	hops, ok = a.hops[node]
	for _, gate := range a.gates {
		if via := a.grid.Distance(node, gate) + a.hops[gate]; !ok || via < hops {
			hops, ok = via, true
		}
	}
	return hops, ok
}

// lowestKey returns the least key of m, or -1 if it is empty.
func lowestKey[V any](m map[int]V) int {
	lowest := -1
	for key := range m {
		if lowest < 0 || key < lowest {
			lowest = key
		}
	}
	return lowest
}
