package termination

import (
	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// Ports that lead to no node.
const (
	outside   topology.Port = netsim.Self - 1 - iota // above the top of a tree
	unreached                                        // above a node that is in no tree
)

// everyPart stands for the root when each connected part has its own: its lowest node.
const everyPart = -1

// A place is a node's links in the tree that notices travel on. That cannot be the
// tree of held-back acks, which has dissolved by the time the root knows, and
// which never held the nodes that got no work.
type place struct {
	up   topology.Port
	down []topology.Port
}

type treeKey struct{ root int }

// placeOf finds the node in root's tree. The first node to ask makes the tree for
// the whole run; a search by each would be quadratic.
func placeOf(n *netsim.Node, root int) place {
	return door.Memo(n, treeKey{root}, func() []place { return span(n.Graph(), root) })[n.Index()]
}

// span returns each node's place in a breadth-first tree over all links,
// whichever way their arcs point.
func span(g topology.Graph, root int) []place {
	places := make([]place, g.Len())
	for i := range places {
		places[i].up = unreached
	}
	found := make([]int, 0, len(places))
	down := make([]topology.Port, 0, len(places))
	grow := func(top int) {
		places[top].up = outside
		found = append(found, top)
		// Stopping once all are found makes a complete graph linear too.
		for i := len(found) - 1; i < len(found) && len(found) < len(places); i++ {
			node, first := found[i], len(down)
			for p := range topology.Port(g.Degree(node)) {
				if peer, back := g.Peer(node, p); places[peer].up == unreached {
					places[peer].up = back
					found, down = append(found, peer), append(down, p)
				}
			}
			places[node].down = down[first:]
		}
	}
	if root != everyPart {
		grow(root)
		return places
	}
	for node := range places {
		if places[node].up == unreached {
			grow(node)
		}
	}
	return places
}
