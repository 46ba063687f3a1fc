package job

import (
	"slices"
	"time"
)

// A status is what a member says of its nodes, when the caller polls it.
type status struct {
	idle           bool   // each has returned, or waits for nothing but another node
	steps          uint64 // rises whenever one of them runs
	sent, received uint64 // messages to and from other members
}

// A survey finds a deadlock, by Mattern's method of four counters. The caller polls
// all members in waves. If two waves in a row find every member idle and unchanged,
// and as many messages received as sent, then between the two nothing ran and nothing
// was on its way. A survey knows no goroutine or clock.
type survey struct {
	due     time.Duration // of the next wave
	awaited int           // answers to this one
	wave    []status      // by rank
	last    []status      // the wave before, if it found all quiet
}

// begin starts a wave, if one is due and the last is complete.
func (s *survey) begin(members int, now time.Duration) bool {
	if s.awaited > 0 || now < s.due {
		return false
	}
	s.awaited, s.wave = members, make([]status, members)
	return true
}

// hear takes an answer, and reports whether it proves a deadlock. A wave that finds
// activity puts off the next until later.
func (s *survey) hear(rank int, answer status, later time.Duration) (deadlock bool) {
	if s.awaited == 0 {
		return false
	}
	s.wave[rank] = answer
	s.awaited--
	if s.awaited > 0 {
		return false
	}
	if !quiet(s.wave) {
		s.last, s.due = nil, later
		return false
	}
	deadlock = slices.Equal(s.wave, s.last)
	s.last = s.wave
	return deadlock
}

func quiet(wave []status) bool {
	var sent, received uint64
	for _, s := range wave {
		if !s.idle {
			return false
		}
		sent += s.sent
		received += s.received
	}
	return sent == received
}
