package topology

import (
	"slices"
	"sort"
	"sync"
)

// fewPorts is how many ports PortTo looks through rather than use an index.
const fewPorts = 32

// PortTo returns the lowest port of node that leads to peer, whichever way its
// arc points, or false if there is none.
//
// It looks through the ports of whichever of the two has fewer, so it is as quick
// from the hub of a star as from a leaf. It takes constant time on a [Complete]
// graph. Between two nodes of an [Adjacency] that both have many ports it takes
// logarithmic time, after a first call that indexes the graph in linear time. A
// [Shuffle] changes none of this.
func PortTo(g Graph, node, peer int) (Port, bool) {
	if !has(g, node) || !has(g, peer) {
		return 0, false
	}
	if p, ok := completePort(g, node, peer); ok {
		return p, node != peer
	}
	here, there := Port(g.Degree(node)), Port(g.Degree(peer))
	lowest := here
	switch a, indexed := unshuffled(g).(*Adjacency); {
	case indexed && min(here, there) > fewPorts:
		for _, p := range a.portsTo(node, peer) {
			lowest = min(lowest, shuffledPort(g, node, Port(p)))
		}
	case there < here:
		for q := range there {
			if v, p := g.Peer(peer, q); v == node {
				lowest = min(lowest, p)
			}
		}
	default:
		for p := range here {
			if v, _ := g.Peer(node, p); v == peer {
				return p, true
			}
		}
	}
	if lowest == here {
		return 0, false
	}
	return lowest, true
}

// completePort returns the port from node to peer (0 if they are the same),
// provided that g is a Complete graph under any number of shuffles.
func completePort(g Graph, node, peer int) (Port, bool) {
	switch _, complete := unshuffled(g).(Complete); {
	case !complete || peer == node:
		return 0, complete
	case peer < node:
		return shuffledPort(g, node, Port(peer)), true
	default:
		return shuffledPort(g, node, Port(peer-1)), true
	}
}

// shuffledPort returns g's number for a port of unshuffled(g).
func shuffledPort(g Graph, node int, p Port) Port {
	if s, ok := g.(*shuffled); ok {
		return s.outer(node, shuffledPort(s.Graph, node, p))
	}
	return p
}

// A portIndex lists each node's ports in the order of their peers. It is made on
// demand, since most programs never ask about two nodes of high degree.
type portIndex struct {
	once  sync.Once
	ports []int32 // beside Adjacency.ends
}

// portsTo returns all the ports of node that lead to peer.
func (a *Adjacency) portsTo(node, peer int) []int32 {
	a.byPeer.once.Do(func() { a.byPeer.ports = a.portsByPeer() })
	ends, ports := a.ends[a.first[node]:], a.byPeer.ports[a.first[node]:a.first[node+1]]
	from := func(peer int) int {
		return sort.Search(len(ports), func(i int) bool { return int(ends[ports[i]].peer) >= peer })
	}
	return ports[from(peer):from(peer+1)]
}

// portsByPeer needs no sort: ends is in the order of the nodes, so it names the far
// ends at any one node in the order of their peers.
func (a *Adjacency) portsByPeer() []int32 {
	ports, next := make([]int32, len(a.ends)), slices.Clone(a.first)
	for _, e := range a.ends {
		ports[next[e.peer]] = e.back
		next[e.peer]++
	}
	return ports
}
