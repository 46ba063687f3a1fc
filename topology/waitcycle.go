package topology

import (
	"errors"
	"fmt"
	"slices"
)

// maxWaitNodes keeps WaitCycle to about four billion calls of the routing function.
const maxWaitNodes = 1 << 16

// A Hop is a packet for node To that occupies the arc at port Port of Node.
type Hop struct {
	Node int
	Port Port
	To   int
}

// WaitCycle tells whether forwarding by next can deadlock when each arc has a
// single pool of buffers. It returns nil if it cannot. Otherwise it returns
// packets that would wait for each other for ever: each Hop holds its arc and
// needs that of the following Hop, and the last needs that of the first. This is
// the test of Dally and Seitz (1987), for a cycle of dependencies between arcs.
// Package router is safe despite such a cycle, since it keeps several pools.
//
// next gives the port by which a packet at one node goes on to another, as
// [Grid.NextPort] does. It is called once for each ordered pair of different nodes,
// so a graph of more than 65,536 nodes is refused. A route that loops, stops short
// or takes a port that is no arc out of its node gives [ErrDisconnected].
func WaitCycle(g Graph, next func(at, to int) (Port, bool)) ([]Hop, error) {
	switch {
	case g == nil || next == nil:
		return nil, errors.New("topology: WaitCycle needs a graph and a routing function, and one is nil")
	case g.Len() > maxWaitNodes:
		return nil, fmt.Errorf("%w: the graph has %d nodes, and WaitCycle's limit is %d", errSearchLimit, g.Len(), maxWaitNodes)
	}
	d := dependencies{needs: map[outArc][]need{}, known: map[[2]outArc]bool{}}
	ports, peers := make([]Port, g.Len()), make([]int, g.Len())
	for to := range g.Len() {
		if err := routesTo(g, next, to, ports, peers); err != nil {
			return nil, err
		}
		for at, peer := range peers {
			if at != to && peer != to {
				d.add(outArc{at, ports[at]}, need{outArc{peer, ports[peer]}, to})
			}
		}
	}
	if start, ok := d.arcOnCycle(); ok {
		return d.shortestCycle(start), nil
	}
	return nil, nil
}

// routesTo fills in each node's port towards to, and the peer behind that port.
// It checks that every route arrives.
func routesTo(g Graph, next func(at, to int) (Port, bool), to int, ports []Port, peers []int) error {
	walker := slices.Repeat([]int{-1}, g.Len()) // the first route through each node, by its start
	for from := range g.Len() {
		at := from
		for ; at != to && walker[at] < 0; at = peers[at] {
			p, ok := next(at, to)
			if !ok {
				return fmt.Errorf("%w: the routing function gives no port at node %d", noRoute(g, from, to), at)
			}
			if p < 0 || int(p) >= g.OutDegree(at) {
				return fmt.Errorf("%w: port %d is no arc out of node %d", noRoute(g, from, to), p, at)
			}
			walker[at], ports[at] = from, p
			peers[at], _ = g.Peer(at, p)
		}
		if at != to && walker[at] == from {
			return fmt.Errorf("%w: the routing function loops back to node %d", noRoute(g, from, to), at)
		}
	}
	return nil
}

// An outArc is the way out of a node by one of its ports.
type outArc struct {
	node int
	port Port
}

// A need is an arc that a packet for some node takes next.
type need struct {
	arc outArc
	to  int
}

// dependencies is the graph in which an arc leads to each arc that a packet on it may need.
type dependencies struct {
	arcs  []outArc // the keys of needs, in a fixed order
	needs map[outArc][]need
	known map[[2]outArc]bool
}

func (d *dependencies) add(held outArc, n need) {
	if pair := [2]outArc{held, n.arc}; !d.known[pair] {
		d.known[pair] = true
		if d.needs[held] == nil {
			d.arcs = append(d.arcs, held)
		}
		d.needs[held] = append(d.needs[held], n)
	}
}

// arcOnCycle searches depth first, until it meets an arc of its own path.
func (d *dependencies) arcOnCycle() (outArc, bool) {
	tried, onPath := map[outArc]int{}, map[outArc]bool{} // tried counts an arc's needs
	for _, start := range d.arcs {
		for path := []outArc{start}; len(path) > 0; {
			last := path[len(path)-1]
			onPath[last] = tried[last] < len(d.needs[last])
			if !onPath[last] {
				path = path[:len(path)-1]
				continue
			}
			next := d.needs[last][tried[last]].arc
			if onPath[next] {
				return next, true
			}
			tried[last]++
			path = append(path, next)
		}
	}
	return outArc{}, false
}

// shortestCycle searches breadth first from an arc that is on a cycle. The cycle
// that arcOnCycle followed may wander over much of the graph.
func (d *dependencies) shortestCycle(start outArc) (cycle []Hop) {
	before := map[outArc]Hop{}
	for queue := []outArc{start}; len(queue) > 0; queue = queue[1:] {
		for _, n := range d.needs[queue[0]] {
			if _, seen := before[n.arc]; !seen {
				before[n.arc] = Hop{queue[0].node, queue[0].port, n.to}
				queue = append(queue, n.arc)
			}
		}
	}
	for at := start; len(cycle) == 0 || at != start; {
		hop := before[at]
		cycle, at = append(cycle, hop), outArc{hop.Node, hop.Port}
	}
	slices.Reverse(cycle)
	return cycle
}
