package roster

import (
	"cmp"
	"slices"
	"time"
)

// This file is rule 2.

// An agreement is whom a member hears, and what they all want the roster to be.
type agreement struct {
	peers    []peer
	view     []ID // by index; zero where nobody answers
	wanted   []ID // the view with its silent seats filled, or nil while any in it disagree
	agreedAt time.Duration

	connectedUntil time.Duration // its own cards come back
}

// A peer is the latest card of a process that was heard lately.
type peer struct {
	*Card
	until     time.Duration
	addressed int // its index for this member
	index     int // this member's index for it; Nowhere until it echoes a card
}

// isFresh reports whether c is another member's, and its latest.
func (m *Member) isFresh(c *Card) bool {
	if c.ID == m.state.ID || c.Life == m.config.Life {
		return false
	}
	return !slices.ContainsFunc(m.peers, func(p peer) bool { return p.Life == c.Life && p.Sequence >= c.Sequence })
}

// hear keeps a card, in place of its sender's last.
func (m *Member) hear(addressed int, c *Card) {
	// A peer with a longer lease sends less often.
	heard := peer{Card: c, until: m.now + max(m.window(), 5*c.Interval), addressed: addressed, index: Nowhere}
	for _, echo := range c.Echoes {
		if echo.Life == m.config.Life && 0 <= echo.Index && echo.Index < m.config.Size {
			heard.index = echo.Index
		}
	}
	if !slices.ContainsFunc(m.peers, func(p peer) bool { return p.Life == c.Life }) {
		m.news = true
	}
	m.peers = slices.DeleteFunc(m.peers, func(p peer) bool { return p.ID == c.ID || p.Life == c.Life })
	m.peers = append(m.peers, heard)
	m.noteRoute(heard)

	if c.WantsCards {
		m.answerUntil = max(m.answerUntil, heard.until)
	}
	// The holder of the seat at that index may not hear this process. If it slept on,
	// it would seem to be gone.
	if heard.index != Nowhere && !m.state.Roster.has(c.ID) {
		m.askUntil = m.now + m.window()
	}
}

// advance sets the clock. A pause does not count towards an agreement, since the cards that
// speak against it may be waiting unread.
func (m *Member) advance(now time.Duration) {
	if now > m.now+m.window() {
		m.wanted = nil
	}
	m.now = now
}

func (m *Member) updateView() {
	m.peers = slices.DeleteFunc(m.peers, func(p peer) bool { return m.now >= p.until })
	view := m.whoAnswers()
	if !slices.Equal(view, m.view) {
		m.view = view
		m.news = true
	}
	wanted := m.wantedSeats()
	if !slices.Equal(wanted, m.wanted) {
		m.wanted = wanted
		m.agreedAt = m.now + m.window()
	}
}

// isAgreed reports whether all in the view have reported it for long enough.
func (m *Member) isAgreed() bool { return m.wanted != nil && m.now >= m.agreedAt }

// isComplete reports whether someone answers at every index.
func (m *Member) isComplete() bool { return !slices.Contains(m.view, 0) }

func (m *Member) whoAnswers() []ID {
	best := make([]*State, m.config.Size)
	best[m.config.Index] = &m.state
	for _, p := range m.peers {
		if p.index != Nowhere && (best[p.index] == nil || p.outranks(best[p.index])) {
			best[p.index] = &p.State
		}
	}
	view := make([]ID, len(best))
	for i, s := range best {
		if s != nil {
			view[i] = s.ID
		}
	}
	return view
}

// outranks decides between two processes at one index, alike on every member.
func (s *State) outranks(other *State) bool {
	return cmp.Or(cmp.Compare(s.seatedVersion(), other.seatedVersion()), cmp.Compare(other.ID, s.ID)) > 0
}

func (s *State) seatedVersion() int {
	if s.isSeated() {
		return s.Roster.Version
	}
	return 0
}

// wantedSeats returns the roster that the view calls for, or nil if it calls for none.
func (m *Member) wantedSeats() []ID {
	if m.view[m.config.Index] != m.state.ID || m.now < m.oldReleaseUntil || m.isUnplugged() {
		return nil
	}
	for _, p := range m.peers {
		if m.isInView(p) && (!slices.Equal(p.View, m.view) || m.isForeign(p)) {
			return nil
		}
	}
	if m.isComplete() {
		return m.view
	}
	seats := m.state.Roster.Seats
	if len(seats) != len(m.view) {
		return nil
	}
	wanted := slices.Clone(m.view)
	for i, id := range m.view {
		if id != 0 {
			continue
		}
		if slices.Contains(m.view, seats[i]) { // the holder has moved to another index
			return nil
		}
		wanted[i] = seats[i]
	}
	return wanted
}

// isUnplugged reports whether a member that is alone on its list, and has no roster, cannot
// reach its broker. It needs nobody's answer, and would found a cluster beside its twin's.
func (m *Member) isUnplugged() bool {
	return m.config.HearsItself && m.config.Size == 1 && !m.state.Roster.exists() && m.now >= m.connectedUntil
}

func (m *Member) isInView(p peer) bool { return p.index != Nowhere && m.view[p.index] == p.ID }

// isForeign reports whether p has the roster of a cluster that is not this member's.
func (m *Member) isForeign(p peer) bool {
	return p.Roster.exists() && p.Roster.Cluster != m.state.Roster.Cluster
}
