package topology

// Distances returns the number of hops along arcs from one node to each node,
// and -1 for those that cannot be reached. If from is not a node of g, none can.
func Distances(g Graph, from int) []int {
	dist := make([]int, g.Len())
	for i := range dist {
		dist[i] = -1
	}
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
