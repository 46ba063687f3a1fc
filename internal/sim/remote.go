package sim

import (
	"reflect"
	"slices"
	"time"

	"github.com/parley/parley/topology"
)

// A Remote joins a run to the nodes that run elsewhere. Package wire has the two
// kinds. No node's lock is held in its calls.
type Remote interface {
	// Admit refuses a conversation whose messages would not arrive whole.
	Admit(conversation Segment, message reflect.Type) error
	// Dial returns the sending end of a link. The envelope has its address.
	Dial(r *Run, address Envelope, message reflect.Type) Wire
	// Accept returns the receiving end of all the links to one endpoint.
	Accept(message reflect.Type) Decoder
}

// A Wire sends the messages of one link. Calls do not overlap.
type Wire interface {
	// Send encodes an addressable message, and puts it on its way.
	Send(message reflect.Value, id uint64, delay time.Duration) error
}

// A Decoder reads the messages for one endpoint. Calls do not overlap.
type Decoder interface {
	// Decode sets into. So far the endpoint has been given delivered messages, and
	// its process has read the first read of them.
	Decode(v *Envelope, into reflect.Value, delivered, read int64) error
}

// An Envelope is a message between hosts. [Run.Receive] takes one in.
type Envelope struct {
	Path     []Segment // the conversation: the children that lead to it, then itself
	Type     string    // the type of its messages, as the Remote names it
	From, To int
	Port     topology.Port // the link's port at To
	Delay    time.Duration // still to pass before it arrives
	ID       uint64
	Body     []byte
	Datagram bool // it goes at once to whoever listens, or is discarded
}

// Name returns the name of the envelope's conversation.
func (v *Envelope) Name() string { return v.Path[len(v.Path)-1].Name }

func (e *Endpoint[M]) dial(k *link[M]) Wire {
	path := []Segment{e.segment}
	for t := e.scope; t.parent != nil && e.segment.Seq != Listening; t = t.parent {
		path = append(path, t.segment)
	}
	slices.Reverse(path)
	address := Envelope{Path: path, From: e.life.Index(), To: int(k.peer), Port: topology.Port(k.back)}
	return e.life.run.Remote.Dial(e.life.run, address, reflect.TypeFor[M]())
}

// forward is kept out of line, so that body does not escape in runs on one host.
//
//go:noinline
func (e *Endpoint[M]) forward(w Wire, id uint64, delay time.Duration, body M) error {
	err := w.Send(reflect.ValueOf(&body).Elem(), id, delay)
	if err != nil {
		e.tally.discarded++
	}
	return err
}

// joinRemote follows Open or Listen in a run that spans hosts.
func (e *Endpoint[M]) joinRemote() error {
	if err := e.life.run.Remote.Admit(e.segment, reflect.TypeFor[M]()); err != nil {
		return err
	}
	return e.receive(Envelope{})
}

// Lost reports a packet that a member of a service has lost. No node's lock may be held.
func (l *Life) Lost(peer int, name string, why error) {
	if o := l.run.observer; o != nil {
		o.emit(l, Event{Kind: Faulted, Peer: peer, Conn: name, Body: why})
	}
}
