package sim

import (
	"context"
	"math"
	"time"
)

// forever is a time that never comes.
const forever time.Duration = math.MaxInt64

// later is t+d, or forever if that is out of range.
func later(t, d time.Duration) time.Duration {
	if d > forever-t {
		return forever
	}
	return t + d
}

// A wait is one parked goroutine. It is on two lists: its machine's, and that of
// the gate at which it waits. Everything here needs machine.mu.
type wait struct {
	gate    *gate
	links   [2]struct{ prev, next *wait }
	foreign bool // ctx may end without the machine being told
	counted bool // counted out of the run's activity
	probed  bool // asked where it waits

	coroutine *coroutine          // virtual
	camp      interface{ ring() } // live: in place of the bell
	bell      chan struct{}
	ctx       context.Context // nil if it ends only with the machine's
	timer     *time.Timer
}

// The two lists of a wait. Both are circular, with the oldest at the head.
const (
	ofMachine = iota
	ofGate
)

// A gate is a queue of goroutines that wait for the same thing.
type gate struct{ first *wait }

func (w *wait) enlist(head **wait, list int) {
	first := *head
	if first == nil {
		*head = w
		w.links[list].prev, w.links[list].next = w, w
		return
	}
	last := first.links[list].prev
	w.links[list].prev, w.links[list].next = last, first
	last.links[list].next, first.links[list].prev = w, w
}

func (w *wait) delist(head **wait, list int) {
	prev, next := w.links[list].prev, w.links[list].next
	prev.links[list].next, next.links[list].prev = next, prev
	if next == w {
		*head = nil
	} else if *head == w {
		*head = next
	}
}

// parked yields the machine's waits, oldest first. The loop may wake the one
// that it is given.
func (m *machine) parked(yield func(*wait) bool) {
	if m.waits == nil {
		return
	}
	for w, last := m.waits, m.waits.links[ofMachine].prev; ; {
		next := w.links[ofMachine].next
		if !yield(w) || w == last {
			return
		}
		w = next
	}
}

// park releases machine.mu and blocks until the goroutine is woken, ctx ends or,
// on the live engine, the time until comes. It may also return for no reason. If
// it returns true, the run is deadlocked and the caller must call report.
func (m *machine) park(ctx context.Context, g *gate, until time.Duration) (probed bool) {
	w, tame := m.enlist(g), m.tamed(ctx)
	if tame != nil {
		w.ctx = ctx
		tame.waits++
	} else if done := ctx.Done(); done != m.done && done != nil {
		w.ctx, w.foreign = ctx, true
	}
	if t := m.run.taking(); t != nil {
		t.suspend(m, w)
	} else {
		m.block(w, until)
	}
	if tame != nil {
		tame.waits--
	}
	if w.ctx != nil {
		w.ctx, w.foreign = nil, false
	}
	return m.release(w)
}

// enlist begins a wait at g.
func (m *machine) enlist(g *gate) *wait {
	w := m.spare
	if w == nil {
		w = new(wait)
	} else {
		m.spare = w.links[ofMachine].next
	}
	w.gate = g
	w.enlist(&m.waits, ofMachine)
	w.enlist(&g.first, ofGate)
	return w
}

// release keeps a wait that is over for the next.
func (m *machine) release(w *wait) (probed bool) {
	probed, w.probed = w.probed, false
	w.links[ofMachine].next, m.spare = m.spare, w
	return probed
}

// unpark takes w off its lists, and counts its goroutine back in. A waker does
// this before the goroutine runs, so that the count never reads zero in between.
func (m *machine) unpark(w *wait) {
	w.delist(&m.waits, ofMachine)
	w.delist(&w.gate.first, ofGate)
	w.gate = nil
	if w.counted {
		w.counted = false
		m.run.activity.begin()
	}
}

func (m *machine) wake(w *wait) {
	m.unpark(w)
	switch {
	case w.coroutine != nil:
		if t := m.run.taking(); t != nil {
			t.ready.push(w.coroutine)
		}
	case w.camp != nil:
		w.camp.ring()
	default:
		w.bell <- struct{}{}
	}
}

func (m *machine) wakeOne(g *gate) {
	if g.first != nil {
		m.wake(g.first)
	}
}

func (m *machine) wakeAll(g *gate) {
	for g.first != nil {
		m.wake(g.first)
	}
}

// hasOwnDeadline reports whether the wait will end by itself, in real time. The
// deadline of the whole run does not count, or no run under a test's time limit
// would ever be found deadlocked.
func (m *machine) hasOwnDeadline(w *wait) bool {
	if !w.foreign {
		return false
	}
	own, ok := w.ctx.Deadline()
	if !ok {
		return false
	}
	whole, limited := m.ctx.Deadline()
	return !limited || !own.Equal(whole) || w.ctx.Value(timeoutKey{}) == m.run
}
