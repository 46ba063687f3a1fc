package sim

import (
	"math"
	"slices"
	"sync"
)

// Never is the round that never comes.
const Never int64 = math.MaxInt64

// A barrierState is the part of a synchronous conversation that does not depend
// on the type of its messages: who is still in the round, and who comes next.
// A round costs in proportion to the nodes that it wakes, and an idle one nothing.
type barrierState struct {
	mu      sync.Mutex
	run     *run
	address uint64
	round   int64
	open    int // seats that have not closed
	active  int // open seats that have not ended the round
	seats   []seat
	mailed  []int     // seats with messages for the next round
	alarms  heap[int] // seats by the round that they wait for; order is the seat's ticket
	steps   []int32   // under a Chooser: the step in which each seat waited or closed
	woken   []int
}

// A seat is one node's place at a barrier.
type seat struct {
	closed, waiting bool
	mail            bool
	ticket          uint64 // tells this Wait from earlier ones
	member          interface{ release(round int64) }
}

// next returns the next round in which anyone has anything to do.
func (b *barrierState) next() int64 {
	b.mailed = slices.DeleteFunc(b.mailed, func(node int) bool { return b.seats[node].closed })
	if len(b.mailed) > 0 {
		return b.round + 1
	}
	for len(b.alarms) > 0 && b.stale(b.alarms[0]) {
		b.alarms.pop()
	}
	if len(b.alarms) == 0 {
		return Never
	}
	return b.alarms[0].at
}

func (b *barrierState) stale(alarm ranked[int]) bool {
	s := &b.seats[alarm.value]
	return !s.waiting || s.ticket != alarm.order
}

// ripe reports whether the round is over, and another will follow.
func (b *barrierState) ripe() bool { return b.active == 0 && b.next() != Never }

// advance begins the next round, and wakes its nodes in ascending order.
func (b *barrierState) advance() {
	b.round = b.next()
	b.woken, b.mailed = append(b.woken[:0], b.mailed...), b.mailed[:0]
	for len(b.alarms) > 0 && b.alarms[0].at <= b.round {
		if alarm := b.alarms.pop(); !b.stale(alarm) && !b.seats[alarm.value].mail {
			b.woken = append(b.woken, alarm.value)
		}
	}
	slices.Sort(b.woken)
	for _, node := range b.woken {
		s := &b.seats[node]
		s.waiting, s.mail = false, false
		b.active++
		s.member.release(b.round)
	}
}

// settle follows every change that may end the round. Under a Chooser, the end
// of a round is a step of its own.
func (b *barrierState) settle() {
	if b.run.chosen == nil && b.ripe() {
		b.advance()
	}
}

func (b *barrierState) post(node int) {
	if s := &b.seats[node]; !s.mail {
		s.mail = true
		b.mailed = append(b.mailed, node)
	}
	b.settle()
}

// arrive ends the round of a node, which then waits for a message or for until.
func (b *barrierState) arrive(node int, until int64) {
	s := &b.seats[node]
	s.waiting = true
	s.ticket++
	if until != Never {
		if len(b.alarms) > 2*len(b.seats) {
			b.alarms.prune(b.stale)
		}
		b.alarms.push(max(until, b.round+1), s.ticket, node)
	}
	b.leaveRound(node)
}

func (b *barrierState) leaveRound(node int) {
	if c := b.run.choosing(); c != nil {
		b.steps[node] = c.index
	}
	b.active--
	b.settle()
}

// withdraw puts a node that was waiting back into the current round.
func (b *barrierState) withdraw(node int) {
	if s := &b.seats[node]; s.waiting {
		s.waiting = false
		b.active++
		if c := b.run.choosing(); c != nil {
			c.step.Global = true // the round might have ended first
		}
	}
}

func (b *barrierState) close(node int) {
	b.withdraw(node)
	b.seats[node].closed = true
	b.open--
	b.leaveRound(node)
}
