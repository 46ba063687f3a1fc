package sim

import (
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/internal/sim/fault"
)

// Never is the round that never comes.
const Never int64 = math.MaxInt64

// A Barrier is the part of a synchronous conversation that does not depend on the
// type of its messages: who is still in the round, and who comes next. A round
// costs in proportion to the nodes that it wakes, and an idle one nothing.
type Barrier struct {
	mu      sync.Mutex
	run     *Run
	address uint64
	round   int64
	open    int // parties that have not closed
	active  int // open parties that have not ended the round
	parties []party
	mailed  []int           // parties with messages for the next round
	alarms  queue.Heap[int] // parties by the round that they wait for; the order is the party's ticket
	woken   []int

	lost   bool // a link has dropped a message
	broken bool // so it had, or a party had closed, when this round began

	crossed time.Duration // when the last of this round's messages is past its partitions
	posted  bool          // the scheduler will come back by then
}

// A party is one node's place at a barrier.
type party struct {
	closed, waiting bool
	mail            bool
	step            int32  // in which it last waited or closed
	ticket          uint64 // tells this Wait from earlier ones
	endpoint        interface{ release(round int64) }
}

// next returns the next round in which anyone has anything to do.
func (b *Barrier) next() int64 {
	b.mailed = slices.DeleteFunc(b.mailed, func(node int) bool { return b.parties[node].closed })
	if len(b.mailed) > 0 {
		return b.round + 1
	}
	for b.alarms.Len() > 0 && b.stale(*b.alarms.First()) {
		b.alarms.Pop()
	}
	if b.alarms.Len() == 0 {
		return Never
	}
	return b.alarms.First().At
}

func (b *Barrier) stale(alarm queue.Entry[int]) bool {
	p := &b.parties[alarm.Value]
	return !p.waiting || p.ticket != alarm.Order
}

// The exported methods are for a scheduler that runs one task at a time, between turns.

// Address names the conversation.
func (b *Barrier) Address() uint64 { return b.address }

// Closed reports whether every node has left the conversation.
func (b *Barrier) Closed() bool { return b.open == 0 }

// RoundComplete reports whether the round is over, and another will follow.
func (b *Barrier) RoundComplete() bool { return b.active == 0 && b.next() != Never }

// Steps yields each node, and the step in which it last waited or closed.
func (b *Barrier) Steps() iter.Seq2[int, int32] {
	return func(yield func(int, int32) bool) {
		for node := 0; node < len(b.parties) && yield(node, b.parties[node].step); node++ {
		}
	}
}

// Advance begins the next round, and wakes its nodes in ascending order. No node's lock may be held.
func (b *Barrier) Advance() {
	b.round = b.next()
	b.broken = b.lost || b.open < len(b.parties)
	b.woken, b.mailed = append(b.woken[:0], b.mailed...), b.mailed[:0]
	for b.alarms.Len() > 0 && b.alarms.First().At <= b.round {
		if alarm := b.alarms.Pop(); !b.stale(alarm) && !b.parties[alarm.Value].mail {
			b.woken = append(b.woken, alarm.Value)
		}
	}
	slices.Sort(b.woken)
	for _, node := range b.woken {
		p := &b.parties[node]
		p.waiting, p.mail = false, false
		b.active++
		p.endpoint.release(b.round)
	}
}

// advanceWhenDue ends a complete round, as soon as its messages have crossed.
func (b *Barrier) advanceWhenDue() {
	r := b.run
	switch {
	case !b.RoundComplete():
	case b.crossed == 0 || b.crossed <= r.sched.Now(0):
		b.crossed = 0
		b.Advance()
	case !b.posted && b.crossed != fault.Forever:
		b.posted = true
		r.sched.Post(b.crossed, &Action{On: &r.nodes[0].first, Do: func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.posted = false
			b.advanceWhenDue()
		}})
	}
}

func (b *Barrier) post(node int) {
	if p := &b.parties[node]; !p.mail {
		p.mail = true
		b.mailed = append(b.mailed, node)
	}
	b.run.sched.Settle(b)
}

// arrive ends the round of a node, which then waits for a message or for until.
func (b *Barrier) arrive(node int, until int64) {
	p := &b.parties[node]
	p.waiting = true
	p.ticket++
	if until != Never {
		b.alarms.Prune(b.stale)
		b.alarms.Push(queue.Rank{At: max(until, b.round+1), Order: p.ticket}, node)
	}
	b.leaveRound(node)
}

func (b *Barrier) leaveRound(node int) {
	b.parties[node].step = b.run.sched.Step()
	b.active--
	b.run.sched.Settle(b)
}

// withdraw puts a node that was waiting back into the current round.
func (b *Barrier) withdraw(l *Life) {
	if p := &b.parties[l.index]; p.waiting {
		p.waiting = false
		b.active++
		l.checkpoint(LeftRound)
	}
}

func (b *Barrier) close(l *Life) {
	b.withdraw(l)
	b.parties[l.index].closed = true
	b.open--
	b.leaveRound(l.Index())
}
