package election

import (
	"context"
	"fmt"
	"math/bits"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

const (
	lap       = 1 << 22              // rounds enough to go round the largest ring
	lastRound = netsim.Never - 2*lap // the last in which a synchronous election can be won
)

var errOverflow = fmt.Errorf("the winner's round would overflow: the smallest id is too large to win by round %d", lastRound)

// roundAfter returns round + a·b, or netsim.Never if that is past lastRound.
func roundAfter(round int64, a, b uint64) int64 {
	if high, low := bits.Mul64(a, b); high == 0 && round <= lastRound && low <= uint64(lastRound-round) {
		return round + int64(low)
	}
	return netsim.Never
}

// A token is what the synchronous algorithms send.
type token struct {
	Who candidate[uint64]
	Won int64 // in an announcement: the round in which the winner knew
}

func (t token) String() string {
	if t.Won > 0 {
		return fmt.Sprintf("leader %d", t.Who.ID)
	}
	return fmt.Sprintf("elect %d", t.Who.ID)
}

// A ticker is one node in an election on a synchronous ring.
type ticker struct {
	ballot[uint64]
	rounds *netsim.Rounds[token]
	round  int64
}

func newTicker(ctx context.Context, m model, n *netsim.Node, id uint64, opts []Option) (*ticker, settings) {
	t := &ticker{ballot: ballot[uint64]{name: m.name, self: candidate[uint64]{id, n.Index()}}, round: 1}
	t.rounds = netsim.OpenRounds[token](n, t.name)
	s, err := admit(m, n, id, opts)
	t.fail(err)
	t.fail(ctx.Err())
	return t, s
}

func (t *ticker) send(m token) {
	if !t.over {
		t.fail(t.rounds.Send(topology.Next, m))
	}
}

// listen waits for a round that brings something.
func (t *ticker) listen(ctx context.Context) []netsim.Message[token] {
	return t.wait(ctx, netsim.Never)
}

// listenUntil is listen with something to do in round due. If that is too late to
// count, and nobody else has won by lastRound, the election fails.
func (t *ticker) listenUntil(ctx context.Context, due int64) []netsim.Message[token] {
	if due <= t.round {
		return nil
	}
	in := t.wait(ctx, min(due, lastRound+lap))
	if len(in) == 0 && t.round > lastRound {
		t.fail(errOverflow)
	}
	return in
}

func (t *ticker) wait(ctx context.Context, until int64) (in []netsim.Message[token]) {
	if !t.over {
		var err error
		t.round, in, err = t.rounds.Wait(ctx, until)
		t.fail(err)
	}
	return in
}

func (t *ticker) leave(ctx context.Context) (Outcome[uint64], error) {
	t.rounds.Close()
	return t.result(ctx)
}
