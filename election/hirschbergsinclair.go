package election

import (
	"cmp"
	"context"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// HirschbergSinclair elects the largest id on a [topology.Ring], sending both ways
// (Hirschberg and Sinclair, 1980). A candidate probes 1, 2, 4, ... hops to each
// side, and goes on only if both probes come back without having met a larger id.
//
// It sends at most 8n⌈log₂n⌉ − 2n messages. It takes [Starters].
func HirschbergSinclair[ID cmp.Ordered](ctx context.Context, n *netsim.Node, id ID, opts ...Option) (Outcome[ID], error) {
	v := wake(ctx, model{name: "election.HirschbergSinclair", graph: onRing, takes: []optionKind{starters}}, n, id, opts)
	reach, replies := 1, 0
	probeBothWays := func() {
		v.send(topology.Next, probe, v.self, reach)
		v.send(topology.Prev, probe, v.self, reach)
	}
	probeBothWays()
	for from, m := range v.messages(ctx) {
		onward := topology.Next + topology.Prev - from
		switch m.Kind {
		case probe:
			switch {
			case m.Who == v.self:
				v.passOn(v.self)
			case v.self.beats(m.Who): // swallowed
			case m.N > 1:
				v.send(onward, probe, m.Who, m.N-1)
			default:
				v.send(from, reply, m.Who, 0)
			}
		case reply:
			if m.Who != v.self {
				v.send(onward, reply, m.Who, 0)
				continue
			}
			replies++
			if replies == 2 {
				reach, replies = 2*reach, 0
				probeBothWays()
			}
		case leader:
			v.passOn(m.Who)
		}
	}
	return v.leave(ctx)
}
