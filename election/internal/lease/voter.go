package lease

import "time"

// A voter is what a member has promised, and what it has heard.
type voter struct {
	record     Record
	quiet      bool
	quietUntil time.Duration
	bound      Term
	boundUntil time.Duration
	released   []Term // by member, the last that it released

	// Safety rests on none of these.
	highest     int64 // of all tokens heard of
	leader      Term
	leaderUntil time.Duration
}

// free reports whether the voter has promised nothing that still holds: rules 1 and 2.
func (m *Member) free() bool { return !m.quiet && m.now >= m.boundUntil }

func (m *Member) boundTo(t Term) bool { return m.bound == t && m.now < m.boundUntil }

// endQuiet saves the lease by which the voter will be bound from now on, for rule 2.
// Any sooner, a shorter one would hide promises that still hold. With the first claim
// would be too late, since a renewal may come first.
func (m *Member) endQuiet() {
	m.quiet = false
	if m.record.Lease != m.Lease {
		m.record.Lease = m.Lease
		m.out.Save = &m.record
	}
	// The others have slowed down. A member that completes a majority would otherwise
	// be the first to ask, and lead under every name.
	if held := m.unanswered; m.now < held.until {
		m.answerAsk(held.from, held.Message)
	}
}

// onAsk is the voter's half of rule 3.
func (m *Member) onAsk(from int, ask Message) {
	m.noteAsk(from, ask)
	if ask.After != (Term{}) {
		m.forget(ask.After) // its release may have been lost
	}
	m.answerAsk(from, ask)
}

func (m *Member) answerAsk(from int, ask Message) {
	if m.free() {
		m.send(from, Message{Kind: Free, Term: ask.Term, Sent: ask.Sent, Highest: m.highest})
	}
}

// onClaim is the voter's half of rule 4.
func (m *Member) onClaim(from int, claim Message) {
	if claim.After != (Term{}) {
		m.forget(claim.After) // a successor's claim can overtake the release that named it
	}
	if m.isOver(claim.Term) {
		return
	}
	m.highest = max(m.highest, claim.Term.Token)
	if m.role == claiming && claim.Term != m.term && claim.Term.Token >= m.term.Token {
		m.release()
	}
	switch {
	case m.boundTo(claim.Term):
		m.grant(from, claim) // the first grant may have been lost
	case m.free() && claim.Term.Token > m.record.Token:
		m.record.Token = claim.Term.Token
		m.out.Save = &m.record
		m.grant(from, claim)
	}
}

// onRenew is the voter's half of rule 6. A majority has saved the token already. To
// check it would let a higher claim that failed cost the leader this voter for good.
func (m *Member) onRenew(from int, renew Message) {
	if m.isOver(renew.Term) {
		return
	}
	m.highest = max(m.highest, renew.Term.Token)
	if m.now >= m.leaderUntil || renew.Term.Token >= m.leader.Token || m.boundTo(renew.Term) {
		m.leader, m.leaderUntil, m.oldLeader = renew.Term, m.now+m.Lease, renew.Term.Node
	}
	if m.role == claiming {
		m.release()
	}
	if m.free() || m.boundTo(renew.Term) {
		m.grant(from, renew)
	}
}

// grant is rule 1.
func (m *Member) grant(to int, request Message) {
	m.bound, m.boundUntil, m.oldLeader = request.Term, m.now+m.Lease, request.Term.Node
	if m.role == asking {
		m.role = following
	}
	stands := m.Stands && m.role == following
	m.send(to, Message{Kind: Grant, Term: request.Term, Sent: request.Sent, Lease: m.Lease, Stands: stands, Load: m.load})
}

// onRelease is the voter's half of rule 7.
func (m *Member) onRelease(release Message) {
	if m.isOver(release.Term) {
		return
	}
	m.forget(release.Term)
	m.noteEnd(release.Lasted)
	if release.Successor == m.Self {
		m.succeed(release.Term)
	}
}

// forget frees the voter from a term that is over, and from no other: a release may
// arrive after its sender has won again.
func (m *Member) forget(t Term) {
	if !m.isOver(t) {
		m.released[t.Node] = t
	}
	m.highest = max(m.highest, t.Token)
	if m.bound == t {
		m.boundUntil = min(m.boundUntil, m.now)
	}
	if m.leader == t {
		m.leaderUntil = min(m.leaderUntil, m.now)
	}
}

// isOver reports whether t has been released. In one life a member's tokens grow, so
// its last release stands for all before it.
func (m *Member) isOver(t Term) bool {
	last := m.released[t.Node]
	return t.Life == last.Life && t.Token <= last.Token
}
