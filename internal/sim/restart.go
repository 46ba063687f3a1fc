package sim

import (
	"context"
	"slices"
)

// This file is the one path of a restart, whoever asks for it: Crash ends a life,
// ExpectRestart keeps the run going meanwhile, and Restart begins the next.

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

// ExpectRestart holds the run open until a call of Restart, or its end.
func (r *Run) ExpectRestart() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holds++
	r.alive.Add(1)
}

// takeHold reports whether a restart was expected. If so, its count in alive passes
// to the caller, who must call leave.
func (r *Run) takeHold() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holds == 0 {
		return false
	}
	r.holds--
	return true
}

// Restart gives up a hold, and begins a new life of a node whose last one is
// over, as soon as the tasks of that have finished.
func (r *Run) Restart(node int) {
	if !r.takeHold() {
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
