package sim

// This file has short cuts for a protocol that handles its messages in batches.

import "github.com/parley/parley/topology"

// Drain appends up to so many of the messages that have arrived, under one lock and
// without waiting. It is for an endpoint's only reader, after a Recv. It takes
// nothing if an observer, or a scheduler that carries every message itself, must see
// them received one by one.
func (e *Endpoint[M]) Drain(batch []Message[M], most int) []Message[M] {
	l := e.life
	if l.run.observer != nil || !l.run.sched.Connect(false).Direct {
		return batch
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.closing.Closed {
		return batch
	}
	for range min(most, e.inbox.size) {
		h, body := e.inbox.pop()
		e.received++
		batch = append(batch, Message[M]{From: int(h.from), Port: topology.Port(h.port), Body: body})
	}
	return batch
}

// Plain reports whether nothing happens to the messages at port p but that their
// sender delivers them: nobody observes, delays, weighs or encodes them. It is false
// until the first has been sent.
func (e *Endpoint[M]) Plain(p topology.Port) bool {
	e.sendMu.Lock()
	defer e.sendMu.Unlock()
	k := e.links.get(p)
	return k != nil && k.to != nil && k.state == nil
}
