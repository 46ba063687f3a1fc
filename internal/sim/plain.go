package sim

import (
	"context"

	"github.com/parley/parley/topology"
)

// A run is plain if it is live, and nothing happens to a message but that it
// arrives: no delay, fault, limit, observer or other host. Its messages travel
// bare, by the short paths of this file.
//
// Send and Recv are long on purpose. A goroutine starts with a stack of 2 KB, of
// which about half can be used, and one more frame under either doubles it.

// A camp is where a receiver waits on the channel of the link that it expects to
// hear from. If the next message does come that way, one send delivers it and wakes
// the receiver; anything else wakes it with a zero value. Until the receiver is
// back, nothing more may enter that channel. It is guarded by machine.mu.
type camp[M any] struct {
	wait   *wait // nil unless a receiver is out
	pipe   chan M
	origin origin
	handed bool // what it got is a message, already counted as received

	lastPipe   chan M
	lastOrigin origin
}

// heard notes the link of a message, and expects that of the one before. That is
// right for one link, and for two that take turns, as work and its acks do.
func (c *camp[M]) heard(pipe chan M, o origin) {
	if c.lastPipe == nil {
		c.lastPipe, c.lastOrigin = pipe, o
	}
	c.pipe, c.origin, c.lastPipe, c.lastOrigin = c.lastPipe, c.lastOrigin, pipe, o
}

func (c *camp[M]) ring() {
	var zero M
	c.pipe <- zero
}

// A plainLink is a link of a plain run. It is small, and kept by value, since on
// a complete graph the garbage collector's work on links is much of the cost.
type plainLink[M any] struct {
	to     *End[M]
	pipe   chan M
	origin origin
}

// Send sends on a port. It never blocks.
func (e *End[M]) Send(p topology.Port, body M) error {
	if !e.machine.run.plain {
		return e.sendLetter(p, body)
	}
	e.sendMu.Lock()
	defer e.sendMu.Unlock()
	l := e.plainLinks.get(p)
	if l.to == nil {
		if e.closing.closed {
			return ErrClosed
		}
		peer, back, err := e.peer(p)
		if err != nil {
			return err
		}
		if l.to, err = e.counterpart(&e.machine.run.machines[peer]); err != nil {
			return err
		}
		l.pipe, l.origin = make(chan M, pipeCapacity), origin{int32(e.machine.index), int32(back)}
		e.plainLinks.put(p, l, e.machine)
	}
	e.tally.sent++
	to := l.to
	there, camp := to.machine, &to.camp
	there.mu.Lock()
	switch camped := camp.wait != nil && camp.pipe == l.pipe; {
	case to.closing.closed:
		e.tally.discarded++
	case camped && camp.wait == to.receivers.first && to.pipes.empty():
		there.unpark(camp.wait)
		camp.handed = true
		to.received++
		l.pipe <- body
	default:
		to.pipes.put(l.pipe, l.origin, body, camped)
		there.wakeOne(&to.receivers)
	}
	there.mu.Unlock()
	return nil
}

// Recv waits for the next message.
func (e *End[M]) Recv(ctx context.Context) (Message[M], error) {
	m, camp := e.machine, &e.camp
	if !m.run.plain {
		return e.recvLetter(ctx)
	}
	m.mu.Lock()
	for {
		if err := e.obstacle(ctx); err != nil {
			e.passOn()
			m.mu.Unlock()
			return Message[M]{}, err
		}
		if !e.pipes.empty() {
			pipe, o, body := e.pipes.pop()
			if e.received++; camp.wait == nil {
				camp.heard(pipe, o)
			}
			e.passOn()
			m.mu.Unlock()
			return message(o, body), nil
		}
		if camp.wait != nil || ctx.Done() != m.done {
			if m.park(ctx, &e.receivers, forever) {
				m.report(e.segment.Name, "")
			}
			continue
		}
		e.encamp()
		m.mu.Unlock()
		body := <-camp.pipe
		m.mu.Lock()
		if e.decamp(ctx, body) {
			o := camp.origin
			camp.heard(camp.pipe, o)
			m.mu.Unlock()
			return message(o, body), nil
		}
	}
}

// passOn wakes another receiver if messages are left, since the one that leaves
// may have had the call that was meant for it.
func (e *End[M]) passOn() {
	if e.receivers.first != nil && !e.pipes.empty() {
		e.machine.wake(e.receivers.first)
	}
}

// encamp begins a wait whose context ends only with the run.
func (e *End[M]) encamp() {
	m, camp := e.machine, &e.camp
	if camp.pipe == nil {
		camp.pipe = make(chan M, 1) // no link's, so it can only ring
	}
	camp.wait = m.enlist(&e.receivers)
	camp.wait.camp = camp
	m.countOut(camp.wait)
}

// decamp ends the wait, and reports whether body is a message to return.
func (e *End[M]) decamp(ctx context.Context, body M) bool {
	m, camp := e.machine, &e.camp
	w, handed := camp.wait, camp.handed
	camp.wait, camp.handed, w.camp = nil, false, nil
	if m.release(w) {
		m.report(e.segment.Name, "")
	}
	if handed && ctx.Err() != nil && !e.closing.closed {
		// The run has ended, so its place in the queue no longer matters.
		e.received--
		e.pipes.put(camp.pipe, camp.origin, body, false)
		return false
	}
	return handed
}
