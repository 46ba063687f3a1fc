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
// The winner returns only when its announcement is back, so that a loss, a crash
// or an equal id never leaves two nodes Elected. The others may then name a node
// that is not. It fails if even the smallest id's round would overflow. It takes no
// option.
func TimeSlice(ctx context.Context, n *netsim.Node, id uint64, opts ...Option) (Outcome[uint64], error) {
	t, _ := newTicker(ctx, model{name: "TimeSlice", graph: onRing}, n, id, opts)
	slice := roundAfter(1, uint64(n.Graph().Len()), id)
	for _, m := range t.listenUntil(ctx, slice) {
		t.send(m.Body)
		t.decide(m.Body.Who, m.Body.Won)
	}
	t.send(token{t.self, slice})
	for !t.over {
		for _, m := range t.listen(ctx) {
			if who := m.Body.Who; who == t.self {
				t.decide(who, slice)
			} else if who.ID == id {
				t.fail(fmt.Errorf("%w: nodes %d and %d both have %d", ErrDuplicateID, who.Node, t.self.Node, id))
			}
		}
	}
	return t.leave(ctx)
}
