package roster

import (
	"maps"
	"math/rand/v2"
	"time"
)

// A Config describes one life of a member.
type Config struct {
	Index, Size int           // in its list
	Life        uint64        // random
	Durable     bool          // what it saves outlasts this life
	HearsItself bool          // a broker gives it the cards that it sends to its own index
	Lease       time.Duration // of its first election
	Highest     int64         // of all tokens for which earlier lives voted
}

// An Output is what the caller must do after a step, in order, before any other call.
type Output struct {
	Save *State // if not nil, make it durable first
	Send *Card  // if not nil, send it to every index of the list
}

// A Member is one process's part in keeping the roster.
type Member struct {
	config Config
	state  State
	random *rand.Rand
	now    time.Duration

	shortest, longest time.Duration // of the leases in use
	oldVotesEnd       time.Duration // the votes of earlier lives have run out by then
	highest           int64

	cards
	agreement
	seating
	proposeAt time.Duration // when it may begin a ballot of its own
}

// cards is what decides when a member sends its card.
type cards struct {
	unsaved     bool // the state has changed
	news        bool // something else on the card has
	sequence    uint64
	sentAt      time.Duration
	askUntil    time.Duration // it wants cards until then
	answerUntil time.Duration // a peer does

	hurried      int // cards that went early, in the window that ends at hurriedUntil
	hurriedUntil time.Duration
}

// New returns a member with the state that it last saved. Its first step is due at once.
func New(c Config, stored State, now time.Duration) *Member {
	m := &Member{config: c, state: stored, now: now, shortest: c.Lease, longest: c.Lease, highest: c.Highest}
	m.random = rand.New(rand.NewPCG(c.Life, 0))
	m.routes = map[ID]int{}
	m.oldVotesEnd = now + stored.Lease
	m.inheritedUntil = now + stored.Inherited
	m.beginQuiet()
	m.sentAt = now - m.interval()
	if stored.ID == 0 {
		m.takeNewID()
	}
	return m
}

// Use tells the member of a further election, before that gives any vote.
func (m *Member) Use(now, lease time.Duration) Output {
	m.shortest = min(m.shortest, lease)
	m.longest = max(m.longest, lease)
	return m.Tick(now)
}

// Lease returns the shortest lease in use, which is the L of the rules.
func (m *Member) Lease() time.Duration { return m.shortest }

// interval is the time between two cards, and window is for how long one counts.
func (m *Member) interval() time.Duration { return m.shortest / 10 }
func (m *Member) window() time.Duration   { return m.shortest / 2 }

// Receive handles a card, which its sender addressed to the given index of its own list.
// The member keeps the card.
func (m *Member) Receive(now time.Duration, addressed int, c *Card) Output {
	m.advance(now)
	if c.Life == m.config.Life {
		m.connectedUntil = now + m.window()
	}
	if m.isFresh(c) {
		m.hear(addressed, c)
		m.consider(c)
	}
	return m.Tick(now)
}

// consider does what a peer's state calls for.
func (m *Member) consider(c *Card) {
	own := m.state.Roster
	switch {
	case !own.exists():
		m.considerJoining(c)
	case c.Roster.Cluster == own.Cluster && c.Roster.Version > own.Version:
		m.adopt(c.Roster)
	case c.Roster.Name == own.Name && m.state.isSeated():
		m.considerBallot(c)
	}
}

// Tick does what has fallen due. Call it at the time that [Member.Wake] gives.
func (m *Member) Tick(now time.Duration) Output {
	m.advance(now)
	m.updateLeases()
	m.updateView()
	if m.state.Roster.exists() {
		m.change()
	} else {
		m.found()
	}
	m.watchForRivals()

	var out Output
	if m.unsaved {
		saved := m.state
		out.Save = &saved
	}
	if m.unsaved || m.isTalking() && now >= m.nextCard() {
		out.Send = m.card()
	}
	m.unsaved = false
	return out
}

// Wake returns the time of the next Tick, unless another step comes first.
func (m *Member) Wake() time.Duration {
	switch {
	case !m.isTalking():
		return m.now + m.window()
	case m.wanted != nil && m.now < m.agreedAt:
		return min(m.nextCard(), m.agreedAt)
	default:
		return m.nextCard()
	}
}

// updateLeases keeps on disk the leases that may still run, and no others.
func (m *Member) updateLeases() {
	s := &m.state
	if s.Inherited > 0 && m.now >= m.inheritedUntil {
		s.Inherited = 0
		m.unsaved = true
	}
	if s.Lease < m.longest || s.Lease > m.longest && m.now >= m.oldVotesEnd {
		s.Lease = m.longest
		m.unsaved = true
	}
}

// matchesList reports whether the roster is the list, as far as a member can tell alone.
func (m *Member) matchesList() bool {
	seats := m.state.Roster.Seats
	return len(seats) == m.config.Size && seats[m.config.Index] == m.state.ID
}

func (m *Member) wantsCards() bool {
	return !m.begun || m.state.hasAccepted() || !m.matchesList() || m.now < m.askUntil
}

// isTalking is false in an idle cluster.
func (m *Member) isTalking() bool { return m.wantsCards() || m.now < m.answerUntil }

// maxHurried is how many cards may go early in one window. On a machine that is short of
// time, peers come and go, and that news would take more of its time.
const maxHurried = 4

// nextCard sends news early, but not at once: in a large cluster, each member that
// appears would otherwise make all send to all.
func (m *Member) nextCard() time.Duration {
	if m.news && m.hurried < maxHurried {
		return m.sentAt + m.interval()/10
	}
	return m.sentAt + m.interval()
}

func (m *Member) card() *Card {
	if m.now >= m.hurriedUntil {
		m.hurried, m.hurriedUntil = 0, m.now+m.window()
	}
	if m.now < m.sentAt+m.interval() {
		m.hurried++
	}
	m.sequence++
	m.sentAt = m.now
	m.news = false
	c := &Card{
		State: m.state, Life: m.config.Life, Sequence: m.sequence, Interval: m.interval(), Highest: m.highest,
		View: m.view, WantsCards: m.wantsCards(), HearsRival: m.now < m.rivalUntil,
	}
	for _, p := range m.peers {
		c.Echoes = append(c.Echoes, Echo{p.Life, p.addressed})
	}
	return c
}

// adopt is rules 6 and 7.
func (m *Member) adopt(next Roster) {
	old := m.state
	floor := max(old.Floor, m.highest)
	inherited := max(old.Inherited, old.Lease)
	for _, p := range m.peers {
		if p.Roster.Cluster == next.Cluster || p.Roster.Cluster == old.Roster.Cluster {
			floor = max(floor, p.Floor, p.Highest)
			inherited = max(inherited, p.Inherited, p.Lease)
		}
	}
	m.state = State{ID: old.ID, Roster: next, Floor: floor, Inherited: inherited, Lease: old.Lease}
	m.unsaved = true
	m.inheritedUntil = m.now + inherited
	m.askUntil = m.now + m.window()

	isNext := next.Version == old.Roster.Version+1
	sameSize := len(next.Seats) == len(old.Roster.Seats)
	sameSeat := next.seatOf(old.ID) == old.Roster.seatOf(old.ID)
	if !isNext || !sameSize || !sameSeat {
		m.beginQuiet()
	}
	maps.DeleteFunc(m.routes, func(id ID, _ int) bool { return !next.has(id) })
	for _, p := range m.peers {
		m.noteRoute(p)
	}
}

func (m *Member) takeNewID() {
	m.state.ID = ID(m.random.Uint64() | 1)
	m.unsaved = true
}
