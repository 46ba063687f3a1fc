package roster

import (
	"slices"
	"time"
)

// This file has the two ways in which a roster is chosen: rules 3 and 4.

// considerJoining handles a card for a member that has no roster.
func (m *Member) considerJoining(c *Card) {
	named := c.Roster.has(m.state.ID)
	switch {
	case named && (c.Roster.Version > 1 || c.Roster.Name == m.state.Proposal.Name):
		m.adopt(c.Roster)
	case named:
		// It has since agreed to another founding, which may be chosen too. As a new
		// member it belongs to neither, and can be given a seat.
		m.takeNewID()
	case !c.Roster.exists() && c.Accepted.above(m.state.Accepted) && m.wanted != nil && slices.Equal(c.Proposal.Seats, m.wanted):
		m.accept(c.Accepted, c.Proposal)
	}
}

// found is the proposer and the learner of rule 3.
func (m *Member) found() {
	if m.isAgreed() && m.config.Index == 0 {
		m.proposeFounding()
	}
	if m.state.hasAccepted() && m.allHaveSaved(m.state.Proposal) {
		m.adopt(m.state.Proposal)
	}
}

// proposeFounding proposes the wanted seats, unless its proposal of them is the highest.
func (m *Member) proposeFounding() {
	own := m.state.Accepted
	highest := own
	for _, p := range m.peers {
		if m.isInView(p) && p.Accepted.above(highest) {
			highest = p.Accepted
		}
	}
	if highest == own && own.Proposer == m.state.ID && slices.Equal(m.state.Proposal.Seats, m.wanted) {
		return
	}
	first := Name{Cluster: m.random.Uint64() | 1, Version: 1}
	m.accept(Ballot{highest.Round + 1, m.state.ID}, Roster{first, m.wanted})
}

func (m *Member) allHaveSaved(proposal Roster) bool {
	for _, id := range proposal.Seats {
		if s := m.stateOf(id); s == nil || s.Proposal.Name != proposal.Name {
			return false
		}
	}
	return true
}

// considerBallot is the acceptor of rule 4.
func (m *Member) considerBallot(c *Card) {
	if c.Promised.above(m.state.Promised) {
		m.promise(c.Promised)
		m.proposeAt = m.now + m.patience()
	}
	if c.Accepted == m.state.Promised && c.Accepted.above(m.state.Accepted) {
		m.accept(c.Accepted, c.Proposal)
	}
}

// change is the proposer and the learner of rule 4, and rule 9.
func (m *Member) change() {
	s := &m.state
	outdated := m.isAgreed() && !slices.Equal(m.wanted, s.Roster.Seats)
	if outdated && !m.config.Durable && m.isComplete() && !m.hearsQuorum() {
		m.adopt(Roster{})
		m.takeNewID()
		m.wanted = nil
		return
	}
	// A member that has accepted cannot vote, so it sees the choice through.
	if !s.isSeated() || !outdated && !s.hasAccepted() {
		m.proposeAt = m.now + m.patience() - m.interval()
		return
	}
	if s.Promised.Proposer != s.ID && m.now >= m.proposeAt && m.hearsQuorum() {
		m.promise(Ballot{s.Promised.Round + 1, s.ID})
	}
	promised := func(voter *State) bool { return voter.Promised == s.Promised }
	if s.Promised.Proposer == s.ID && s.Accepted != s.Promised && m.quorum(promised) {
		m.accept(s.Promised, m.safeProposal())
	}
	accepted := func(voter *State) bool { return voter.Accepted == s.Accepted }
	if s.hasAccepted() && m.quorum(accepted) {
		m.adopt(s.Proposal)
	}
}

// safeProposal returns what was accepted under the highest ballot, since that may have
// been chosen. If there is none, it returns the wanted seats.
func (m *Member) safeProposal() Roster {
	own := m.state.Roster
	proposal := Roster{Name{own.Cluster, own.Version + 1}, m.wanted}
	var highest Ballot
	for _, id := range own.Seats {
		if s := m.stateOf(id); s != nil && s.Accepted.above(highest) {
			highest, proposal = s.Accepted, s.Proposal
		}
	}
	return proposal
}

// patience is how long a member leaves to another's ballot. It differs by seat, so that
// proposers seldom compete.
func (m *Member) patience() time.Duration {
	return m.interval() * time.Duration(1+min(m.state.Roster.seatOf(m.state.ID), 4))
}

func (m *Member) promise(b Ballot) {
	m.state.Promised = b
	m.unsaved = true
}

// accept also closes the member's seat, by rule 5.
func (m *Member) accept(b Ballot, proposal Roster) {
	m.promise(b)
	m.state.Accepted = b
	m.state.Proposal = proposal
}

// stateOf returns the state of a member that is heard, and has the same roster, or nil.
func (m *Member) stateOf(id ID) *State {
	if id == m.state.ID {
		return &m.state
	}
	for _, p := range m.peers {
		if p.ID == id && p.Roster.Name == m.state.Roster.Name {
			return &p.State
		}
	}
	return nil
}

// quorum reports whether a quorum of the voters is heard, and in a state for which ok holds.
func (m *Member) quorum(ok func(*State) bool) bool {
	return m.state.Roster.isQuorum(func(id ID) bool {
		s := m.stateOf(id)
		return s != nil && ok(s)
	})
}

func (m *Member) hearsQuorum() bool { return m.quorum(func(*State) bool { return true }) }
