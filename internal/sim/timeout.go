package sim

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// timeoutKey marks a context from WithTimeout on the live engine, whose deadline
// may hide behind an earlier one of the whole run.
type timeoutKey struct{}

// WithTimeout is context.WithTimeout on the run's clock.
func (n *Node) WithTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	m := n.machine
	t := m.run.taking()
	if t == nil {
		return m.withLiveTimeout(parent, d)
	}
	to := &timeout{trigger: trigger{Context: parent, never: t.never}}
	var cancel context.CancelFunc
	to.Context, cancel = context.WithCancel(&to.trigger)
	if to.poll(); d <= 0 {
		to.trigger.pull(context.DeadlineExceeded)
		return to, cancel
	}
	m.mu.Lock()
	m.timeouts = append(m.timeouts, to)
	m.mu.Unlock()
	t.arm(&timer{machine: m, length: d, timeout: to})
	return to, cancel
}

func (m *machine) withLiveTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	parent = context.WithValue(parent, timeoutKey{}, m.run)
	if m.run.observer == nil {
		return context.WithTimeout(parent, d)
	}
	due := time.Now().Add(d)
	ctx, cancel := context.WithDeadline(parent, due)
	var once sync.Once
	report := func() {
		if at, _ := ctx.Deadline(); at.Equal(due) && ctx.Err() == context.DeadlineExceeded {
			once.Do(func() { m.fired(d) })
		}
	}
	stop := context.AfterFunc(ctx, report)
	return ctx, func() {
		stop()
		cancel()
		report()
	}
}

// A timeout is a context that ends on the virtual clock. It is a standard
// context under a trigger, so that it and all that derive from it end at once,
// and with DeadlineExceeded. The end of its real parent is found by polling.
type timeout struct {
	context.Context
	trigger trigger
}

func (t *timeout) poll() {
	if err := t.trigger.Context.Err(); err != nil {
		t.trigger.pull(err)
	}
}

func (t *timeout) Done() <-chan struct{} {
	t.poll()
	return t.Context.Done()
}

func (t *timeout) Err() error {
	t.poll()
	return t.Context.Err()
}

// pollTimeouts passes on the ends of parents, and drops the timeouts that are
// over. It needs machine.mu.
func (m *machine) pollTimeouts() {
	if len(m.timeouts) == 0 {
		return
	}
	pending := m.timeouts[:0]
	for _, t := range m.timeouts {
		if t.Err() == nil {
			pending = append(pending, t)
		}
	}
	clear(m.timeouts[len(pending):])
	m.timeouts = pending
}

// A trigger is the parent of exactly one standard context, which it cancels on
// demand through the AfterFunc method that package context looks for.
type trigger struct {
	context.Context
	never  <-chan struct{}
	cancel func()
	err    atomic.Pointer[error]
}

func (t *trigger) Done() <-chan struct{} { return t.never }

func (t *trigger) Err() error {
	if err := t.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (t *trigger) AfterFunc(f func()) (stop func() bool) {
	t.cancel = f
	return func() bool { return true }
}

func (t *trigger) pull(err error) {
	if t.err.Load() == nil && t.err.CompareAndSwap(nil, &err) {
		t.cancel()
	}
}
