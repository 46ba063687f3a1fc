package sim

import (
	"bytes"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/parley/parley/internal/sim/fault"
	"github.com/parley/parley/topology"
)

// Receive takes in a message from another host, for a local node. It is the only way
// in. It does not keep v.Path, nor v.Body unless the Decoder does. Calls must not
// overlap. An error says why the endpoint could not take the message.
func (r *Run) Receive(v Envelope) error {
	l := &r.nodes[v.To].first
	if v.Delay > 0 || r.Delays() {
		v.Delay = fault.Later(r.sched.Now(v.To), v.Delay) // from here on, when it is due
	}
	l.mu.Lock()
	to := l.addressee(&v)
	if early, ok := to.(*earlyMail); ok {
		v.Body, v.Path = bytes.Clone(v.Body), slices.Clone(v.Path)
		early.kept = append(early.kept, v)
	}
	l.mu.Unlock()
	if to == nil {
		l.discardEnvelopes(v)
	} else if endpoint, ok := to.(recipient); ok {
		return endpoint.receive(v)
	}
	return nil
}

// A recipient is an Endpoint of any type.
type recipient interface {
	receive(v Envelope) error
	listener() scoped
}

// addressee returns what is at the end of v's path, or nil if that has closed. It needs the node's lock.
func (l *Life) addressee(v *Envelope) scoped {
	last := len(v.Path) - 1
	s, scope, gone := v.Path[last], &l.root, l.root.closing
	if s.Seq == Listening {
		scope = l.node().mailScope()
		found := scope.contents.get(s)
		if relay, ok := found.(recipient); ok && v.Datagram {
			return relay.listener()
		}
		if found != nil || v.Datagram || l.Over() {
			return found
		}
	}
	for i := 0; i < last && !gone.Closed; i++ {
		scope, gone = scope.descend(v.Path[i])
	}
	if gone.Closed || scope.contents.get(s) == nil && scope.past(&s) {
		return nil
	}
	if scope.contents.get(s) == nil {
		scope.contents.put(s, &earlyMail{life: l})
	}
	return scope.contents.get(s)
}

// listener returns who listens at the mailbox of a relay, or nil. It needs the node's lock.
func (e *Endpoint[M]) listener() scoped {
	if listener := e.extra.mailbox.listener; listener != nil {
		return listener
	}
	return nil
}

// earlyMail keeps the messages for an endpoint whose type is not known here yet.
type earlyMail struct {
	life *Life
	kept []Envelope
}

func (m *earlyMail) shut() {
	m.life.mu.Lock()
	kept := m.kept
	m.kept = nil
	m.life.mu.Unlock()
	m.life.discardEnvelopes(kept...)
}

func (m *earlyMail) discardUnread() { m.shut() }

func (l *Life) discardEnvelopes(all ...Envelope) {
	for _, v := range all {
		l.run.addUp(tally{discarded: 1}, 0)
		if l.run.observer != nil {
			l.run.observer.emit(l, Event{Kind: Discarded, Peer: v.From, Conn: v.Name(), ID: v.ID})
		}
	}
}

// An inlet is where an endpoint decodes what comes from other hosts. Its own lock
// keeps the messages in order, so that neither a Send nor the node waits for users'
// unmarshalers, and an arrival does not wait for a Send.
type inlet struct {
	mu      sync.Mutex
	decoder Decoder
	current Envelope                        // the one being decoded, which would otherwise be allocated
	due     map[topology.Port]time.Duration // of the latest message on each link with delays
}

// receive decodes and delivers the early messages, and then v if it has a Path.
func (e *Endpoint[M]) receive(v Envelope) error {
	l := e.life
	l.mu.Lock()
	x := e.more()
	if x.inlet == nil {
		x.inlet = new(inlet)
	}
	in := x.inlet
	l.mu.Unlock()

	in.mu.Lock()
	defer in.mu.Unlock()
	l.mu.Lock()
	early := x.early
	x.early = nil
	l.mu.Unlock()
	for i := range early {
		if err := e.unpack(in, &early[i]); err != nil {
			return err
		}
	}
	if v.Path == nil {
		return nil
	}
	in.current = v
	defer func() { in.current = Envelope{} }()
	return e.unpack(in, &in.current)
}

func (e *Endpoint[M]) unpack(in *inlet, v *Envelope) error {
	l := e.life
	l.mu.Lock()
	open, read, unread := !e.closing.Closed, e.received, int64(e.inbox.size)
	l.mu.Unlock()
	if open {
		if in.decoder == nil {
			in.decoder = l.run.Remote.Accept(reflect.TypeFor[M]())
		}
		var body M
		if err := in.decoder.Decode(v, reflect.ValueOf(&body).Elem(), read+unread, read); err != nil {
			return err
		}
		open = e.admit(in, v, body)
	}
	if !open {
		l.discardEnvelopes(*v)
	}
	return nil
}

// admit delivers a decoded message, now or when it is due. It reports false if the endpoint has closed.
func (e *Endpoint[M]) admit(in *inlet, v *Envelope, body M) (open bool) {
	l, r := e.life, e.life.run
	l.mu.Lock()
	defer l.mu.Unlock()
	h := header[M]{from: int32(v.From), port: int32(v.Port), id: v.ID}
	due := max(v.Delay, in.due[v.Port])
	if v.Datagram || due == 0 && !r.Reorder {
		return e.deliver(h, body)
	}
	if !r.Reorder {
		if in.due == nil {
			in.due = map[topology.Port]time.Duration{}
		}
		in.due[v.Port] = due
	}
	slot := e.keep(h, body)
	r.sched.Carry(Transit{e, slot, h.from, v.Port, due})
	return slot != 0
}
