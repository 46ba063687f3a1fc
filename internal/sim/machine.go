package sim

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A machine is one node of the graph: what all of its goroutines share.
type machine struct {
	run     *run
	index   int
	done    <-chan struct{} // ctx.Done()
	crashed atomic.Bool
	remote  bool // it runs on another host

	mu       sync.Mutex // guards what follows, and the Nodes and mailboxes of this machine
	waits    *wait      // the parked goroutines
	spare    *wait
	wild     int32      // virtual waits whose contexts are looked at after each step
	stirred  bool       // a tame context has ended under a wait
	timeouts []*timeout // virtual ones, whose parents are looked at after each step
	wait     wait       // the first spare
	root     Node

	ctx  context.Context // the run's, unless the node may crash
	kill context.CancelCauseFunc
}

func (m *machine) init(r *run, index int) {
	m.run, m.index = r, index
	m.ctx, m.done = r.ctx, r.ctx.Done()
	m.root.machine, m.spare = m, &m.wait
}

// makeMortal gives the node a context of its own, which a crash cancels.
func (m *machine) makeMortal() {
	if m.kill == nil {
		m.ctx, m.kill = context.WithCancelCause(m.ctx)
		m.done = m.ctx.Done()
	}
}

// now reads this node's clock.
func (m *machine) now() time.Duration {
	switch r := m.run; {
	case r.turns == nil:
		return time.Since(r.began)
	case r.chosen != nil:
		return r.chosen.nodes[m.index].clock
	default:
		return time.Duration(r.turns.now.Load())
	}
}

// beyondCrashing reports whether the node has returned or been cancelled.
func (m *machine) beyondCrashing() bool { return m.ctx.Err() != nil || m.root.hasFinished() }

// crash stops a mortal node that is still running.
func (m *machine) crash() {
	r := m.run
	if m.beyondCrashing() {
		return
	}
	m.crashed.Store(true)
	m.kill(ErrCrashed)
	r.mu.Lock()
	r.stats.Crashed = append(r.stats.Crashed, m.index)
	r.mu.Unlock()
	m.note(Event{Kind: Crashed})
	m.interrupt()
	m.root.shut()
}

// interrupt cancels the node's goroutines, whatever contexts they were started
// with, and wakes them. The node's own context has ended.
func (m *machine) interrupt() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.root.cancelDescendants(context.Cause(m.ctx))
	m.pollTimeouts()
	for m.waits != nil {
		m.wake(m.waits)
	}
}

// interrupted returns the error with which a wait on ctx must end, if any. The
// end of the run, or a crash, ends a wait whatever its context.
func (m *machine) interrupted(ctx context.Context) error {
	if len(m.timeouts) > 0 {
		m.pollTimeouts()
	}
	if err := ctx.Err(); err != nil || !m.run.over.Load() && !m.crashed.Load() {
		return err
	}
	return m.ctx.Err()
}
