package sim

import (
	"context"
	"sync/atomic"
	"time"
)

// A timer is a Sleep or a WithTimeout on the virtual clock.
type timer struct {
	machine *machine
	length  time.Duration
	over    atomic.Bool // it has fired, or is cancelled
	sleeper gate
	timeout *timeout
}

func (t *turns) arm(tm *timer) {
	switch {
	case t.ended:
	case t.run.chosen != nil:
		t.run.chosen.arm(tm)
	default:
		t.timeline.post(flight{to: tm}, later(tm.machine.now(), tm.length), true)
	}
}

func (tm *timer) land(int32) {
	m := tm.machine
	tm.over.Store(true)
	m.fired(tm.length)
	if tm.timeout != nil {
		tm.timeout.trigger.pull(context.DeadlineExceeded)
		m.wakeCancelled()
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.wakeAll(&tm.sleeper)
}

func (tm *timer) gone() closing {
	return closing{closed: tm.over.Load() || tm.machine.root.closing.closed || tm.timeout != nil && tm.timeout.Err() != nil}
}

func (m *machine) fired(length time.Duration) {
	if m.run.observer != nil && length > 0 {
		m.note(Event{Kind: Fired, Body: length})
	}
}

// Sleep waits for d on the run's clock.
func (n *Node) Sleep(ctx context.Context, d time.Duration) error {
	m := n.machine
	t := m.run.taking()
	if t == nil {
		return m.sleepLive(ctx, d)
	}
	tm := &timer{machine: m, length: max(d, 0)}
	defer tm.over.Store(true)
	if d <= 0 && m.run.chosen != nil {
		m.offerTurn()
		tm.over.Store(true)
	} else {
		t.arm(tm)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for {
		if err := m.interrupted(ctx); err != nil || tm.over.Load() {
			return err
		}
		if m.park(ctx, &tm.sleeper, forever) {
			m.report("", "")
		}
	}
}

// sleepLive needs no parking: a sleeper counts as active, so it is no deadlock.
func (m *machine) sleepLive(ctx context.Context, d time.Duration) error {
	wake := time.NewTimer(d)
	defer wake.Stop()
	select {
	case <-wake.C:
	case <-ctx.Done():
	case <-m.done:
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := m.ctx.Err(); err != nil {
		return err
	}
	m.fired(d)
	return nil
}
