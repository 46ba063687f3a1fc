package virtual

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/fault"
)

// Engine is the engine of netsim.Virtual.
type Engine struct {
	Pool *Pool // optional
}

// Drive implements [sim.Engine]. It honours every option.
func (e Engine) Drive(_ context.Context, r *sim.Run) error {
	if e.Pool == nil {
		e.Pool = new(Pool)
		defer e.Pool.Close()
	}
	t := &timeline{carriage: r.Audit.Govern(sim.Carriage{})}
	t.Init(r, t, e.Pool)
	if err := r.Attach(t, nil); err != nil {
		return err
	}
	t.Drive(t.beginStorm)
	return r.Finish(t.Now(0))
}

// A timeline orders the items of a run by time, and those of one instant by when
// they were caused.
type timeline struct {
	Loop
	sim.Seeded
	now   atomic.Int64
	count uint64 // of items so far; under Reorder, seeds depend on it

	// Messages and timers are kept apart, since each tend to come due in the order of
	// their posting, and only timers go stale in numbers.
	messages, timers queue.Heap[sim.Item]
	// These move the clock only on the way to another item. Notices are kept apart, or
	// an observer could change how a heap breaks the ties among the others.
	passive, notices queue.Heap[sim.Item]

	carriage  sim.Carriage
	lastOrder map[uint64]uint64 // by link; see auditMessage
	deadlines map[time.Time]*realDeadline
	pauses    map[int]*pause // by node
	storm     storm
}

// Now implements [sim.Scheduler].
func (t *timeline) Now(int) time.Duration { return time.Duration(t.now.Load()) }

// Wall implements [sim.Scheduler].
func (t *timeline) Wall(node int) time.Time { return Date(t.Now(0)).Add(t.Run.WallError(node)) }

func (t *timeline) rank(at time.Duration, exact bool) queue.Rank {
	t.count++
	return queue.Rank{At: max(int64(at), t.now.Load()), Order: t.Run.Place(t.count, exact)}
}

// SendLock implements [sim.Scheduler]. The nodes' lock serves, which saves taking a
// second, unless a Send calls users' code.
func (t *timeline) SendLock(own *sync.Mutex) *sync.Mutex {
	if r := t.Run; r.Observed() || r.Delay != nil || r.Bandwidth > 0 {
		return own
	}
	return &t.mu
}

// Connect implements [sim.Scheduler].
func (t *timeline) Connect(bool) *sim.Carriage { return &t.carriage }

// Carry implements [sim.Scheduler].
func (t *timeline) Carry(m sim.Transit) {
	if m.Slot == 0 || t.ended {
		return
	}
	if r := t.rank(m.Due, m.Port == sim.Self); m.Due != fault.Forever || m.Port == sim.Self {
		if t.Run.Audit != nil {
			r = t.auditMessage(m, r)
		}
		t.messages.Push(r, sim.Item{Scheduled: m.To, Slot: m.Slot})
	}
}

// Arm implements [Driver].
func (t *timeline) Arm(tm *Timer) {
	t.timers.Prune(func(e queue.Entry[sim.Item]) bool { return e.Value.Gone().Closed })
	due := tm.life.After(t.Now(0), tm.Length)
	t.timers.Push(t.rank(due, true), sim.Item{Scheduled: tm})
	if audit := t.Run.Audit; audit != nil {
		audit.Course.Add(tm.life.Index(), 0, due)
	}
}

// Post implements [sim.Scheduler].
func (t *timeline) Post(at time.Duration, a *sim.Action) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch a.Order {
	case sim.InTurn:
		t.post(t.rank(at, true), a)
	case sim.Last:
		t.post(queue.Rank{At: int64(at), Order: math.MaxUint64}, a)
	default:
		t.post(queue.Rank{At: int64(at)}, a)
	}
}

func (t *timeline) post(r queue.Rank, a *sim.Action) {
	switch {
	case r.At == int64(fault.Forever):
	case a.Order == sim.Notice:
		t.notices.Push(r, sim.Item{Scheduled: a})
	case a.Passive:
		t.passive.Push(r, sim.Item{Scheduled: a})
	default:
		t.timers.Push(r, sim.Item{Scheduled: a})
	}
}

// Checkpoint implements [sim.Scheduler].
func (t *timeline) Checkpoint(l *sim.Life, at sim.Point) error {
	switch at {
	case sim.AfterSend:
		if t.storm.sends.Load() > 0 {
			t.countSend(l)
		}
		return nil
	case sim.AtPoll: // what is due now, such as a message to Self, arrives first
		return t.await(context.Background(), &Timer{life: l})
	}
	return t.Loop.Checkpoint(l, at)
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
		if c := t.Ready.Pop(); len(t.pauses) == 0 {
			t.Give(c)
		} else {
			t.giveUnlessPaused(c)
		}
	}
	return true
}

// soonest returns the heap that has the next item, or nil.
func (t *timeline) soonest() *queue.Heap[sim.Item] {
	q := earlier(&t.messages, &t.timers)
	for q != nil && q.First().Value.Gone().Closed {
		q.Pop()
		q = earlier(&t.messages, &t.timers)
	}
	if t.notices.Len()+t.passive.Len() == 0 {
		return q
	}
	passive := earlier(&t.notices, &t.passive)
	switch {
	case q != nil:
		return earlier(q, passive)
	case passive.First().At <= t.now.Load():
		return passive
	}
	return nil
}

// earlier returns the heap whose first item comes first: a in a tie, and nil if both are empty.
func earlier(a, b *queue.Heap[sim.Item]) *queue.Heap[sim.Item] {
	switch {
	case b.Len() > 0 && (a.Len() == 0 || b.First().Before(a.First().Rank)):
		return b
	case a.Len() > 0:
		return a
	}
	return nil
}

func (t *timeline) happen(q *queue.Heap[sim.Item]) {
	e := q.Pop()
	if e.At != t.now.Load() {
		t.now.Store(e.At)
	}
	e.Value.Happen(e.Value.Slot)
}

// Park implements [sim.Scheduler].
func (t *timeline) Park(w *sim.Wait) {
	if c := t.beginWait(w); c != nil {
		if w.Watching() && w.External != nil {
			t.raceDeadline(w)
		}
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

// Patient implements [Driver].
func (*timeline) Patient() bool { return true }
