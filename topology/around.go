package topology

import (
	"errors"
	"slices"
)

// RouteAround returns a shortest route along arcs, both ends included, that
// leaves no node by a failed port, or [ErrDisconnected] if there is none. It asks
// failed only about the end of a link that the route would leave by: to fail an
// undirected link in both directions, report both ends. A nil failed fails none.
//
// On a [Grid] or a [Cube] it looks first along the unbroken shortest routes, so a
// few failures seldom cost much more than the route's length. Otherwise, or if
// that needs over 2²⁰ nodes, it searches breadth first, in linear time; on a
// graph of more than 2²⁶ nodes it returns an error instead.
func RouteAround(g Graph, from, to int, failed func(node int, p Port) bool) ([]int, error) {
	if err := checkNodes(g, from, to); err != nil {
		return nil, err
	}
	if failed == nil {
		failed = func(int, Port) bool { return false }
	}
	if grid, ok := asGrid(unshuffled(g)); ok && grid.Distance(from, to) < maxGuided {
		route, err := guidedRoute(g, grid, from, to, failed, maxGuided)
		if !errors.Is(err, errSearchLimit) {
			return route, err
		}
	}
	if err := checkSearchable(g); err != nil {
		return nil, err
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

func retrace(from, to int, before func(node int) int) []int {
	route := []int{to}
	for to != from {
		to = before(to)
		route = append(route, to)
	}
	slices.Reverse(route)
	return route
}
