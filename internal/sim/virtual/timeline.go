package virtual

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/fault"
)

// Engine is the engine of netsim.Virtual.
type Engine struct{}

// Drive implements [sim.Engine].
func (Engine) Drive(_ context.Context, r *sim.Run) error {
	err := r.Honour("under Virtual", "Virtual", "Seed", "Jitter", "Delay", "Bandwidth", "Reorder", "Drop", "Duplicate",
		"Partition", "Cut", "Crash", "Restart", "Pause", "Drift", "Chaos", "MaxMessages", "MaxTime", "StateDir")
	if err != nil {
		return err
	}
	var pool Pool
	t := new(timeline)
	traits := t.Init(r, t, &pool)
	traits.AtSend = r.Chaos != nil && r.Script == nil
	if err := r.Attach(t, traits, nil); err != nil {
		return err
	}
	t.Drive(t.planFaults)
	pool.Close()
	return r.Finish(t.Now(0))
}

type event struct {
	sim.Scheduled
	slot int32
}

// A timeline orders the events of a run by time, and those of one instant by when
// they were caused.
type timeline struct {
	Loop
	sim.Seeded
	now   atomic.Int64
	count uint64 // of events so far; under Reorder, seeds depend on it

	// Messages and timers are kept apart, since each tend to come due in the order of
	// their posting, and only timers go stale in numbers.
	messages, timers queue.Heap[event]
	passive          queue.Heap[event] // these move the clock only on the way to another

	pauses pauses
	storm  storm
}

// Now implements [sim.Scheduler].
func (t *timeline) Now(int) time.Duration { return time.Duration(t.now.Load()) }

// Wall implements [sim.Scheduler].
func (t *timeline) Wall(int) time.Time { return Date(t.Now(0)) }

func (t *timeline) rank(at time.Duration, exact bool) queue.Rank {
	t.count++
	return queue.Rank{At: max(int64(at), t.now.Load()), Order: t.Run.Place(t.count, exact)}
}

// Carry implements [sim.Scheduler].
func (t *timeline) Carry(m sim.Transit) {
	if m.Slot == 0 || t.ended {
		return
	}
	if r := t.rank(m.Due, m.Port == sim.Self); m.Due != fault.Forever || m.Port == sim.Self {
		t.messages.Push(r, event{m.To, m.Slot})
	}
}

// Arm implements [Driver].
func (t *timeline) Arm(tm *Timer) {
	t.timers.Prune(func(e queue.Entry[event]) bool { return e.Value.Gone().Closed })
	t.timers.Push(t.rank(tm.life.After(t.Now(0), tm.Length), true), event{Scheduled: tm})
}

// Post implements [sim.Scheduler].
func (t *timeline) Post(at time.Duration, a *sim.Action) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if a.Last {
		t.post(queue.Rank{At: int64(at), Order: math.MaxUint64}, a)
	} else if a.Passive { // it is not counted, or an observer would change the run
		t.post(queue.Rank{At: int64(at)}, a)
	} else {
		t.post(t.rank(at, true), a)
	}
}

func (t *timeline) post(r queue.Rank, a *sim.Action) {
	switch {
	case r.At == int64(fault.Forever):
	case a.Passive:
		t.passive.Push(r, event{Scheduled: a})
	default:
		t.timers.Push(r, event{Scheduled: a})
	}
}

// Next implements [Driver].
func (t *timeline) Next() bool {
	// Looping here saves a return after each switch, which the processor would mispredict.
	for ctx := t.Run.Context(); ctx.Err() == nil; {
		if t.Ready.Len() == 0 {
			q := t.soonest()
			if q == nil || t.Run.Alive() == 0 {
				return false
			}
			t.happen(q)
			if t.Ready.Len() == 0 || t.Run.Observed() || q != &t.messages {
				continue // it may have ended the run
			}
		}
		if c := t.Ready.Pop(); !t.pauses.hold(c) {
			t.Give(c)
		}
	}
	return true
}

// soonest returns the heap that has the next event, or nil.
func (t *timeline) soonest() *queue.Heap[event] {
	for {
		q := &t.messages
		if t.timers.Len() > 0 && (q.Len() == 0 || t.timers.First().Before(q.First().Rank)) {
			q = &t.timers
		}
		if q.Len() > 0 && q.First().Value.Gone().Closed {
			q.Pop()
			continue
		}
		switch {
		case t.passive.Len() == 0:
		case q.Len() == 0 && t.passive.First().At <= t.now.Load(), q.Len() > 0 && t.passive.First().Before(q.First().Rank):
			return &t.passive
		}
		if q.Len() == 0 {
			return nil
		}
		return q
	}
}

func (t *timeline) happen(q *queue.Heap[event]) {
	e := q.Pop()
	if e.At != t.now.Load() {
		t.now.Store(e.At)
	}
	e.Value.Happen(e.Value.slot)
}

// Park implements [sim.Scheduler].
func (t *timeline) Park(w *sim.Wait) {
	if c := t.beginWait(w); c != nil {
		if !t.goesOn(c) {
			c.yield()
		}
		t.endWait(c)
	}
}

// goesOn does what the loop would, for as long as the next message is for c's own
// node, and reports whether c is then the next to run. That changes no order, and saves
// two switches: under jitter, a FIFO link bunches its messages. An observer must not
// run on a task's goroutine in another's name, so there it does nothing.
func (t *timeline) goesOn(c *Coroutine) bool {
	if t.Ready.Len() > 0 || t.messages.Len() == 0 || t.messages.First().Value.Life() != c.life ||
		t.Run.Observed() || t.Run.Context().Err() != nil {
		return false
	}
	t.endTurn(c.life)
	if t.Ready.Len() == 0 && t.soonest() == &t.messages {
		t.happen(&t.messages)
	}
	t.swept = t.Ready.Len() == 0 || *t.Ready.First() != c
	if t.swept {
		return false
	}
	t.Ready.Pop()
	t.turns++
	return true
}

// Release implements [Driver].
func (t *timeline) Release() { t.pauses.releaseAll(&t.Ready) }

// Patient implements [Driver].
func (*timeline) Patient() bool { return true }
