package election

import (
	"cmp"
	"context"
	"fmt"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// Echo elects the largest id on any connected graph, by echo with extinction. Each
// node sends a wave on all its links, whichever way they point. A node joins the
// largest wave that it has seen, and echoes to its parent in that wave once it has
// heard the wave on all its other links. Only the largest wave comes home.
//
// Each wave crosses a link at most once each way, so with E links it sends at most
// 2·n·E + n − 1 messages. The echoes count the nodes: on a disconnected graph, those
// that were reached fail with [ErrTopology]. It takes [Starters].
func Echo[ID cmp.Ordered](ctx context.Context, n *netsim.Node, id ID, opts ...Option) (Outcome[ID], error) {
	v := wake(ctx, model{name: "election.Echo", takes: []optionKind{starters}}, n, id, opts)
	var (
		current      candidate[ID]
		parent       topology.Port
		children     []topology.Port
		heard, count int // links that this wave has come by; nodes in this node's subtree
	)
	join := func(w candidate[ID], from topology.Port) {
		current, parent, children, heard, count = w, from, nil, 0, 1
		for p := range topology.Port(v.degree) {
			if p != parent {
				v.send(p, wave, current, 0)
			}
		}
	}
	announce := func(total int) {
		for _, p := range children {
			v.send(p, leader, current, total)
		}
		if size := n.Graph().Len(); total != size {
			v.fail(fmt.Errorf("%w: it is disconnected, and this part has %d of its %d nodes", ErrTopology, total, size))
		}
		v.decide(current, 0)
	}
	join(v.self, netsim.Self)
	if v.degree == 0 {
		announce(1)
	}
	for from, m := range v.messages(ctx) {
		switch {
		case m.Kind == leader:
			announce(m.N)
			continue
		case current.beats(m.Who):
			continue
		case m.Who.beats(current):
			join(m.Who, from)
		case m.Kind == echo:
			children, count = append(children, from), count+m.N
		}
		heard++
		if heard == v.degree && current == v.self {
			announce(count)
		} else if heard == v.degree {
			v.send(parent, echo, current, count)
		}
	}
	return v.leave(ctx)
}
