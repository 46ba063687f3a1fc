// Package adversary executes the proof that every uniform election on an
// asynchronous ring can be made to send Ω(n log n) messages.
//
// The proof is a procedure. A segment is a run of neighbouring nodes whose two
// outer links deliver nothing, so they cannot tell what ring they are in. One node
// is a segment. To make a larger one, make its halves, join them, and deliver
// until no inner link holds a message. Of the two ways to join them, one must cost
// many messages, since on the ring of just those halves a leader has to be found
// and announced. The adversary tries both, and keeps the dearer.
package adversary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/schedule"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// ErrNotUniform means that the proof does not apply to the algorithm: it uses
// timers or rounds, never falls quiet, or what a node does depends on more than its
// id and its messages, such as its index, the size of the ring or chance.
var ErrNotUniform = errors.New("the algorithm is not uniform, deterministic and free of timers")

// maxNodes bounds the ring, since the work grows faster than its square.
const maxNodes = 4096

// A Result is a ring and a schedule on which an algorithm sends many messages.
type Result[ID cmp.Ordered] struct {
	Ring     []ID   // the ids, by node of a topology.Ring
	Received int64  // messages, while the link between the last node and the first delivers nothing
	Schedule string // for explore.Replay, with election.Run on Ring; the election then finishes
}

// Bound returns M(n) = (n/4)·log₂n + ½, the solution of M(2) = 1 and
// M(n) = 2·M(n/2) + (n/2−1)/2. It is proved for powers of two, and 0 below 2.
func Bound(n int) float64 {
	if n < 2 {
		return 0
	}
	return float64(n)/4*math.Log2(float64(n)) + 0.5
}

// Force arranges n distinct ids on a ring, and delays messages, so that the
// algorithm's nodes receive at least [Bound](n) of them if n is a power of two. That
// need not be the algorithm's worst case. n may be from 2 to 4,096.
//
// All nodes must start by themselves, and return outcomes that [election.Run]
// accepts. An algorithm that the proof does not cover gets [ErrNotUniform] if that
// shows in a run. Force holds about 2n elections, which on thousands of nodes takes
// minutes or more; ctx stops it. With any error the Result is zero.
func Force[ID cmp.Ordered](ctx context.Context, ids []ID, a election.Algorithm[ID]) (Result[ID], error) {
	result, err := adversary[ID]{ids, a}.force(ctx)
	if err != nil {
		return Result[ID]{}, fmt.Errorf("adversary: %w", err)
	}
	return result, nil
}

type adversary[ID cmp.Ordered] struct {
	ids   []ID
	elect election.Algorithm[ID]
}

// A segment is an order for a range of the ids, and what was delivered among them.
type segment struct {
	order      []int // indexes into ids
	deliveries []delivery
	received   int64
	schedule   *schedule.Recorder
}

func (a adversary[ID]) force(ctx context.Context) (result Result[ID], err error) {
	n := len(a.ids)
	if n < 2 || n > maxNodes {
		return result, fmt.Errorf("there are %d ids, and the ring may have from 2 to %d", n, maxNodes)
	}
	whole, err := a.build(ctx, 0, n)
	if err != nil {
		return result, err
	}
	result = Result[ID]{a.ring(whole.order, 0, n), whole.received, whole.schedule.String()}
	if n&(n-1) == 0 && float64(result.Received) < Bound(n) {
		return result, fmt.Errorf("%w: it received only %d messages, where every such election must receive %v", ErrNotUniform, result.Received, Bound(n))
	}
	stored, err := schedule.Parse(result.Schedule)
	if err != nil {
		return result, err
	}
	if _, err := election.Run(ctx, topology.Ring(n), result.Ring, a.elect, under(stored.Play(), n)); err != nil {
		return result, fmt.Errorf("the election did not finish once the last link delivered: %w", err)
	}
	return result, nil
}

// build makes the segment of ids[from:to].
func (a adversary[ID]) build(ctx context.Context, from, to int) (dearer segment, err error) {
	if to-from == 1 {
		return segment{order: []int{from}}, nil
	}
	left, err := a.build(ctx, from, (from+to)/2)
	if err != nil {
		return dearer, err
	}
	right, err := a.build(ctx, (from+to)/2, to)
	if err != nil {
		return dearer, err
	}
	for _, halves := range [][2]segment{{left, right}, {right, left}} {
		order := slices.Concat(halves[0].order, halves[1].order)
		joined, err := a.run(ctx, a.ring(order, from, to), order, slices.Concat(halves[0].deliveries, halves[1].deliveries))
		if err != nil {
			return dearer, err
		}
		if dearer.order == nil || joined.received > dearer.received {
			dearer = joined
		}
	}
	return dearer, nil
}

// ring lays out a segment of ids[from:to], and after it the other ids. Goroutines
// cannot be cloned, so every segment is made anew on a ring of full size.
func (a adversary[ID]) ring(order []int, from, to int) (ring []ID) {
	for _, i := range order {
		ring = append(ring, a.ids[i])
	}
	return slices.Concat(ring, a.ids[to:], a.ids[:from])
}

// run repeats the deliveries of two halves, and then empties all the inner links.
func (a adversary[ID]) run(ctx context.Context, ring []ID, order []int, halves []delivery) (segment, error) {
	s := newScheduler(order, halves)
	joined := segment{order: order, schedule: schedule.Record(s)}
	_, err := election.Run(ctx, topology.Ring(len(ring)), ring, a.elect, under(joined.schedule, len(order)), netsim.Observe(func(e netsim.Event) {
		if e.Kind == netsim.EventRecv && e.Peer != e.Node {
			joined.received++
		}
	}))
	joined.deliveries = s.deliveries
	if errors.Is(err, errQuiet) {
		err = nil
	}
	return joined, err
}
