package sim

import (
	"fmt"
	"time"

	"github.com/parley/parley/topology"
)

// A link is one direction of one link of a conversation, made on first use.
type link[M any] struct {
	to       *End[M] // nil if the peer is on another host
	from     int32
	peer     int32
	back     topology.Port // the link's port at the peer
	last     time.Duration // when the latest message is due
	pipe     chan letter[M]
	overflow *ring[letter[M]] // behind a full pipe; guarded by the peer's machine.mu
	wire     *wire
}

// links holds an end's links by port. Past denseDegree it is a map, so that
// memory follows the links used and not the square of a complete graph.
type links[M any] struct {
	dense  []*link[M] // by port+1, which puts Self first
	sparse map[topology.Port]*link[M]
}

const denseDegree = 512

func (ls *links[M]) get(p topology.Port) *link[M] {
	if i := uint(p + 1); i < uint(len(ls.dense)) {
		return ls.dense[i]
	}
	return ls.sparse[p]
}

func (ls *links[M]) put(p topology.Port, l *link[M], degree int) {
	if degree > denseDegree {
		if ls.sparse == nil {
			ls.sparse = map[topology.Port]*link[M]{}
		}
		ls.sparse[p] = l
		return
	}
	if ls.dense == nil {
		ls.dense = make([]*link[M], degree+1)
	}
	ls.dense[p+1] = l
}

// SendTo sends to a neighbour, or to this node.
func (e *End[M]) SendTo(node int, body M) error {
	m := e.machine
	if node == m.index {
		return e.Send(Self, body)
	}
	if g := m.run.graph; node >= 0 && node < g.Len() {
		if p, ok := topology.PortTo(g, m.index, node); ok {
			return e.Send(p, body)
		}
	}
	return fmt.Errorf("node %d is not a neighbour of node %d", node, m.index)
}

// Send sends on a port. It never blocks.
func (e *End[M]) Send(p topology.Port, body M) error {
	m := e.machine
	if t := m.run.taking(); t != nil {
		return t.send(m, func() error { return e.send(p, body) })
	}
	return e.send(p, body)
}

func (e *End[M]) send(p topology.Port, body M) (err error) {
	m, r := e.machine, e.machine.run
	e.sendMu.Lock()
	defer e.sendMu.Unlock()
	if m.crashed.Load() {
		return nil
	}
	if e.closing.closed {
		return ErrClosed
	}
	l := e.links.get(p)
	if l == nil {
		if l, err = e.connect(p); err != nil {
			return err
		}
	}
	if err := r.admit(m.index); err != nil {
		return err
	}
	copies, id := depart(&e.station, p, int(l.peer), body)
	for range copies {
		sent := letter[M]{body: body, id: id}
		if r.timed {
			sent.due = e.dueTime(p, int(l.peer), &l.last)
		}
		if l.to == nil {
			if err := e.forward(l, sent); err != nil {
				return err
			}
			continue
		}
		if !l.to.accept(l, sent) {
			discard(&e.station, l.to.machine, m.index, id, body)
		}
	}
	return nil
}

// connect makes the link at port p.
func (e *End[M]) connect(p topology.Port) (*link[M], error) {
	m, r := e.machine, e.machine.run
	peer, back, err := e.peer(p)
	if err != nil {
		return nil, err
	}
	l := &link[M]{from: int32(m.index), peer: int32(peer), back: back}
	if there := &r.machines[peer]; !there.remote {
		if l.to, err = e.counterpart(there); err != nil {
			r.fail(m.index, err)
			return nil, err
		}
	}
	e.links.put(p, l, r.graph.Degree(m.index))
	return l, nil
}

// counterpart returns the end of this conversation on another machine.
func (e *End[M]) counterpart(there *machine) (*End[M], error) {
	there.mu.Lock()
	defer there.mu.Unlock()
	scope, found, gone := there.locate(e.scope, e.segment)
	if gone.closed {
		closed := &End[M]{closing: gone}
		closed.machine, closed.scope, closed.segment = there, e.scope, e.segment
		return closed, nil
	}
	return settle[M](scope, e.segment, found)
}

// accept takes in a letter, unless the end is closed.
func (e *End[M]) accept(l *link[M], sent letter[M]) bool {
	m := e.machine
	if m.run.turns != nil {
		return e.expect(l, sent)
	}
	m.mu.Lock()
	open := !e.closing.closed
	if open {
		e.box.put(l, sent)
		m.wakeOne(&e.receivers)
	}
	m.mu.Unlock()
	return open
}
