package sim

import (
	"context"
	"fmt"
	"slices"

	"github.com/parley/parley/internal/sim/fault"
)

// postFaults hands the scheduler the faults and limits that have a fixed time.
func (r *Run) postFaults() {
	for _, c := range r.Crashes {
		first := &r.nodes[c.Node].first
		first.MakeCrashable()
		r.sched.Post(c.At, &Action{
			On:       first,
			Do:       func() { r.setDown(c.Node, true); r.Life(c.Node).Crash() },
			Needless: func() bool { return !r.Restartable && first.Over() },
		})
	}
	for _, c := range r.Restarts {
		if c.At == fault.Forever {
			continue
		}
		r.Hold()
		r.sched.Post(c.At, &Action{On: &r.nodes[c.Node].first, Do: func() {
			r.setDown(c.Node, false)
			r.Life(c.Node).Crash()
			r.ComeBack(c.Node)
		}})
	}
	for _, f := range r.Planned {
		if f.Kind == fault.Cut && r.observer != nil && len(f.Nodes) > 0 {
			r.sched.Post(f.From, &Action{On: &r.nodes[0].first, Passive: true, Do: func() { r.Announce(f) }})
		}
	}
	if r.MaxTime != nil {
		r.sched.Post(*r.MaxTime, &Action{On: &r.nodes[0].first, Passive: true, Last: true, Do: func() {
			r.FailStalled(limit(fmt.Sprint("out of time: MaxTime is ", *r.MaxTime)))
		}})
	}
	for _, c := range r.Crashes {
		if c.At == 0 {
			r.nodes[c.Node].first.Crash()
		}
	}
}

func (r *Run) setDown(node int, down bool) {
	n := &r.nodes[node]
	n.first.mu.Lock()
	defer n.first.mu.Unlock()
	n.down = down
}

// MakeCrashable gives a life that has not started a context of its own, for Crash to cancel.
func (l *Life) MakeCrashable() {
	if l.kill == nil {
		l.ctx, l.kill = context.WithCancelCause(l.ctx)
	}
}

// Crash ends a crashable life, and reports whether it was still going.
func (l *Life) Crash() bool {
	r := l.run
	l.mu.Lock()
	if l.ctx.Err() != nil || l.root.finished {
		l.mu.Unlock()
		return false
	}
	l.crashed.Store(true)
	l.kill(ErrCrashed)
	l.interrupt()
	// Live, the tasks may finish at once. The crash must still be reported before
	// the run ends or the node comes back, so it counts as a child of the first task.
	l.root.children++
	l.mu.Unlock()
	defer l.root.childDone()

	r.mu.Lock()
	if at, found := slices.BinarySearch(r.stats.Crashed, l.Index()); !found {
		r.stats.Crashed = slices.Insert(r.stats.Crashed, at, l.Index())
	}
	r.mu.Unlock()
	l.Note(Crashed, nil)
	l.root.shut()
	return true
}

// Hold keeps the run from finishing until a call of ComeBack, or its end.
func (r *Run) Hold() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holds++
	r.alive.Add(1)
}

// release gives up a hold, and reports whether there was one.
func (r *Run) release() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holds == 0 {
		return false
	}
	r.holds--
	r.leave()
	return true
}

// ComeBack gives up a hold, and begins a new life of a node whose last one is
// over, as soon as the tasks of that have finished.
func (r *Run) ComeBack(node int) {
	r.mu.Lock()
	held := r.holds > 0
	if held {
		r.holds-- // its count in alive is now ours, so the run cannot finish under us
	}
	r.mu.Unlock()
	if !held {
		return
	}
	defer r.leave()
	n := &r.nodes[node]
	n.first.mu.Lock()
	last := n.life
	n.reboot = last.Crashed() || last.root.finished
	now := n.claimBoot()
	n.first.mu.Unlock()
	if now {
		last.succeed()
	}
}

// claimBoot reports whether the caller is the one to call succeed. It needs the node's lock.
func (n *node) claimBoot() bool {
	if !n.reboot || !n.life.root.finished {
		return false
	}
	claimed := !n.booting
	n.reboot, n.booting = false, true
	return claimed
}

// succeed begins the life after l, whose tasks have finished.
func (l *Life) succeed() {
	r, n := l.run, l.node()
	l.settleDisk()
	if l.kill != nil {
		l.kill(nil) // or the run's context would keep every life's
	}
	next := new(Life)
	next.init(r, l.Index(), l.number+1)
	l.mu.Lock()
	wanted := !n.down && r.ctx.Err() == nil // a Crash may have come since the Restart
	n.booting = false
	if wanted {
		n.life = next
	}
	l.mu.Unlock()
	if wanted {
		next.Note(Restarted, nil)
		next.start()
	}
}
