package election

import (
	"context"
	"fmt"

	"github.com/parley/parley/netsim"
)

// TimeSlice elects the smallest id on a synchronous [topology.Ring] whose size n
// all know, with exactly n messages. Each id has a slice of n rounds. A node that
// has heard nothing when its slice begins, in round n·id + 1, has won, and says so
// once round the ring. The last node hears in round n·(id+1).
//
// Every call returns in the round after that. Silence shows nothing once a message
// is lost or a node has left, so the calls then stall, and name no leader. It fails
// if even the smallest id's round would overflow. It takes no option.
func TimeSlice(ctx context.Context, n *netsim.Node, id uint64, opts ...Option) (Outcome[uint64], error) {
	t, _ := newTicker(ctx, model{name: "election.TimeSlice", graph: onRing}, n, id, opts)
	size := n.Graph().Len()
	claim := token{t.self, roundAfter(1, uint64(size), id)}
	for _, m := range t.listenUntil(ctx, claim.Won) {
		claim = m.Body
	}
	t.send(claim)
	for !t.over && t.round-claim.Won < int64(size) {
		for _, m := range t.wait(ctx, claim.Won+int64(size)) {
			if who := m.Body.Who; who.ID == id && who != t.self {
				t.fail(fmt.Errorf("%w: nodes %d and %d both have %d", ErrDuplicateID, who.Node, t.self.Node, id))
			}
		}
	}
	if t.rounds.Intact() {
		t.decide(claim.Who, claim.Won)
	} else if !t.over {
		n.Logf("%s stalls: a message was lost or a node has left", t.name)
	}
	for !t.over {
		t.listen(ctx)
	}
	return t.leave(ctx)
}
