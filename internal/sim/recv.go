package sim

import (
	"context"

	"github.com/parley/parley/topology"
)

// A handover is a live reader that blocks on the channel of the link that it last heard
// from. One send on that channel then both delivers the next message and wakes the reader,
// where the inbox and a wakeup would take two, at half as much again for a hop. Any other
// wakeup sends a zero value. Until the reader is back, nothing more may enter the channel.
type handover[M any] struct {
	channel    chan M // nil unless a reader is out
	from, port int32
	id         uint64
	handed     bool // what it gets is a message, already counted as received
}

func (o *handover[M]) ring() { o.channel <- *new(M) }

// deliver appends a message to the inbox and wakes a reader. It reports false if
// nobody will read it. It needs the node's lock.
func (e *Endpoint[M]) deliver(h header[M], body M) bool {
	if e.closing.Closed {
		return false
	}
	if e.extra != nil {
		e = e.reader()
		if e == nil {
			return false
		}
		e.wakeSelectors()
	}
	if o, w := &e.handover, e.readers.first; o.channel != nil {
		if w != nil && w.OnLink && e.inbox.empty() && e.life.ctx.Err() == nil {
			o.from, o.port, o.id, o.handed = h.from, h.port, h.id, true
			e.received++
			w.unpark()
			e.life.run.sched.Wake(w)
			o.channel <- body
			return true
		}
		if h.channel == o.channel {
			h.channel = nil // so it waits in the overflow
		}
	}
	e.life.arrivals++
	e.inbox.push(h, e.life.arrivals, body)
	e.readers.wakeOne()
	return true
}

// Happen implements [Scheduled]: it delivers a slot.
func (e *Endpoint[M]) Happen(slot int32) {
	if h, body := e.slots.take(slot); !e.deliver(h, body) {
		e.discardAtMailbox(h, body)
	}
}

// Gone implements [Scheduled].
func (e *Endpoint[M]) Gone() Closing { return e.closing }

// WakeReaders implements [Destination].
func (e *Endpoint[M]) WakeReaders() {
	e = e.reader()
	if e != nil {
		e.readers.WakeAll()
	}
}

// Recv waits for the next message.
func (e *Endpoint[M]) Recv(ctx context.Context) (Message[M], error) {
	CheckContext(ctx)
	l := e.life
	var h header[M]
	var body M
	l.mu.Lock()
	for {
		err := l.Interrupted(ctx)
		if err == nil && e.closing.Closed {
			err = ErrClosed
		}
		if err != nil {
			e.passOn()
			l.mu.Unlock()
			return Message[M]{}, err
		}
		if !e.inbox.empty() {
			h, body = e.inbox.pop()
			e.received++
			break
		}
		o, w := &e.handover, l.beginWait(ctx, &e.readers)
		// A listener's channels may pass to the next listener while its reader is out.
		channel, handed := e.inbox.last.channel, false
		w.OnLink = channel != nil && o.channel == nil && e.extra == nil && (!w.watching || w.External == nil)
		l.run.sched.Park(w)
		if w.OnLink {
			o.channel, w.link = channel, o
			l.mu.Unlock()
			body = <-channel
			l.mu.Lock()
			h.from, h.port, h.id, handed = o.from, o.port, o.id, o.handed
			o.channel, o.handed, w.OnLink, w.link = nil, false, false, nil
		}
		if report := l.endWait(w); handed {
			break
		} else if report {
			l.Report(e.segment.Name, "")
		}
	}
	e.passOn()
	l.mu.Unlock()
	if l.run.observer != nil {
		observe(&e.sender, l, Received, int(h.from), h.id, 0, body)
	}
	return Message[M]{int(h.from), topology.Port(h.port), body}, nil
}

// passOn wakes another reader if messages are left, since the one that leaves may
// have had the wakeup that was meant for it. Those still on their way count too:
// that is needless, but stored schedules and seeds depend on it.
func (e *Endpoint[M]) passOn() {
	if e.readers.first != nil && (!e.inbox.empty() || e.slots.used > 0) {
		e.readers.first.Wake()
	}
}
