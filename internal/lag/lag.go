// Package lag keeps stale packets out of a connection's buffers.
//
// What a transport has written can no longer be overtaken or replaced. If a sender
// outruns the other end, as retries do during an outage, the buffers fill, and every
// packet arrives too late from then on. A limit in bytes cannot prevent that, since a
// buffer that a fast link needs holds minutes of a slow one. So the limit is on time:
// the sender puts a probe among its packets, and waits while the answer is overdue.
package lag

import (
	"context"
	"os"
	"sync"
	"time"
)

const (
	tolerance = 50 * time.Millisecond // beyond the fastest round trip, before a probe is overdue
	interval  = tolerance / 2         // at least, from one probe to the next
)

// A Meter follows the probes of one connection. It is safe for concurrent use, and the
// zero value is ready.
type Meter struct {
	mu      sync.Mutex
	pending *probe // nil if the last has been answered
	asked   time.Time
	fastest time.Duration // 0 before the first answer
}

type probe struct {
	answered chan struct{}
	err      error
}

// Ask reports whether the caller must send a probe now, and see that Answer is called for it.
func (m *Meter) Ask() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pending != nil || time.Since(m.asked) < interval {
		return false
	}
	m.pending, m.asked = &probe{answered: make(chan struct{})}, time.Now()
	return true
}

// Answer ends the pending probe, if any. An error says why no answer will come.
func (m *Meter) Answer(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pending == nil {
		return
	}
	if took := time.Since(m.asked); err == nil && (m.fastest == 0 || took < m.fastest) {
		m.fastest = took
	}
	m.pending.err = err
	close(m.pending.answered)
	m.pending = nil
}

// Wait returns at once unless a probe is overdue. Then it returns what Answer is given,
// the error of ctx, or [os.ErrDeadlineExceeded] after limit.
func (m *Meter) Wait(ctx context.Context, limit time.Duration) error {
	m.mu.Lock()
	p := m.pending
	overdue := p != nil && time.Since(m.asked) > m.fastest+tolerance
	m.mu.Unlock()
	if !overdue {
		return nil
	}
	select {
	case <-p.answered:
		return p.err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(limit):
		return os.ErrDeadlineExceeded
	}
}
