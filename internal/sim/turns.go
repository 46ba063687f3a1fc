package sim

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// turns is the virtual engine: goroutines run one at a time, each until it waits.
// What happens between their turns is up to a timeline or a Chooser.
type turns struct {
	run      *run
	timeline timeline
	now      atomic.Int64
	never    chan struct{} // never closed, and no standard context's own

	turn      atomic.Uint64 // the watchdog reads it
	lost      atomic.Bool   // the watchdog has given up the current turn
	coroutine *coroutine    // the one whose turn it is
	ready     ring[*coroutine]
	ended     bool // the goroutines have been told that the run is over
	inShared  bool
	sweepAll  bool  // this turn may have cancelled a context of another node
	own, wild int32 // parked goroutines with contexts of their own; those of them that must be polled

	mu     sync.Mutex // guards what the watchdog takes over
	pool   *Pool
	seats  []job // the goroutines that have not finished, from 1 and with gaps
	vacant []uint32
}

// A job is a goroutine as the watchdog may see it, while its coroutine runs.
type job struct {
	coroutine *coroutine
	node      int
}

// A turn is a count of turns in its high bits, and in its low half the seat of
// the goroutine that has this one. So one atomic write tells the watchdog all.
type turn uint64

const (
	noSeat        = 0       // between turns
	lostTurn turn = 1 << 32 // the watchdog has given it up
	nextTurn turn = 1 << 33
)

func (t turn) seat() uint32 { return uint32(t) }

func (r *run) takeTurns(pool *Pool) *turns {
	r.turns = &turns{run: r, never: make(chan struct{}), pool: pool, seats: make([]job, 1, 1+len(r.machines))}
	r.turns.timeline.run = r
	return r.turns
}

// taking returns the virtual engine, if goroutines are taking turns. They stop
// once the watchdog has given one up, and then end as on the live engine.
func (r *run) taking() *turns {
	if t := r.turns; t != nil && !t.abandoned() {
		return t
	}
	return nil
}

func (t *turns) abandoned() bool { return t.lost.Load() }

// spawn readies a coroutine for n, unless turns are no longer taken.
func (t *turns) spawn(n *Node, p Process) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.abandoned() {
		return false
	}
	c := t.pool.get()
	c.node, c.process = n, p
	if last := len(t.vacant) - 1; last >= 0 {
		c.seat, t.vacant = t.vacant[last], t.vacant[:last]
	} else {
		c.seat, t.seats = uint32(len(t.seats)), append(t.seats, job{})
	}
	t.seats[c.seat] = job{c, n.machine.index}
	t.ready.push(c)
	return true
}

// suspend is park on the virtual engine.
func (t *turns) suspend(m *machine, w *wait) {
	if turn(t.turn.Load()).seat() == noSeat {
		// Nobody has the turn, so the caller is none of the run's goroutines.
		m.refuse(w, errOutsider)
		return
	}
	if t.inShared {
		m.refuse(w, errInShared)
		return
	}
	c := t.coroutine
	if w.ctx != nil {
		t.count(m, w, 1)
	}
	w.coroutine = c
	m.mu.Unlock()
	c.yield()
	m.mu.Lock()
	if w.gate != nil {
		m.unpark(w) // resumed by the watchdog
	}
	if w.coroutine = nil; w.ctx != nil && !t.abandoned() {
		t.count(m, w, -1)
	}
}

func (t *turns) count(m *machine, w *wait, by int32) {
	if t.own += by; w.foreign {
		t.wild += by
		m.wild += by
	}
}

var (
	errOutsider = unsupported("a goroutine that Run or Go did not start", "to send or wait under Virtual")
	errInShared = errors.New("a function given to Shared must not wait in netsim, or call Shared")
)

// refuse ends the run, and with it a wait that cannot give up the turn.
func (m *machine) refuse(w *wait, err error) {
	m.run.failLoudly(m.index, err)
	m.run.giveUp.Store(true)
	m.unpark(w)
}

// checkSender refuses a Send that comes when nobody has the turn.
func (t *turns) checkSender() error {
	switch {
	case turn(t.turn.Load()).seat() != noSeat:
		return nil
	case t.run.alive.Load() == 0:
		return ErrClosed
	default:
		return errOutsider
	}
}

// sent follows a Send from m, and passes on its result.
func (t *turns) sent(m *machine, err error) error {
	if c := t.run.choosing(); c != nil && err == nil {
		c.mayCut(m)
	}
	return err
}

func (t *turns) enterShared() {
	t.inShared, t.sweepAll = true, true
	if c := t.run.choosing(); c != nil {
		c.step.Shared = true
	}
}

