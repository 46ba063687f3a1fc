package netsim

import (
	"context"
	"math"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/topology"
)

// Never is the round that never comes: [Rounds.Wait] then waits for a message.
const Never int64 = math.MaxInt64

// Rounds is one node's end of a synchronous conversation: what is sent in round
// r is read in round r+1. A round ends when every node has waited, closed its end
// or returned.
//
// A round takes no clock time, unless a [Partition] holds one of its messages: it
// then lasts until that has crossed. [Drop], [Duplicate] and [Cut] apply. [Jitter],
// [Delay] and [Bandwidth] do not, and [Stats].Warning says so. Rounds cannot be used
// across hosts, or where nodes may restart.
type Rounds[M any] struct{ end *sim.Rounds[M] }

// OpenRounds is [Open] for the synchronous model. The conversation begins in round 1.
func OpenRounds[M any](n *Node, name string) *Rounds[M] {
	return &Rounds[M]{sim.OpenRounds[M](n.engine(), name)}
}

// Send is [Conn.Send], for the next round.
func (r *Rounds[M]) Send(p topology.Port, m M) error { return r.end.Send(p, m) }

// Wait ends this node's round. It returns in the first later round that brings it
// a message, or in round until if that comes first; an until that is not in the
// future means the next round. Idle rounds cost nothing. The messages are sorted by
// port, then by order of sending.
//
// After a cancelled Wait the node is back in the current round, which waits for
// it. One goroutine of a node may Wait at a time.
func (r *Rounds[M]) Wait(ctx context.Context, until int64) (round int64, in []Message[M], err error) {
	return r.end.Wait(ctx, until)
}

// Intact reports whether the synchronous model had held when this round began: no
// message had been lost, and no node had crashed, returned or closed its end. An
// algorithm that takes silence for news can ask before it acts on that news.
func (r *Rounds[M]) Intact() bool { return r.end.Intact() }

// Close is [Conn.Close]. Later rounds go on without this node.
func (r *Rounds[M]) Close() { r.end.Close() }
