package election

import (
	"cmp"
	"context"

	"github.com/parley/parley/netsim"
)

// Broadcast elects the largest id on a complete graph, in constant time. Each
// node asks all the others, and only a smaller one consents.
//
// It sends at most (N−1)(3N+2)/2 messages. If no message takes more than one unit
// of time, all know the leader four units after the first node starts. It takes
// [Starters] and [Among].
func Broadcast[ID cmp.Ordered](ctx context.Context, n *netsim.Node, id ID, opts ...Option) (Outcome[ID], error) {
	v := wake(ctx, model{name: "election.Broadcast", graph: onComplete, takes: []optionKind{starters, among}}, n, id, opts)
	consents := 0
	v.sendToAll(elect, v.self)
	for from, m := range v.messages(ctx) {
		switch m.Kind {
		case elect:
			if m.Who.beats(v.self) {
				v.send(from, accept, m.Who, 0)
			}
		case accept:
			consents++
			if consents == v.degree {
				v.sendToAll(leader, v.self)
				v.decide(v.self, 0)
			}
		case leader:
			v.decide(m.Who, 0)
		}
	}
	return v.leave(ctx)
}
