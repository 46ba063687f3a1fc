package sim

import "context"

// A childContext is the context of a goroutine started by Go. It is tame if only
// the engine can end it, which is so unless the caller's own cancellation or
// deadline lies beneath. A wait on a tame one needs no select on the live engine,
// and no polling on the virtual one.
type childContext struct {
	context.Context
	cancel  context.CancelCauseFunc
	machine *machine
	tame    bool
	waits   int32 // goroutines parked on it, if it is tame; guarded by machine.mu
}

// newContext returns the context for a child of n.
func (n *Node) newContext(parent context.Context) *childContext {
	m := n.machine
	c := &childContext{machine: m}
	c.Context, c.cancel = context.WithCancelCause(parent)
	if own, ok := parent.(*childContext); ok {
		c.tame = own == n.own && own.tame // another's may end while the child lives on
	} else {
		done := parent.Done()
		c.tame = done == nil || done == m.done
	}
	return c
}

// tamed returns ctx, if this machine is told of its end.
func (m *machine) tamed(ctx context.Context) *childContext {
	if c, ok := ctx.(*childContext); ok && c.tame && c.machine == m {
		return c
	}
	return nil
}

// end cancels the context. The caller holds machine.mu, and goes on to call stir.
func (c *childContext) end(cause error) {
	c.cancel(cause)
	c.machine.stirred = c.machine.stirred || c.waits > 0
}

// stir wakes the waits whose tame contexts have ended. On the virtual engine that
// is left to the sweep after the turn.
func (m *machine) stir() {
	if m.stirred && m.run.taking() == nil {
		m.wakeEnded()
	}
}

// wakeEnded wakes the waits whose own contexts have ended. It needs machine.mu.
func (m *machine) wakeEnded() (woke bool) {
	m.stirred = false
	for w := range m.parked {
		if w.ctx != nil && w.ctx.Err() != nil {
			m.wake(w)
			woke = true
		}
	}
	return woke
}
