package sim

import (
	"context"
	"sync/atomic"
	"time"
)

// This file has what a protocol needs to run beside a user's process, and yet leave no
// wake-ups or ticks of its own among the events.

// A Signal wakes a task of one life. However often it is raised, it ends one wait.
type Signal struct {
	life    *Life
	name    string
	raised  atomic.Bool
	waiters WaitQueue
}

// NewSignal returns a Signal of t's life. A list of waiters calls it by the name, and
// leaves it out if that is empty.
func (t *Task) NewSignal(name string) *Signal { return &Signal{life: t.life, name: name} }

// Raise ends the current wait, or else the next. The node's lock must not be held.
func (s *Signal) Raise() {
	if s.raised.Swap(true) {
		return
	}
	s.life.mu.Lock()
	defer s.life.mu.Unlock()
	s.waiters.WakeAll()
}

// Wait returns nil once the signal is raised, even if ctx has ended too.
func (s *Signal) Wait(ctx context.Context) error {
	CheckContext(ctx)
	l := s.life
	l.mu.Lock()
	defer l.mu.Unlock()
	for !s.raised.Swap(false) {
		if err := l.Interrupted(ctx); err != nil {
			return err
		}
		switch asked := l.Park(ctx, &s.waiters); {
		case asked && s.name != "":
			l.Report(s.name, "")
		case asked:
			l.run.answer(nil)
		}
	}
	return nil
}

// After calls f, with no lock held, when d has passed on the node's clock, unless the
// life is over by then. f must not wait.
func (t *Task) After(d time.Duration, f func()) {
	l, s := t.life, t.life.run.sched
	s.Post(l.After(s.Now(l.Index()), d), &Action{On: l, Do: f, Needless: l.Over})
}

// Visit lets a live goroutine that is no task wait on a Signal, until it calls leave. The
// scheduler would otherwise count out a goroutine that it had never counted in.
func (t *Task) Visit() (leave func()) { return t.life.run.sched.KeepAlive(t.Index()) }

// TakesTurns reports whether tasks run one at a time, so that none may wait outside netsim.
func (t *Task) TakesTurns() bool { return t.life.mu != &t.life.node().own }
