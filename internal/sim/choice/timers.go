package choice

import (
	"slices"
	"time"

	"github.com/parley/parley/internal/sim/fault"
	"github.com/parley/parley/internal/sim/virtual"
)

// A pendingTimer is a timer that has not fired.
type pendingTimer struct {
	Choice
	timer *virtual.Timer
	cause int32
	epoch int
	seq   uint64
}

// Arm implements [virtual.Driver].
func (s *scheduler) Arm(t *virtual.Timer) {
	node := t.Life().Index()
	n := &s.nodes[node]
	n.timers++
	p := pendingTimer{Choice: choiceAt(Fire, node, n.timers), timer: t, cause: s.Step(), epoch: n.epoch, seq: n.timers}
	p.Due = fault.Later(s.Now(node), t.Length)
	at, _ := slices.BinarySearchFunc(s.timers, p.Due, func(other pendingTimer, due time.Duration) int {
		if other.Due <= due {
			return -1
		}
		return 1
	})
	s.timers = slices.Insert(s.timers, at, p)
}

// precedes reports whether a is due before b however long messages take. The
// node's clock tells that only of timers set with no wait of unknown length between them.
func (a *pendingTimer) precedes(b *pendingTimer) bool {
	if a.Node != b.Node {
		return false
	}
	if a.epoch == b.epoch {
		return a.Due < b.Due
	}
	return a.seq < b.seq && a.timer.Length < b.timer.Length
}

// ageWoken notes that an unknown time has passed on each node at which this step, of
// the node by, has ended a wait by cancelling its context.
func (s *scheduler) ageWoken(by int) {
	for _, p := range s.pending {
		if p.Kind == Resume && p.cause == s.Step() && p.Node != by {
			s.age(p.Node)
		}
	}
}

func (s *scheduler) listTimers() {
	s.timers = slices.DeleteFunc(s.timers, func(p pendingTimer) bool { return p.timer.Gone().Closed })
	for i := range s.timers {
		b := &s.timers[i]
		if s.nodes[b.Node].outbox.Len() > 0 {
			continue
		}
		// Whatever precedes a timer is also before it in the list.
		if !slices.ContainsFunc(s.timers[:i], func(a pendingTimer) bool { return a.precedes(b) }) {
			s.offer = append(s.offer, b.Choice)
		}
	}
}

func (s *scheduler) fire(choice Choice) {
	p := s.timers[slices.IndexFunc(s.timers, func(p pendingTimer) bool { return p.ID == choice.ID })]
	s.because(p.cause)
	n := &s.nodes[p.Node]
	n.clock.Store(int64(max(s.Now(p.Node), p.Due)))
	if p.epoch != n.epoch {
		n.epoch++
	}
	p.timer.Happen(0)
	if p.timer.Life().Alone() { // otherwise another task might see the context end first
		s.giveIfAlone()
	}
}
