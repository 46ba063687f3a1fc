package topology

import (
	"errors"
	"fmt"
	"slices"
)

const (
	maxGuided = 1 << 20 // nodes that a guided search of a cube may visit
	maxPlain  = 1 << 26 // nodes in a graph that a breadth-first search may take on
)

// RouteAround returns a shortest route along arcs, both ends included, that
// leaves no node by a failed port, or [ErrDisconnected] if there is none. It asks
// failed only about the end of a link that the route would leave by: to fail an
// undirected link in both directions, report both ends. A nil failed fails none.
//
// On a [Cube] it looks first along the shortest routes of the whole cube, so a
// few failures seldom cost much more than the route's length. Otherwise, or when
// that has visited 2²⁰ nodes, it searches breadth first, in linear time; on a
// graph of more than 2²⁶ nodes it returns an error instead.
func RouteAround(g Graph, from, to int, failed func(node int, p Port) bool) ([]int, error) {
	if err := checkNodes(g, from, to); err != nil {
		return nil, err
	}
	if failed == nil {
		failed = func(int, Port) bool { return false }
	}
	if c, ok := unshuffled(g).(Cube); ok {
		route, err := guidedRoute(g, c, from, to, failed, maxGuided)
		if !errors.Is(err, errSearchLimit) {
			return route, err
		}
	}
	if g.Len() > maxPlain {
		return nil, fmt.Errorf("%w: a route from %d to %d needs a search of all %d nodes, and the limit is %d",
			errSearchLimit, from, to, g.Len(), maxPlain)
	}

	before := slices.Repeat([]int{-1}, g.Len())
	before[from] = from
	queue := []int{from}
	for i := 0; i < len(queue) && before[to] < 0; i++ {
		u := queue[i]
		for p := range Port(g.OutDegree(u)) {
			if v, _ := g.Peer(u, p); before[v] < 0 && !failed(u, p) {
				before[v] = u
				queue = append(queue, v)
			}
		}
	}
	if before[to] < 0 {
		return nil, noRoute(g, from, to)
	}
	return retrace(from, to, func(v int) int { return before[v] }), nil
}

var errSearchLimit = errors.New("topology: too large to search")

// guidedRoute is A* on g, which has the links of c. Failures only lengthen
// routes, so c.Distance never overestimates what is left. Nodes wait in stacks,
// by how many hops a route through them would lose against c.Distance; taking
// the newest first follows one route to its end before trying another.
func guidedRoute(g Graph, c Cube, from, to int, failed func(int, Port) bool, limit int) ([]int, error) {
	type visit struct{ before, hops int }
	type waiting struct{ node, hops int }
	direct := c.Distance(from, to)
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
			best[v] = visit{u.node, hops}
			lost := c.Distance(v, to) - direct + hops
			byLoss[lost] = append(byLoss[lost], waiting{v, hops})
		}
	}
	return nil, noRoute(g, from, to)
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

func retrace(from, to int, before func(node int) int) []int {
	route := []int{to}
	for to != from {
		to = before(to)
		route = append(route, to)
	}
	slices.Reverse(route)
	return route
}
