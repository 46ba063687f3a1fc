package choice

import (
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/fault"
)

// This file has what a run draws in place of offering it, since there would be too much
// to choose from: the order of the starts, and the lengths of waits. Stored schedules
// depend on these draws.

func (s *scheduler) shuffleStarts() {
	for i := len(s.starts) - 1; i > 0 && s.plan.Starts != 0; i-- {
		j := sim.Mix(s.plan.Starts, uint64(i)) % uint64(i+1)
		s.starts[i], s.starts[j] = s.starts[j], s.starts[i]
	}
}

// age notes that an unknown time has passed on a node. In a run with long waits its clock
// shows that, but stays short of its next timer, which would otherwise have fired first.
func (s *scheduler) age(node int) {
	n := &s.nodes[node]
	n.epoch++
	if !n.waited.Load() {
		n.waited.Store(true)
	}
	if s.plan.Waits == 0 {
		return
	}
	now := s.Now(node)
	then := fault.Later(now, waitLength(sim.Mix(sim.Mix(s.plan.Waits, uint64(node)), uint64(n.epoch))))
	for _, t := range s.timers {
		if t.Node == node && !t.timer.Gone().Closed {
			then = min(then, t.Due-1)
		}
	}
	n.clock.Store(int64(max(now, then)))
}

// waitLength turns a hash into no time, in one case of three, or else into a power of two
// of microseconds, up to some two months.
func waitLength(hash uint64) time.Duration {
	const longest = 42
	if power := hash % 64; power <= longest {
		return time.Microsecond << power
	}
	return 0
}

// readClock notes a call of Now or Wall.
func (s *scheduler) readClock(node int) {
	if s.nodes[node].waited.Load() {
		s.timed.Store(true)
	}
}
