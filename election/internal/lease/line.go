package lease

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"time"
)

// A line says when each member may stand. Safety does not rest on it.
type line struct {
	ring       []int // the members, in the order in which they follow each other
	oldLeader  int
	yieldUntil time.Duration // it hears a member ask that is earlier in the ring
	unanswered heldAsk       // of the earliest such member, while this one is quiet

	briefTerms int // how many terms in a row have ended at once
	restUntil  time.Duration
}

// A heldAsk waits for the end of a quiet period.
type heldAsk struct {
	Message
	from  int
	until time.Duration // an answer is of use until then
}

// newLine shuffles the members by the election's name. So different names have different
// leaders, and those of a member that fails are spread over the rest.
func newLine(name string, size int) line {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	random := rand.NewPCG(hash.Sum64(), 0)
	ring := make([]int, 0, size)
	for member := range size {
		ring = slices.Insert(ring, int(random.Uint64()%uint64(member+1)), member)
	}
	return line{ring: ring, oldLeader: ring[size-1]}
}

// behind returns the member that is so many places behind another.
func (l *line) behind(member, places int) int {
	return l.ring[(slices.Index(l.ring, member)+places)%len(l.ring)]
}

// turn returns for how long the member leaves a vacancy to those ahead of it. At any
// size, one of every majority has its turn within a third of a lease.
func (m *Member) turn() time.Duration {
	ahead := (slices.Index(m.ring, m.Self) - slices.Index(m.ring, m.oldLeader) - 1 + m.Size) % m.Size
	step := min(m.Lease/20, 2*m.Lease/time.Duration(3*m.Size))
	return time.Duration(ahead) * step
}

// successor returns the heir that is to have this term, or Nobody.
//
// A process that stops resigns all its terms at once, on the same news of the heirs' loads.
// So it deals them out like cards, each to the heir that then has the fewest, and its own
// falling load says which card this term is.
func (m *Member) successor() int {
	heirs := m.heirs()
	if len(heirs) == 0 {
		return Nobody
	}
	loads := make([]int, len(heirs))
	for i, heir := range heirs {
		loads[i] = m.answers[heir].load
	}
	lightest := func() int { return slices.Index(loads, slices.Min(loads)) }
	for range m.load {
		loads[lightest()]++
	}
	return heirs[lightest()]
}

// heirs returns, in line, the voters that want to lead and answered the latest request.
func (m *Member) heirs() (heirs []int) {
	var latest time.Duration
	for i := 1; i < m.Size; i++ {
		node := m.behind(m.Self, i)
		a := m.answers[node]
		if !a.stands || a.sent < latest {
			continue
		}
		if a.sent > latest {
			heirs, latest = nil, a.sent
		}
		heirs = append(heirs, node)
	}
	return heirs
}

// noteAsk is called for each member that asks.
func (m *Member) noteAsk(from int, ask Message) {
	if !m.isEarlier(from, m.Self) {
		return
	}
	m.yieldUntil = m.now + m.Lease
	if m.quiet && (m.now >= m.unanswered.until || !m.isEarlier(m.unanswered.from, from)) {
		m.unanswered = heldAsk{ask, from, m.now + m.Lease/2}
	}
}

func (l *line) isEarlier(member, other int) bool {
	return slices.Index(l.ring, member) < slices.Index(l.ring, other)
}

// freeBriefTerms is how many terms in a row may end at once before members rest.
const freeBriefTerms = 3

// noteEnd slows down work that returns at once, since each term costs every voter a sync.
// The rest doubles from L/16 to L, and ends with the first term that lasts.
func (m *Member) noteEnd(lasted time.Duration) {
	switch {
	case lasted == 0: // a claim that failed, or a term that lapsed
	case lasted >= m.Lease/100:
		m.briefTerms, m.restUntil = 0, 0
	case m.briefTerms < freeBriefTerms:
		m.briefTerms++
	default:
		doublings := min(m.briefTerms-freeBriefTerms, 4)
		m.restUntil = m.now + m.Lease/16<<doublings
		m.briefTerms++
	}
}
