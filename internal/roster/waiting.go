package roster

import (
	"fmt"
	"slices"
)

// Waiting says what keeps the roster from being the list, and what an operator can do
// about it. It returns "" if nothing does.
func (m *Member) Waiting() string {
	exists := m.state.Roster.exists()
	silent := indexesOf(m.view, 0)
	foreign := m.peersThat(func(p peer) bool { return exists && m.isForeign(p) })
	differing := m.peersThat(func(p peer) bool { return m.isInView(p) && !slices.Equal(p.View, m.view) })
	switch {
	case m.now < m.oldReleaseUntil:
		return "a member runs a release of Parley that has no rosters: restart every member with this one"
	case m.isUnplugged():
		return "this member's packets to its own index do not come back: check that it reaches the broker, and may send to itself"
	case foreign != nil:
		return fmt.Sprintf("members %v belong to another cluster: correct the list, or stop them and empty their state folders", foreign)
	case m.hasTwin():
		return "another process has this member's index: stop one of the two"
	case m.now < m.rivalUntil:
		return "the leader of another cluster sends to this member: stop that cluster, or correct its list"
	case m.lacksQuorum():
		return "the list keeps no majority of the last voters: bring them back, or stop them for good and then restart each member without its folder node-N/roster"
	case m.matchesList() && !m.state.hasAccepted() && m.now >= m.askUntil:
		return ""
	case silent != nil && (!m.matchesList() || m.now < m.answerUntil):
		return fmt.Sprintf("members %v do not answer, and a first start or a new list needs them: start them, with the same list and credentials", silent)
	case differing != nil:
		return fmt.Sprintf("members %v have another list, or cannot reach everyone on it: give all the same list", differing)
	case !m.matchesList() || m.state.hasAccepted():
		return "the members have not agreed on this list yet: a majority of any earlier voters must be running it"
	default:
		return ""
	}
}

// peersThat returns the indexes at which a peer answers for which ok holds.
func (m *Member) peersThat(ok func(peer) bool) []int {
	found := make([]bool, m.config.Size)
	for _, p := range m.peers {
		if p.index != Nowhere && ok(p) {
			found[p.index] = true
		}
	}
	return indexesOf(found, true)
}

// hasTwin reports whether this member, or a peer, takes another process for this one.
func (m *Member) hasTwin() bool {
	prefersAnother := func(p peer) bool {
		return p.addressed < len(p.View) && p.View[p.addressed] != 0 && p.View[p.addressed] != m.state.ID
	}
	return m.view[m.config.Index] != m.state.ID || m.peersThat(prefersAnother) != nil
}

// lacksQuorum reports whether all on the list answer, and too few of them have a seat in
// the latest roster that any of them knows.
func (m *Member) lacksQuorum() bool {
	latest := m.state.Roster
	for _, p := range m.peers {
		if m.isInView(p) && p.Roster.Version > latest.Version {
			latest = p.Roster
		}
	}
	listed := func(id ID) bool { return slices.Contains(m.view, id) }
	return latest.exists() && m.isComplete() && !latest.isQuorum(listed)
}
