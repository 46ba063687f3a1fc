package live

import (
	"context"
	"sync"
	"time"

	"github.com/parley/parley/internal/sim"
)

// Sleep implements [sim.Scheduler]. It needs no parking: a sleeper counts as
// active, so it is no deadlock.
func (s *Scheduler) Sleep(ctx context.Context, l *sim.Life, d time.Duration) error {
	began := ctx.Err() == nil && l.Err() == nil
	wake := time.NewTimer(d)
	defer wake.Stop()
	select {
	case <-wake.C:
	case <-ctx.Done():
	case <-l.Done():
	}
	if began && l.Stalled() {
		l.Report("", "")
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := l.Err(); err != nil {
		return err
	}
	if d > 0 {
		l.Note(sim.Fired, d)
	}
	return nil
}

// Flush implements [sim.Scheduler]. A real disk takes its own time.
func (*Scheduler) Flush(ctx context.Context, l *sim.Life, _ time.Duration) error {
	return l.Interrupted(ctx)
}

// timeoutKey marks a context from WithTimeout, whose deadline may hide behind an
// earlier one of the whole run.
type timeoutKey struct{}

// WithTimeout implements [sim.Scheduler].
func (s *Scheduler) WithTimeout(parent context.Context, l *sim.Life, d time.Duration) (context.Context, context.CancelFunc) {
	due := time.Now().Add(d)
	ctx, cancel := context.WithDeadline(context.WithValue(parent, timeoutKey{}, s), due)
	if !s.run.Observed() || d <= 0 {
		return ctx, cancel
	}
	var once sync.Once
	report := func() {
		if at, _ := ctx.Deadline(); at.Equal(due) && ctx.Err() == context.DeadlineExceeded {
			once.Do(func() { l.Note(sim.Fired, d) })
		}
	}
	stop := context.AfterFunc(ctx, report)
	return ctx, func() {
		stop()
		cancel()
		report()
	}
}

// endsInTime reports whether a wait on an external context will end by itself.
func (s *Scheduler) endsInTime(w *sim.Wait) bool {
	if _, own := w.Deadline(); own {
		return true
	}
	_, some := w.External.Deadline()
	return some && w.External.Value(timeoutKey{}) == s
}
