package election

import (
	"cmp"
	"context"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// ChangRoberts elects the largest id on a [topology.Ring], sending one way only
// (Chang and Roberts, 1979). Each id travels until it meets a larger one, so only
// the largest comes home.
//
// It sends at most n(n+1)/2 + n messages, as it does for descending ids, and
// O(n log n) on average. It takes [Starters].
func ChangRoberts[ID cmp.Ordered](ctx context.Context, n *netsim.Node, id ID, opts ...Option) (Outcome[ID], error) {
	v := wake(ctx, model{name: "election.ChangRoberts", graph: onRing, takes: []optionKind{starters}}, n, id, opts)
	v.send(topology.Next, elect, v.self, 0)
	for _, m := range v.messages(ctx) {
		switch {
		case m.Kind == leader || m.Who == v.self:
			v.passOn(m.Who)
		case m.Who.beats(v.self):
			v.send(topology.Next, elect, m.Who, 0)
		}
	}
	return v.leave(ctx)
}
