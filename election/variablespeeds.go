package election

import (
	"context"

	"github.com/parley/parley/netsim"
)

// VariableSpeeds elects, on a synchronous [topology.Ring] of unknown size, the
// smallest id among the nodes that woke by themselves. An id m moves at full speed
// through sleeping nodes, which become relays, and takes 2^m rounds for each hop
// through those that are awake. The smallest overtakes the others before they have
// gone far.
//
// It sends at most 4n messages, and n more to announce the winner. When all wake
// in round 1, id m wins in round 2 + (n−1)·2^m; it fails if that would overflow.
// Large losing ids are harmless. It takes [WakeRounds].
func VariableSpeeds(ctx context.Context, n *netsim.Node, id uint64, opts ...Option) (Outcome[uint64], error) {
	t, s := newTicker(ctx, model{name: "election.VariableSpeeds", graph: onRing, takes: []optionKind{wakeRounds}}, n, id, opts)
	var (
		least   = t.self // the smallest seen, or, while asleep, what to send on waking
		awake   bool
		holding = true // least is still to be sent, in round due
		due     = int64(1)
	)
	if s.given(wakeRounds) && !t.over {
		due = s[wakeRounds].rounds[n.Index()]
		holding = due != netsim.Never
	}
	for !t.over {
		var in []netsim.Message[token]
		if holding {
			in = t.listenUntil(ctx, due)
		} else {
			in = t.listen(ctx)
		}
		for _, msg := range in {
			switch m := msg.Body; {
			case m.Won > 0:
				t.send(m)
				t.decide(m.Who, m.Won)
			case t.round > lastRound:
				t.fail(errOverflow)
			case m.Who == t.self:
				t.send(token{t.self, t.round})
				t.decide(t.self, t.round)
			case !awake:
				least, awake, holding, due = m.Who, true, true, t.round
			case least.beats(m.Who):
				least, holding, due = m.Who, true, roundAfter(t.round-1, 1, 1<<min(m.Who.ID, 63))
			}
		}
		if holding && due == t.round {
			t.send(token{Who: least})
			awake, holding = true, false
		}
	}
	return t.leave(ctx)
}
