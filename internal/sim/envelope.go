package sim

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/parley/parley/internal/sim/fault"
	"github.com/parley/parley/topology"
)

// A Remote joins a run to the nodes that run elsewhere. No node's lock is held in its calls.
type Remote interface {
	// Carries refuses a type of message that would not arrive whole.
	Carries(conversation string, message reflect.Type) error
	// Dial returns the sending end of a link. The envelope has its address.
	Dial(address Envelope, message reflect.Type) Wire
	// NewDecoder returns the receiving end of a link.
	NewDecoder() Decoder
}

// A Wire sends the messages of one link. Calls do not overlap.
type Wire interface {
	// Send does not block. The box points to a struct whose one field, Body, is the
	// message. An error ends the run, unless that is Serving.
	Send(box any, id uint64, delay time.Duration) error
}

// A Decoder reads the messages of one link. Calls do not overlap.
type Decoder interface {
	// Decode fills a box like that of Wire.Send.
	Decode(body []byte, box any) error
}

// boxed lets gob carry what it refuses at the top level: interfaces and nil
// pointers. Its name and that of its field are part of the wire format.
type boxed[M any] struct{ Body M }

// An Envelope is a message between hosts.
type Envelope struct {
	Path     []Segment // the conversation: the children that lead to it, then itself
	Type     string    // the type of its messages
	From, To int
	Port     topology.Port // the link's port at To
	Delay    time.Duration // still to pass before it arrives
	ID       uint64
	Body     []byte
}

func (e *Endpoint[M]) dial(k *link[M]) Wire {
	path := []Segment{e.segment}
	for t := e.scope; t.parent != nil && e.segment.Seq != Listening; t = t.parent {
		path = append(path, t.segment)
	}
	slices.Reverse(path)
	address := Envelope{Path: path, Type: e.kind().String(), From: e.life.Index(), To: int(k.peer), Port: topology.Port(k.back)}
	return e.life.run.Remote.Dial(address, e.kind().message)
}

//go:noinline
func (e *Endpoint[M]) forward(w Wire, id uint64, delay time.Duration, body M) error {
	err := w.Send(&boxed[M]{body}, id, delay)
	if err != nil {
		e.tally.discarded++
		if !e.life.run.Serving {
			e.life.run.Fail(e.life.Index(), err)
		}
	}
	return err
}

// Receive takes in a message from another host, for a local node. It does not keep
// v.Body or v.Path. Calls must not overlap. An error means that it makes no sense here.
func (r *Run) Receive(v Envelope) error {
	n := &r.nodes[v.To]
	l := &n.first
	if v.Delay > 0 || r.Delays() {
		v.Delay = fault.Later(r.sched.Now(v.To), v.Delay) // from here on, when it is due
	}
	l.mu.Lock()
	to := l.addressee(v.Path)
	early, keep := to.(*earlyMail)
	if keep {
		v.Body, v.Path = bytes.Clone(v.Body), slices.Clone(v.Path)
		early.kept = append(early.kept, v)
	}
	l.mu.Unlock()
	if to == nil {
		l.discardEnvelopes([]Envelope{v})
	} else if !keep {
		return to.(interface{ receive(...Envelope) error }).receive(v)
	}
	return nil
}

// addressee returns what is at the end of path, or nil if that has closed. It needs the node's lock.
func (l *Life) addressee(path []Segment) scoped {
	s, scope, gone := path[len(path)-1], &l.root, l.root.closing
	if s.Seq == Listening {
		scope = l.node().mailScope()
		if found := scope.contents.get(s); found != nil || !l.awaitsListeners() {
			return found
		}
	}
	for i := 0; i < len(path)-1 && !gone.Closed; i++ {
		scope, gone = scope.descend(path[i])
	}
	if gone.Closed || scope.contents.get(s) == nil && scope.past(&s) {
		return nil
	}
	if scope.contents.get(s) == nil {
		scope.contents.put(s, &earlyMail{life: l})
	}
	return scope.contents.get(s)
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
	m.life.discardEnvelopes(kept)
}

func (m *earlyMail) discardUnread() { m.shut() }

func (l *Life) discardEnvelopes(all []Envelope) {
	for _, v := range all {
		l.run.addUp(tally{discarded: 1}, 0)
		if l.run.observer != nil {
			l.run.observer.emit(l, Event{Kind: Discarded, Peer: v.From, Conn: v.Path[len(v.Path)-1].Name, ID: v.ID})
		}
	}
}

// A stream is the receiving end of a link from another host.
type stream struct {
	Decoder
	last time.Duration // when its latest message is due
}

// joinRemote follows Open or Listen in a run that spans hosts.
func (e *Endpoint[M]) joinRemote() error {
	if e.life.run.Serving && e.segment.Seq != Listening {
		return nil // it reaches only Self, so any type will do
	}
	if err := e.life.run.Remote.Carries(e.segment.Name, e.kind().message); err != nil {
		return err
	}
	return e.receive()
}

// receive decodes the early messages, and then more. sendMu keeps them in order,
// and keeps users' unmarshalers from running under the node's lock.
func (e *Endpoint[M]) receive(more ...Envelope) error {
	l := e.life
	e.sendMu.Lock()
	defer e.sendMu.Unlock()
	l.mu.Lock()
	x := e.more()
	if len(x.early) > 0 {
		more, x.early = append(x.early, more...), nil
	}
	l.mu.Unlock()
	for i := range more {
		open, err := e.unpack(x, &more[i])
		if err != nil {
			return err
		}
		if !open {
			l.discardEnvelopes(more[i : i+1])
		}
	}
	return nil
}

func (e *Endpoint[M]) unpack(x *extra[M], v *Envelope) (open bool, err error) {
	l, r := e.life, e.life.run
	if e.closing.Closed {
		return false, nil
	}
	if x.kind == "" {
		x.kind, x.streams = e.kind().String(), map[topology.Port]*stream{}
	}
	if v.Type != x.kind {
		return true, clash(e.segment.Name, x.kind, v.Type)
	}
	s := x.streams[v.Port]
	if s == nil {
		s = &stream{Decoder: r.Remote.NewDecoder()}
		x.streams[v.Port] = s
	}
	var box boxed[M]
	if err := s.Decode(v.Body, &box); err != nil {
		return true, fmt.Errorf("a message from node %d on %q cannot be decoded: %w", v.From, e.segment.Name, err)
	}
	if r.Reorder {
		s.last = v.Delay
	} else {
		s.last = max(v.Delay, s.last)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	h := header[M]{from: int32(v.From), port: int32(v.Port), id: v.ID}
	if s.last == 0 && !r.Reorder {
		return e.deliver(h, box.Body), nil
	}
	r.sched.Carry(Transit{e, e.keep(h, box.Body), h.from, v.Port, s.last})
	return true, nil
}
