package sim

import (
	"time"

	"github.com/parley/parley/topology"
)

// A link is one direction of one link of a conversation, made on first use.
type link[M any] struct {
	to      *End[M] // nil if the peer is on another host
	from    int32
	peer    int32
	back    topology.Port  // the link's port at the peer
	last    time.Duration  // when the latest message is due
	letters chan letter[M] // on the live engine
	wire    *wire
}

// byPort holds an end's links. Past denseDegree it is a map, so that memory
// follows the links used and not the square of a complete graph.
type byPort[L comparable] struct {
	firstPort topology.Port
	first     L // the first to be used, which on a ring is often the only one
	rest      *morePorts[L]
}

type morePorts[L comparable] struct {
	dense  []L // by port+1, which puts Self first
	sparse map[topology.Port]L
}

const denseDegree = 512

// get returns the zero L for a port that has no link yet.
func (ls *byPort[L]) get(p topology.Port) L {
	if p == ls.firstPort {
		return ls.first
	}
	return ls.rest.get(p)
}

func (ls *morePorts[L]) get(p topology.Port) (none L) {
	if ls == nil {
		return none
	}
	if i := uint(p + 1); i < uint(len(ls.dense)) {
		return ls.dense[i]
	}
	return ls.sparse[p]
}

func (ls *byPort[L]) put(p topology.Port, l L, m *machine) {
	var none L
	if ls.first == none {
		ls.firstPort, ls.first = p, l
		return
	}
	if ls.rest == nil {
		ls.rest = newPorts[L](m.run.graph.Degree(m.index))
	}
	if ls.rest.sparse != nil {
		ls.rest.sparse[p] = l
	} else {
		ls.rest.dense[p+1] = l
	}
}

func newPorts[L comparable](degree int) *morePorts[L] {
	if degree > denseDegree {
		return &morePorts[L]{sparse: map[topology.Port]L{}}
	}
	return &morePorts[L]{dense: make([]L, degree+1)}
}

// connect makes the link at port p.
func (e *End[M]) connect(p topology.Port) (*link[M], error) {
	m := e.machine
	peer, back, err := e.peer(p)
	if err != nil {
		return nil, err
	}
	l := &link[M]{from: int32(m.index), peer: int32(peer), back: back}
	if there := &m.run.machines[peer]; !there.remote {
		if l.to, err = e.counterpart(there); err != nil {
			return nil, err
		}
	}
	e.links.put(p, l, m)
	return l, nil
}

// counterpart returns the end of this conversation on another machine. If that
// is of another kind, it fails the run.
func (e *End[M]) counterpart(there *machine) (to *End[M], err error) {
	there.mu.Lock()
	scope, found, gone := there.locate(e.scope, &e.segment)
	if gone.closed {
		to = new(End[M])
		to.machine, to.scope, to.segment, to.closing = there, e.scope, e.segment, gone
	} else {
		to, err = settle[M](scope, &e.segment, found)
	}
	there.mu.Unlock()
	if err != nil {
		there.run.fail(e.machine.index, err)
	}
	return to, err
}
