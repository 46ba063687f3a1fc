package roster

import "time"

// This file is what the elections see of the roster: rules 5, 7 and 8.

// A Seat is a member's place in its roster, at one moment.
type Seat struct {
	Roster     Name
	Self, Size int  // Self is Nowhere if the roster has no seat for the member
	Open       bool // it may vote, once it is past its quiet time

	Epoch int           // changes whenever it must be quiet again
	Quiet time.Duration // for how much longer, at least
	Floor int64         // it must refuse tokens that are not higher
}

// An Origin goes with each message of an election.
type Origin struct {
	Roster Name
	Seat   int           // the sender's
	Lease  time.Duration // the sender's
}

// seating is whether a member may vote, and where it reaches the other voters.
type seating struct {
	epoch          int
	quietUntil     time.Duration
	inheritedUntil time.Duration
	routes         map[ID]int // for each voter, the index at which it last answered

	begun           bool          // it is past rule 8
	beginAt         time.Duration // when it will be, if no rival is heard
	blockedUntil    time.Duration
	rivalUntil      time.Duration // it hears another cluster's leader
	oldReleaseUntil time.Duration // it hears a release that has no rosters
}

func (m *Member) beginQuiet() {
	m.epoch++
	m.quietUntil = m.inheritedUntil
	m.begun = false
	m.beginAt = max(m.quietUntil, m.now+m.shortest)
}

// Seat returns the member's place.
func (m *Member) Seat(now time.Duration) Seat {
	r := m.state.Roster
	return Seat{
		Roster: r.Name, Self: r.seatOf(m.state.ID), Size: len(r.Seats), Open: m.isOpen(),
		Epoch: m.epoch, Quiet: max(m.quietUntil-now, 0), Floor: m.state.Floor,
	}
}

func (m *Member) isOpen() bool {
	return m.state.isSeated() && !m.state.hasAccepted() && (m.begun || m.now >= m.blockedUntil)
}

// Route returns the index to which to send an election's message for a seat, which is the
// member's own index only for its own seat. Every card from now on covers the token. It
// returns Nowhere if the message must be dropped.
func (m *Member) Route(from Origin, token int64, seat int) int {
	if from.Roster != m.state.Roster.Name || !m.isOpen() {
		return Nowhere
	}
	m.highest = max(m.highest, token)
	return m.guessIndex(seat) // whoever gets the message answers for its own seat
}

// Index returns the index of a seat's holder, or Nowhere if the list does not have it.
func (m *Member) Index(r Name, seat int) int {
	if r != m.state.Roster.Name {
		return Nowhere
	}
	holder := m.state.Roster.Seats[seat]
	_, hasAnswered := m.routes[holder]
	if holder == m.state.ID || hasAnswered || m.matchesList() && m.view[seat] == 0 {
		return m.guessIndex(seat)
	}
	return Nowhere
}

// guessIndex takes a holder that has never answered to be at the index of its seat.
func (m *Member) guessIndex(seat int) int {
	holder := m.state.Roster.Seats[seat]
	if holder == m.state.ID {
		return m.config.Index
	}
	index, hasAnswered := m.routes[holder]
	if !hasAnswered {
		index = seat
	}
	if index >= m.config.Size || index == m.config.Index {
		return Nowhere
	}
	return index
}

func (m *Member) noteRoute(p peer) {
	if p.index != Nowhere && m.state.Roster.has(p.ID) {
		m.routes[p.ID] = p.index
	}
}

// Stray handles an election's message from another roster. One of the two members may
// have missed a change, so they exchange cards.
func (m *Member) Stray(now time.Duration, from Origin, leads bool) Output {
	m.askUntil = now + m.window()
	if leads && from.Roster.Cluster != m.state.Roster.Cluster {
		m.rivalUntil = max(m.rivalUntil, now+from.Lease)
	}
	return m.Tick(now)
}

// OldRelease handles an election's message from a release that has no rosters. No view
// is agreed while those come.
func (m *Member) OldRelease(now time.Duration) Output {
	m.oldReleaseUntil = now + max(m.longest, m.state.Lease)/2 // its leader renews twice as often
	return m.Tick(now)
}

// watchForRivals is rule 8.
func (m *Member) watchForRivals() {
	if m.begun || !m.state.Roster.exists() {
		return
	}
	against := make([]bool, m.config.Size)
	against[m.config.Index] = m.now < m.rivalUntil
	until := m.now + m.window()
	for _, p := range m.peers {
		if p.index == Nowhere {
			continue
		}
		if m.isForeign(p) {
			until = max(until, p.until+max(p.Inherited, p.Lease))
		}
		against[p.index] = against[p.index] || m.isForeign(p) || p.HearsRival
	}
	if 2*len(indexesOf(against, true)) >= m.config.Size {
		m.blockedUntil = max(m.blockedUntil, until)
	}
	m.begun = m.now >= max(m.beginAt, m.blockedUntil)
}

// indexesOf lists the places at which s has value.
func indexesOf[T comparable](s []T, value T) (indexes []int) {
	for i, v := range s {
		if v == value {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