func (t *turns) leaveShared() { t.inShared = false }

// give lets c run until it waits or finishes.
func (t *turns) give(c *coroutine) {
	m := c.node.machine
	t.coroutine = c
	t.turn.Add(uint64(nextTurn) + uint64(c.seat))
	c.resume()
	if t.turn.Add(-uint64(c.seat))&uint64(lostTurn) != 0 {
		t.outliveWatchdog(c)
	}
	if c.node == nil {
		t.mu.Lock()
		t.seats[c.seat], t.vacant = job{}, append(t.vacant, c.seat)
		t.pool.put(c)
		t.mu.Unlock()
	}
	if t.own > 0 || len(m.timeouts) > 0 {
		t.sweep(m)
	}
	t.sweepAll = false
}

// renew begins another turn for the goroutine of m that has this one, unless
// something is due in between.
func (t *turns) renew(m *machine) bool {
	now := t.turn.Load()
	return turn(now).seat() != noSeat && turn(now)&lostTurn == 0 && t.ready.size == 0 &&
		!t.sweepAll && m.wild == 0 && !m.stirred && len(m.timeouts) == 0 && t.run.ctx.Err() == nil &&
		t.turn.CompareAndSwap(now, now+uint64(nextTurn))
}

// sweep wakes the goroutines whose contexts a turn of m has cancelled. Package
// context can only announce that from another goroutine, which no seed controls.
func (t *turns) sweep(m *machine) {
	ended := t.run.ctx.Err() != nil
	if m.wild > 0 || m.stirred || len(m.timeouts) > 0 || ended {
		m.wakeCancelled()
	}
	if t.sweepAll && (t.wild > 0 || ended) && t.wakeAnyCancelled() && t.run.chosen != nil {
		t.run.chosen.step.Global = true
	}
}

func (t *turns) wakeAnyCancelled() (woke bool) {
	for i := range t.run.machines {
		woke = t.run.machines[i].wakeCancelled() || woke
	}
	return woke
}

func (m *machine) wakeCancelled() (woke bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pollTimeouts()
	return m.wakeEnded()
}

func (t *turns) runReady() {
	for t.ready.size > 0 {
		t.give(t.ready.pop())
	}
}

// drive calls step until the run ends or step returns false, and then lets the
// goroutines finish, in a fixed order.
func (t *turns) drive(step func() bool) {
	r := t.run
	defer t.windDown() // even if an observer calls Goexit
	for r.ctx.Err() == nil {
		if step() {
			continue
		}
		if r.alive.Load() == 0 {
			return
		}
		if !t.awaitOutside() && r.ctx.Err() == nil {
			t.ended = true
			r.breakDeadlock()
		}
	}
}

func (t *turns) windDown() {
	r := t.run
	if r.ctx.Err() == nil || t.abandoned() {
		return
	}
	t.ended = true
	if r.chosen != nil {
		r.chosen.release()
	}
	r.interrupt()
	for t.runReady(); r.alive.Load() > 0; t.runReady() {
		if !t.wakeAnyCancelled() {
			r.breakDeadlock()
		}
	}
}

// awaitOutside is called when nothing is left to happen in virtual time. It waits
// for what real time may still bring, a deadline from package context or the end
// of a KeepAlive, and reports whether a goroutine was woken.
func (t *turns) awaitOutside() bool {
	const poll = 10 * time.Millisecond
	r := t.run
	for began := time.Now(); r.ctx.Err() == nil; {
		if t.wakeAnyCancelled() {
			return true
		}
		if r.chosen != nil {
			return false
		}
		var deadline <-chan struct{}
		var tick <-chan time.Time
		if ctx := t.firstDeadline(); ctx != nil {
			deadline = ctx.Done()
		}
		if _, idle := r.activity.read(); !idle && time.Since(began) < r.watchdog() {
			tick = time.After(poll)
		}
		if deadline == nil && tick == nil {
			return t.wakeAnyCancelled()
		}
		select {
		case <-deadline:
		case <-tick:
		case <-r.ctx.Done():
		}
	}
	return false
}

// firstDeadline returns the context of the wait whose own deadline comes first.
func (t *turns) firstDeadline() (first context.Context) {
	var soonest time.Time
	for i := range t.run.machines {
		m := &t.run.machines[i]
		m.mu.Lock()
		for w := range m.parked {
			if !m.hasOwnDeadline(w) {
				continue
			}
			if at, _ := w.ctx.Deadline(); first == nil || at.Before(soonest) {
				first, soonest = w.ctx, at
			}
		}
		m.mu.Unlock()
	}
	return first
}
