package lease

import (
	"time"

	"github.com/parley/parley/internal/roster"
)

// Follow moves the member to its seat in a roster. Where there is a roster, call it
// before each step, with a time that was read after the seat. Members are then numbered
// by their seats, and each message has an Origin.
func (m *Member) Follow(s roster.Seat, now time.Duration) {
	m.now, m.closed = now, !s.Open
	if s.Roster == m.roster && s.Epoch == m.epoch {
		return
	}
	m.record.Token = max(m.record.Token, s.Floor)
	m.highest = max(m.highest, s.Floor)
	// A seat may have another holder, and must not count for both.
	clear(m.answers)
	if s.Epoch != m.epoch {
		m.startOver(s)
	}
	m.roster, m.epoch = s.Roster, s.Epoch
}

// startOver is like a restart, except that the work of a term may still be running.
func (m *Member) startOver(s roster.Seat) {
	switch m.role {
	case leading:
		m.lapse()
	case asking, claiming:
		m.role = following
	}
	m.leaderUntil = 0
	m.quiet = true
	m.quietUntil = max(m.quietUntil, m.boundUntil, m.now+s.Quiet)
	if s.Self == roster.Nowhere {
		return
	}
	m.Self, m.Size = s.Self, s.Size
	m.released, m.answers = make([]Term, s.Size), make([]answer, s.Size)
	m.line = newLine(m.Name, s.Size)
}

// Roster names the roster that the member last followed.
func (m *Member) Roster() roster.Name { return m.roster }

// Votes reports whether, at the last step, the member was past its quiet period and had
// an open seat.
func (m *Member) Votes() bool { return !m.closed && !m.quiet }
