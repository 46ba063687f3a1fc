// Package suspend notices that the machine has been suspended. Go's monotonic clock
// stands still meanwhile, so a lease would seem to last longer than it does.
package suspend

import (
	"sync"
	"time"
)

// Total returns for how long the machine has been suspended since the first call. It
// never decreases, and does not grow by itself in a bubble of testing/synctest.
//
// Linux has a clock that runs on. Elsewhere, any jump of the wall clock counts.
func Total() time.Duration { return machine.total(readLead) }

var machine meter

// A lead is how far a clock that runs on during a suspension is ahead of one that does
// not. Two clocks cannot be read at once, so it lies between two bounds.
type lead struct{ least, most time.Duration }

// A meter adds up the jumps of a lead.
type meter struct {
	mu      sync.Mutex
	started bool
	last    lead
	sum     time.Duration
}

func (m *meter) total(read func() lead) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := read()
	if m.started && now.least > m.last.most {
		m.sum += now.most - m.last.least
	}
	m.started, m.last = true, now
	return m.sum
}
