package choice

import (
	"context"
	"runtime"
	"time"

	"github.com/parley/parley/internal/sim"
)

// Checkpoint implements [sim.Scheduler].
func (s *scheduler) Checkpoint(l *sim.Life, at sim.Point) error {
	if at == sim.AtClock {
		s.readClock(l.Index())
		return nil
	}
	if at == sim.BeforeEffect && !s.plan.CrashBefore || at == sim.AfterSend && !s.nodes[l.Index()].crashable {
		return nil
	}
	if err := s.Loop.Checkpoint(l, at); err != nil {
		return err
	}
	s.Lock()
	// A task that is here after its crash is in a deferred call, or has had its error from a wait.
	wasUp := !l.Crashed() || at == sim.AtStart
	if s.choosing() {
		s.reach(l, at)
	}
	halt := s.plan.Halt && wasUp && l.Crashed() && at != sim.AtWait && at != sim.AtPoll
	s.Unlock()
	if halt {
		runtime.Goexit()
	}
	return nil
}

func (s *scheduler) reach(l *sim.Life, at sim.Point) {
	switch n := &s.nodes[l.Index()]; {
	case at == sim.EnterShared:
		s.step.Shared = true
	case at == sim.LeftRound:
		s.step.Global = true // the round might have ended first
	case s.InShared() || l.Err() != nil:
	case at == sim.AtPoll && n.outbox.Len() > 0:
		s.poller = s.Current() // it must find what its node has sent to Self
		s.Yield()
	case at == sim.AtAct || at == sim.AtWait || at == sim.AtPoll:
		s.Yield() // the Chooser may put other steps before what the task does next
	case n.mortal && at == sim.BeforeEffect:
		n.attempts++
		if s.chooser.Fault(Fault{Kind: CrashBefore, Node: l.Index(), Seq: n.attempts}) {
			s.crash(l)
		}
	case n.mortal && (at == sim.AfterSend || at == sim.AfterShared || at == sim.AfterStore):
		n.effects++
		if s.chooser.Fault(Fault{Kind: Crash, Node: l.Index(), Seq: n.effects}) {
			s.crash(l)
		}
	}
}

// crash ends a life, and asks whether another is to follow.
func (s *scheduler) crash(l *sim.Life) {
	crashed := false
	s.Unlocked(func() { crashed = l.Crash() })
	if !crashed {
		return
	}
	n := &s.nodes[l.Index()]
	n.crashes++
	if s.plan.Restarts && s.chooser.Fault(Fault{Kind: Return, Node: l.Index(), Seq: n.crashes}) {
		s.Run.ExpectRestart()
		n.boots = true
		s.offerBoot(l.Index())
	}
}

// offerBoot lets a node come back, if it is to. What it sent to Self arrived at once
// in truth, so that must first be discarded, and cannot reach the next life.
func (s *scheduler) offerBoot(node int) {
	if n := &s.nodes[node]; n.boots && n.outbox.Len() == 0 {
		n.boots = false
		s.pending = append(s.pending, pendingStep{Choice: choiceAt(Boot, node, uint64(n.crashes)), cause: s.Step()})
	}
}

// Pick implements [sim.Scheduler].
func (s *scheduler) Pick(l *sim.Life, what sim.Pick, count, _ int) int {
	s.Lock()
	defer s.Unlock()
	n := &s.nodes[l.Index()]
	switch {
	case count < 2 || !s.choosing():
		return 0
	case what == sim.PickPrefix:
		return s.chooser.Pick(Fault{Prefix, l.Index(), n.crashes, count})
	}
	n.picks++
	return s.chooser.Pick(Fault{Number, l.Index(), n.picks, count})
}

// Sleep implements [sim.Scheduler].
func (s *scheduler) Sleep(ctx context.Context, l *sim.Life, d time.Duration) error {
	if d <= 0 {
		return s.Flush(ctx, l, 0)
	}
	return s.Loop.Sleep(ctx, l, d)
}

// Flush implements [sim.Scheduler]. Other steps may come first, a crash among them.
// A disk may take any time, so a timer set before it may be due before one set after it.
func (s *scheduler) Flush(ctx context.Context, l *sim.Life, d time.Duration) error {
	_ = s.Checkpoint(l, sim.AtWait)
	if d > 0 {
		s.Lock()
		s.age(l.Index())
		s.Unlock()
	}
	return l.Interrupted(ctx)
}
