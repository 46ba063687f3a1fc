package join

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/parley/parley/netsim"
)

// SetAlarm asks for one call of [Protocol.Alarm] at a time on the node's clock, in
// place of any asked for before. Setting the same time again costs nothing.
func (m *Member[F]) SetAlarm(at time.Duration) {
	if at != m.alarm {
		m.alarm = at
		m.disarm()
	}
}

func (m *Member[F]) disarm() {
	if m.rearm != nil {
		m.rearm()
		m.rearm = nil
	}
}

// read is the child's loop. It ends when the conversation closes, or ctx or the run ends.
func (m *Member[F]) read(ctx context.Context, n *netsim.Node, p Protocol[F]) {
	defer m.locked(m.disarm)
	for until := ctx; ; {
		if p.Alarm != nil {
			m.locked(func() { until = m.arm(ctx, n, until) })
		}
		msg, err := m.conn.Recv(until)
		switch {
		case err == nil:
			m.handle(p, msg)
		case errors.Is(err, netsim.ErrClosed):
			return
		case ctx.Err() == nil && until.Err() != nil:
			m.locked(func() { m.ring(p) })
		default:
			tell := !runHasEnded(n)
			m.locked(func() {
				if !m.finished {
					m.fail(err, &abort{n.Index(), err}, tell)
				}
			})
			return
		}
	}
}

func (m *Member[F]) locked(f func()) {
	m.Lock()
	defer m.Unlock()
	f()
}

// arm returns a context that ends at the alarm, or when SetAlarm moves it.
func (m *Member[F]) arm(ctx context.Context, n *netsim.Node, current context.Context) context.Context {
	switch {
	case m.rearm != nil:
	case m.alarm == Never:
		current, m.rearm = context.WithCancel(ctx)
	default:
		current, m.rearm = n.WithTimeout(ctx, m.alarm-n.Now())
	}
	return current
}

// ring follows the end of a context from arm.
func (m *Member[F]) ring(p Protocol[F]) {
	if m.rearm == nil { // the alarm has moved
		return
	}
	m.SetAlarm(Never)
	m.disarm()
	if m.err == nil && !m.finished {
		p.Alarm()
	}
}

func (m *Member[F]) handle(p Protocol[F], msg netsim.Message[envelope[F]]) {
	m.Lock()
	defer m.Unlock()
	switch notice := msg.Body.Abort; {
	case m.err != nil || m.finished:
	case notice != nil:
		m.fail(fmt.Errorf("%s: node %d gave up: %w", m.name, notice.node, notice.err), notice, true)
	default:
		p.Handle(netsim.Message[F]{From: msg.From, Port: msg.Port, Body: msg.Body.Frame})
	}
}
