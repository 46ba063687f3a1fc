package sim

import (
	"time"

	"github.com/parley/parley/topology"
)

// depart is the one place that decides whether a message is lost or repeated. It
// returns how many copies travel on, and the ID that observers know them by.
func depart[M any](s *sender, rules *linkState, p topology.Port, peer int, now time.Duration, round int64, body M) (copies int, id uint64) {
	l, r := s.life, s.life.run
	s.tally.sent++
	if r.observer != nil {
		id = observe(s, l, Sent, peer, 0, round, body)
	}
	if rules.carriage.Sent != nil {
		reportSent(s, rules.carriage, p, body)
	}
	if s.rng == nil && r.Network.Draws() {
		s.rng = l.newRand(s.address)
	}
	copies = 1
	if rules.carriage.Copies != nil {
		copies = decide(s, rules, p, body)
	} else if p != Self && (r.Faults.Drop || r.Faults.Duplicate) {
		copies = r.Network.Copies(&rules.Link, l.Index(), peer, now, s.rng)
	}
	if copies == 1 {
		return 1, id
	}
	if copies == 0 {
		s.tally.dropped++
		r.lost.Add(1)
		if r.observer != nil {
			observe(s, l, Dropped, peer, id, round, body)
		}
	}
	for range copies - 1 {
		s.tally.duplicated++
		if r.observer != nil {
			observe(s, l, Duplicated, peer, id, round, body)
		}
	}
	return copies, id
}

// decide is kept out of line, so that other runs do not carry its frame.
//
//go:noinline
func decide[M any](s *sender, rules *linkState, p topology.Port, body M) int {
	return rules.carriage.Copies(s.life, s.address, p, hashContent(body))
}
