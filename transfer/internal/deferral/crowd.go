package deferral

// This file is a short cut for dispatch, where nearly all nodes are busy.
//
// If every node sends to every other, a freed port would offer its parked links
// one by one, only to have each parked at its other end, to come back in the
// same way. So when few ports on the other side are open, it looks up its links
// to those, and leaves the rest parked: it lingers. A port that opens later
// looks up its links to the ports that linger.

// few bounds both kinds of look-up.
const few = 64

// A side is the senders or the receivers.
type side[K comparable] struct {
	streams   int        // of each of its ports
	open      portSet[K] // with a free stream, and a link that has work
	lingering portSet[K] // open, and not offering their parked links
	other     *side[K]
}

// A portSet's members each keep their index in it, plus one; 0 is no member.
type portSet[K comparable] []listed[K]

type listed[K comparable] struct {
	port  *port[K]
	index *int
}

func (s *portSet[K]) keep(p *port[K], index *int, in bool) {
	switch {
	case in && *index == 0:
		*s = append(*s, listed[K]{p, index})
		*index = len(*s)
	case !in && *index != 0:
		last := (*s)[len(*s)-1]
		(*s)[*index-1], *last.index = last, *index
		*s, *index = (*s)[:len(*s)-1], 0
	}
}

// A crowding is a port's part in the short cut.
type crowding[K comparable] struct {
	side            *side[K]
	working         map[*port[K]]*link[K] // its links that have work, by their other end
	openAt, lingers int                   // for the sets of its side
}

func newPort[K comparable](s *side[K]) port[K] {
	return port[K]{crowding: crowding[K]{side: s, working: map[*port[K]]*link[K]{}}}
}

// setWorking records that l's queue has got its first item, or lost its last.
func (l *link[K]) setWorking(working bool) {
	if from, to := l.from, &l.to.port; working {
		from.working[to], to.working[from] = l, l
	} else {
		delete(from.working, to)
		delete(to.working, from)
	}
}

func (c *Core[K]) noteOpen(l *link[K]) {
	for _, p := range l.ends() {
		p.side.open.keep(p, &p.openAt, p.busy < p.side.streams && len(p.working) > 0)
	}
}

// lookAcross puts forward the best of p's links that parking would overlook, and
// reports whether p lingers.
func (c *Core[K]) lookAcross(p *port[K]) bool {
	own, other := p.side, p.side.other
	first := p.parked.first()
	lingers := p.openAt != 0 && first != nil &&
		len(other.open) <= min(few, len(p.working)) && (p.lingers != 0 || len(own.lingering) < few) &&
		(!c.preempt || first.order.major != demanded) // such a link needs no open port
	own.lingering.keep(p, &p.lingers, lingers)
	if p.openAt == 0 {
		return false
	}
	peers := other.lingering
	if lingers {
		peers = other.open
	}
	var best *link[K]
	for _, peer := range peers {
		if l := p.working[peer.port]; l != nil && (best == nil || l.place.order.less(best.place.order)) && c.admits(l) {
			best = l
		}
	}
	if best != nil {
		best.moveTo(&c.runnable)
	}
	return lingers
}
