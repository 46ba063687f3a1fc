package topology

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// ErrDisconnected means that no route leads from one node to another. The error
// that wraps it names the two.
var ErrDisconnected = errors.New("topology: disconnected")

func noRoute(g Graph, from, to int) error {
	if n, ok := unshuffled(g).(named); ok {
		return fmt.Errorf("%w: no route from node %d (%s) to node %d (%s)",
			ErrDisconnected, from, excerpt(n.Name(from)), to, excerpt(n.Name(to)))
	}
	return fmt.Errorf("%w: no route from node %d to node %d", ErrDisconnected, from, to)
}

// maxSearch is the most nodes that a breadth-first search takes on: a gibibyte's
// worth. A Complete, a Ring or a Grid can be far larger than any memory.
const maxSearch = 1 << 26

var errSearchLimit = errors.New("topology: too large to search")

func checkSearchable(g Graph) error {
	if g.Len() > maxSearch {
		return fmt.Errorf("%w: the graph has %d nodes, and the limit is %d", errSearchLimit, g.Len(), maxSearch)
	}
	return nil
}

// Distances returns the number of hops along arcs from one node to each node,
// and -1 for those that cannot be reached. If from is not a node of g, none can.
// It returns nil if g has more than 2²⁶ nodes.
func Distances(g Graph, from int) []int {
	if checkSearchable(g) != nil {
		return nil
	}
	g = unshuffled(g)
	dist := slices.Repeat([]int{-1}, g.Len())
	if !has(g, from) {
		return dist
	}
	dist[from] = 0
	queue := append(make([]int, 0, len(dist)), from)
	// Stopping once every node is queued makes this linear on a complete graph.
	for i := 0; i < len(queue) && len(queue) < len(dist); i++ {
		u := queue[i]
		for p := range Port(g.OutDegree(u)) {
			if v, _ := g.Peer(u, p); dist[v] < 0 {
				dist[v] = dist[u] + 1
				queue = append(queue, v)
			}
		}
	}
	return dist
}

// Diameter returns the greatest number of hops along arcs that one node is from
// another, 0 if there are not two nodes, or [ErrDisconnected].
//
// It uses a formula for a [Complete], a [Ring], a [Grid] or a [Cube]. On others it
// takes O(nodes·edges) time at worst, and far less if some nodes are more
// central than others; it refuses those of more than 2²⁶ nodes.
func Diameter(g Graph) (int, error) {
	if g.Len() < 2 {
		return 0, nil
	}
	switch g := unshuffled(g).(type) {
	case Complete:
		return 1, nil
	case Ring:
		return g.Len() / 2, nil
	case Grid:
		return g.Diameter(), nil
	case Cube:
		return g.Diameter(), nil
	}
	if err := checkSearchable(g); err != nil {
		return 0, err
	}
	return searchDiameter(unshuffled(g))
}

// searchDiameter finds the greatest eccentricity: a node's distance to the node
// farthest from it. By the triangle inequality, each search bounds that of every
// other node, and one whose upper bound is no record needs no search of its own.
// Searches from the rim raise the record, and those from the centre lower the
// bounds, so they take turns (Takes and Kosters, 2011).
func searchDiameter(g Graph) (int, error) {
	directed := isDirected(g)
	lower, upper := make([]int, g.Len()), slices.Repeat([]int{math.MaxInt}, g.Len())
	record := 0
	for u, turn := 0, 0; ; turn++ {
		from := Distances(g, u)
		if v := slices.Index(from, -1); v >= 0 {
			return 0, noRoute(g, u, v)
		}
		to := from
		if directed {
			to = Distances(reversed{g}, u)
			if v := slices.Index(to, -1); v >= 0 {
				return 0, noRoute(g, v, u)
			}
		}
		eccentricity := slices.Max(from)
		record = max(record, eccentricity, slices.Max(to))

		rim, centre := 0, -1
		for v := range upper {
			lower[v] = max(lower[v], to[v], eccentricity-from[v])
			upper[v] = min(upper[v], to[v]+eccentricity)
			if upper[v] > upper[rim] {
				rim = v
			}
			if lower[v] < upper[v] && (centre < 0 || lower[v] < lower[centre]) {
				centre = v
			}
		}
		if upper[rim] <= record {
			return record, nil
		}
		u = rim
		if turn%2 == 1 && centre >= 0 {
			u = centre
		}
	}
}
