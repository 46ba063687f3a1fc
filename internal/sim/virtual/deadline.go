package virtual

import (
	"context"
	"fmt"
	"time"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/fault"
)

// A deadline from package context follows the real clock, so a virtual hour can pass
// inside five seconds of it. A run in which that happens is not one that could happen
// live, and must not pass for one.

// ownDeadline returns the real time at which a wait will end by itself. That of the
// whole run does not count.
func (l *Loop) ownDeadline(w *sim.Wait) (time.Time, bool) {
	if w.External == nil {
		return time.Time{}, false
	}
	at, ok := w.External.Deadline()
	return at, ok && !at.Equal(l.deadline)
}

func errRealDeadline(where string) error {
	return fmt.Errorf("the wait at %s has a deadline from package context, which follows the real clock and not the run's; use Node.WithTimeout", where)
}

// refuseDeadline ends a search's run if w has a deadline: the search could never try the time-out.
func (l *Loop) refuseDeadline(w *sim.Wait) {
	if _, ok := l.ownDeadline(w); ok && l.Run.Context().Err() == nil {
		l.Run.Reject(w.Life.Outer().Index(), errRealDeadline(sim.Caller()))
	}
}

// A realDeadline is one that a wait has had in virtual time.
type realDeadline struct {
	due   time.Duration // when it should have passed, on the run's clock
	where string        // the line of its latest wait
}

// raceDeadline fails the run if virtual time passes the deadline of w, during this
// wait or before another that has the same.
func (t *timeline) raceDeadline(w *sim.Wait) {
	at, ok := t.ownDeadline(w)
	if !ok || t.Run.Context().Err() != nil {
		return
	}
	d := t.deadlines[at]
	if d == nil {
		d = t.postDeadline(at, w.External)
	}
	d.where = sim.Caller()
	if t.Now(0) > d.due {
		t.Run.Reject(w.Life.Outer().Index(), errRealDeadline(d.where))
	}
}

func (t *timeline) postDeadline(at time.Time, ctx context.Context) *realDeadline {
	d := &realDeadline{due: fault.Later(t.Now(0), max(time.Until(at), 0))}
	if t.deadlines == nil {
		t.deadlines = map[time.Time]*realDeadline{}
	}
	t.deadlines[at] = d
	check := &sim.Action{On: t.Run.LifeLocked(0), Passive: true, Do: func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if ctx.Err() != nil {
			delete(t.deadlines, at) // and spare the look at every wait
			return
		}
		for w, other := range t.waitsWithDeadlines {
			if other.Equal(at) {
				t.Run.Reject(w.Life.Outer().Index(), errRealDeadline(d.where))
				return
			}
		}
	}}
	t.post(queue.Rank{At: int64(fault.Later(d.due, 1))}, check)
	return d
}

// waitsWithDeadlines yields the waits whose own deadline has yet to end them.
func (l *Loop) waitsWithDeadlines(yield func(*sim.Wait, time.Time) bool) {
	for _, c := range l.all {
		w := c.watch.wait
		if w == nil || c.watch.found {
			continue
		}
		if at, ok := l.ownDeadline(w); ok && !yield(w, at) {
			return
		}
	}
}

// firstDeadline returns the context of the wait whose own deadline comes first, if that
// is before the run's.
func (l *Loop) firstDeadline() (first context.Context) {
	soonest := l.deadline
	for w, at := range l.waitsWithDeadlines {
		if soonest.IsZero() || at.Before(soonest) {
			first, soonest = w.Ctx, at
		}
	}
	return first
}
