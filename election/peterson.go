package election

import (
	"cmp"
	"context"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// Peterson elects the largest id on a [topology.Ring], sending one way only, in
// O(n log n) messages (Peterson, 1982). In each phase an active node learns the ids
// that the two active nodes before it stand for. If the nearer is the largest of
// the three, it stands for that one from now on; otherwise it only relays. At most
// half stay active.
//
// It sends at most 2n⌊log₂n⌋ + 2n messages, as it does for bit-reversed ids. It
// refuses links that reorder, with [errors.ErrUnsupported]. It takes [Starters].
func Peterson[ID cmp.Ordered](ctx context.Context, n *netsim.Node, id ID, opts ...Option) (Outcome[ID], error) {
	v := wake(ctx, model{name: "election.Peterson", graph: onRing, fifo: true, takes: []optionKind{starters}}, n, id, opts)
	standsFor, nearer, relay := v.self, v.self, false
	expected, phase := first, 0
	v.send(topology.Next, first, standsFor, phase)
	for _, m := range v.messages(ctx) {
		switch {
		case m.Kind == leader:
			v.passOn(m.Who)
		case relay:
			v.send(topology.Next, m.Kind, m.Who, m.N)
		case m.Kind != expected || m.N != phase:
			expected = 0 // one was lost: stall, rather than take this one for it
		case m.Kind == first && m.Who == standsFor:
			v.passOn(standsFor)
		case m.Kind == first:
			nearer, expected = m.Who, second
			v.send(topology.Next, second, nearer, phase)
		case nearer.beats(standsFor) && nearer.beats(m.Who):
			standsFor, expected, phase = nearer, first, phase+1
			v.send(topology.Next, first, standsFor, phase)
		default:
			relay = true
		}
	}
	return v.leave(ctx)
}
