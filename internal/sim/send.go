package sim

import (
	"fmt"

	"github.com/parley/parley/topology"
)

// SendTo sends to a neighbour, or to this node.
func (e *End[M]) SendTo(node int, body M) error {
	m := e.machine
	if node == m.index {
		return e.Send(Self, body)
	}
	if p, ok := topology.PortTo(m.run.graph, m.index, node); ok {
		return e.Send(p, body)
	}
	return fmt.Errorf("node %d is not a neighbour of node %d", node, m.index)
}

// sendLetter is Send in a run that is not plain.
func (e *End[M]) sendLetter(p topology.Port, body M) error {
	m := e.machine
	t := m.run.taking()
	if t == nil {
		return e.send(p, body)
	}
	if err := t.checkSender(); err != nil {
		return err
	}
	return t.sent(m, e.send(p, body))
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
