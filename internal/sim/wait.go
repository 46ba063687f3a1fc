package sim

import (
	"context"
	"iter"
	"time"
)

// A Wait is one parked task. Everything in this file needs the node's lock.
type Wait struct {
	Life *Life
	// Wakeup and Idle are the scheduler's, and keep their values from one use of
	// the Wait to the next.
	Wakeup any
	Idle   bool
	// OnLink says that the task blocks on a link's channel, by itself. Park and Wake
	// then only count it out and in. It is set only where links have channels.
	OnLink bool

	parked   bool
	probed   bool // asked where it waits
	watching bool // its context is not the life's
	late     bool // it began after the run had ended
	queue    *WaitQueue
	link     interface{ ring() } // if OnLink
	links    [3]struct{ prev, next *Wait }

	// Ctx is nil if the wait's context ends only with the life. External, if not
	// nil, may end Ctx without the engine being told.
	Ctx, External context.Context
	owner         *Owned
}

// The lists that a Wait is on. They are circular, with the oldest at the head.
const (
	ofLife = iota
	ofQueue
	ofContext
)

// A WaitQueue holds the tasks that wait for the same thing.
type WaitQueue struct{ first *Wait }

func (w *Wait) enlist(head **Wait, list int) {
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

func (w *Wait) delist(head **Wait, list int) {
	prev, next := w.links[list].prev, w.links[list].next
	if next == w {
		*head = nil
		return
	}
	prev.links[list].next, next.links[list].prev = next, prev
	if *head == w {
		*head = next
	}
}

// chain yields a list. The loop may wake the wait that it is given.
func chain(head *Wait, list int) iter.Seq[*Wait] {
	return func(yield func(*Wait) bool) {
		if head == nil {
			return
		}
		for w, last := head, head.links[list].prev; ; {
			next := w.links[list].next
			if !yield(w) || w == last {
				return
			}
			w = next
		}
	}
}

// Waits yields the life's parked tasks, oldest first. The loop may wake the one that it is given.
func (l *Life) Waits() iter.Seq[*Wait] { return chain(l.waits, ofLife) }

// Park blocks in q until the task is woken or ctx ends. It may also return for no
// reason. If it returns true, the caller must call Report.
func (l *Life) Park(ctx context.Context, q *WaitQueue) (report bool) {
	w := l.beginWait(ctx, q)
	l.run.sched.Park(w)
	return l.endWait(w)
}

func (l *Life) beginWait(ctx context.Context, q *WaitQueue) *Wait {
	w := l.spare
	if w == nil {
		w = &Wait{Life: l}
	} else {
		l.spare = w.links[ofLife].next
	}
	w.parked, w.queue = true, q
	w.enlist(&l.waits, ofLife)
	w.enlist(&q.first, ofQueue)
	if ctx != l.ctx {
		w.watch(ctx)
	}
	return w
}

func (w *Wait) watch(ctx context.Context) {
	w.watching, w.late = true, w.Life.run.ctx.Err() != nil
	w.owner, w.External = w.Life.classify(ctx)
	if w.owner != nil {
		w.enlist(&w.owner.waits, ofContext)
	}
	if w.owner != nil || w.External != nil {
		w.Ctx = ctx
	}
}

// Watching is false if Ctx is nil. Asking it first spares most waits a line of the cache.
func (w *Wait) Watching() bool { return w.watching }

func (l *Life) endWait(w *Wait) (report bool) {
	if w.parked {
		w.unpark()
	}
	w.links[ofLife].next, l.spare = l.spare, w
	// A context below the run's may wake its waits before over is set.
	if w.watching || w.probed || l.run.over.Load() {
		report = w.probed || !w.late && l.run.Stalled()
		w.Ctx, w.External, w.watching, w.late, w.probed = nil, nil, false, false, false
	}
	return report
}

func (w *Wait) unpark() {
	w.parked = false
	w.delist(&w.Life.waits, ofLife)
	w.delist(&w.queue.first, ofQueue)
	if w.watching && w.owner != nil {
		w.delist(&w.owner.waits, ofContext)
		w.owner = nil
	}
}

// Wake ends a wait that is parked.
func (w *Wait) Wake() {
	w.unpark()
	w.Life.run.sched.Wake(w)
	if w.OnLink {
		w.link.ring()
	}
}

// Cancelled reports whether the wait is parked, and its own context has ended.
func (w *Wait) Cancelled() bool { return w.parked && w.Ctx != nil && w.Ctx.Err() != nil }

// Deadline returns the real time at which the wait will end by itself. That of the
// whole run does not count, or no run under a test's time limit would ever be
// found deadlocked.
func (w *Wait) Deadline() (time.Time, bool) {
	if w.External == nil {
		return time.Time{}, false
	}
	own, ok := w.External.Deadline()
	whole, limited := w.Life.ctx.Deadline()
	return own, ok && (!limited || !own.Equal(whole))
}

func (q *WaitQueue) wakeOne() {
	if q.first != nil {
		q.first.Wake()
	}
}

// WakeAll wakes the tasks in the queue, oldest first.
func (q *WaitQueue) WakeAll() {
	for q.first != nil {
		q.first.Wake()
	}
}
