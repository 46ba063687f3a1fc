package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/parley/parley/internal/sim/fault"
)

// A stall gathers who waits for what, in a run that deadlocks or is interrupted. Each
// task reads its own stack when it is woken for that: noting the line at every
// wait would cost more than the wait.
type stall struct {
	keepAlives  atomic.Int64 // those that are held
	interrupted atomic.Int64 // waits that the end of the run has ended
	answered    sync.WaitGroup

	// Guarded by Run.mu.
	asked   int // probes that are not answered yet
	waiters []Waiter
}

// How many waiters an error shows, and how many are looked up when a run is interrupted.
const shownWaiters, keptWaiters = 20, 1024

// KeptAlive reports whether a KeepAlive is held.
func (r *Run) KeptAlive() bool { return r.stall.keepAlives.Load() > 0 }

// Probe asks every parked task where it waits. They must be let run before FailDeadlocked.
func (r *Run) Probe() {
	for l := range r.Lives() {
		for w := range l.Waits() {
			r.mu.Lock()
			r.stall.asked++
			r.mu.Unlock()
			r.stall.answered.Add(1)
			w.probed = true
			w.Wake()
		}
	}
}

// FailDeadlocked ends a run in which nothing can happen any more, once the Probe is answered.
func (r *Run) FailDeadlocked() {
	r.stall.answered.Wait()
	r.mu.Lock()
	waiters, causes := slices.Clone(r.stall.sorted()), r.setbacks()
	r.mu.Unlock()
	const quiet = "every goroutine waits, and nothing is on its way"
	text := "deadlock: " + quiet
	if len(causes) > 0 {
		text = fmt.Sprintf("deadlock after %s: %s", strings.Join(causes, " and "), quiet)
	} else if !r.KeptAlive() {
		text += " (if code outside the run is yet to Send, hold a KeepAlive)"
	}
	r.Fail(NoNode, &reworded{text + ListWaiters(waiters, len(waiters)), r.DeadlockError(waiters)})
}

// A reworded error has a text that says more than its own.
type reworded struct {
	text string
	err  error
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.err }

// setbacks lists the faults that may be why a run is stuck. It needs Run.mu.
func (r *Run) setbacks() (causes []string) {
	if crashed := r.stats.Crashed; len(crashed) > shownWaiters {
		causes = append(causes, fmt.Sprintf("%d nodes crashed", len(crashed)))
	} else if len(crashed) > 0 {
		causes = append(causes, fault.List(crashed)+" crashed")
	}
	for _, f := range r.Planned {
		if f.Kind == fault.Pause && f.Until == fault.Forever && f.From <= r.sched.Now(f.Nodes[0]) {
			causes = append(causes, fault.List(f.Nodes)+" was paused for good")
		}
	}
	count := func(n int64, fate string) {
		if n == 1 {
			causes = append(causes, "1 message was "+fate)
		} else if n > 1 {
			causes = append(causes, fmt.Sprintf("%d messages were %s", n, fate))
		}
	}
	count(r.lost.Load(), "lost")
	count(r.never.Load(), "held back for good")
	return causes
}

// Stalled reports whether the run has been interrupted, by its caller or by FailStalled.
func (r *Run) Stalled() bool {
	if r.ctx.Err() == nil {
		return false
	}
	if f, ok := context.Cause(r.ctx).(*failure); ok { //nolint:errorlint // only the outermost is the run's own
		return f.stalled
	}
	return !r.Stopped()
}

// Report says what the task was waiting for, after a Park that asked or in a run that has Stalled.
//
//go:noinline
func (l *Life) Report(conn, child string) {
	r := l.run
	if r.ctx.Err() != nil && r.stall.interrupted.Add(1) > keptWaiters && l.index >= shownWaiters {
		r.answer(nil) // reading a million stacks would hold up the end for seconds
		return
	}
	where := "a line that a replay will name"
	if r.Audit == nil || !r.Audit.SkipLines || r.ctx.Err() != nil {
		where = Caller()
	}
	r.answer(&Waiter{Node: l.Index(), Conn: conn, Child: child, Where: where})
}

func (r *Run) answer(w *Waiter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w != nil {
		r.stall.waiters = append(r.stall.waiters, *w)
	}
	if r.stall.asked > 0 {
		r.stall.asked--
		r.stall.answered.Done()
	}
}

func (s *stall) sorted() []Waiter {
	slices.SortFunc(s.waiters, func(a, b Waiter) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Job, b.Job), cmp.Compare(a.JobNode, b.JobNode),
			cmp.Compare(a.Conn, b.Conn), cmp.Compare(a.Child, b.Child), cmp.Compare(a.Where, b.Where))
	})
	return s.waiters
}

// addWaiters adds, to the error of a run that was interrupted, who was waiting.
func (s *stall) addWaiters(err error) error {
	if len(s.waiters) == 0 {
		return err
	}
	return &reworded{err.Error() + "\nwhen the run ended:" + ListWaiters(s.sorted(), max(len(s.waiters), int(s.interrupted.Load()))), err}
}

// ListWaiters gives a line to each of the first few of so many waiters.
func ListWaiters(waiters []Waiter, total int) string {
	var b strings.Builder
	waiters = waiters[:min(len(waiters), shownWaiters)]
	for _, w := range waiters {
		who := fmt.Sprint("node ", w.Node)
		if w.Job != "" {
			who = fmt.Sprintf("node %d of job %q, on member %d,", w.JobNode, w.Job, w.Node)
		}
		fmt.Fprintf(&b, "\n\t%s %s", who, waitsFor(w))
	}
	if total > len(waiters) {
		fmt.Fprintf(&b, "\n\tand %d more", total-len(waiters))
	}
	return b.String()
}

func waitsFor(w Waiter) string {
	switch {
	case w.Child != "":
		return fmt.Sprintf("waits for its goroutine %q at %s", w.Child, w.Where)
	case w.Conn != "":
		return fmt.Sprintf("waits on %q at %s", w.Conn, w.Where)
	}
	return "waits at " + w.Where
}
