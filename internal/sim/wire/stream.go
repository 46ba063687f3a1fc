package wire

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/topology"
)

// A Carrier takes envelopes to other hosts, where they are given to [Deliver].
type Carrier interface {
	// Forward queues an envelope for the host of v.To. Those of one link must arrive
	// once each, and in order. v.Body is valid only during the call. An error ends the run.
	Forward(v Envelope) error
	// MaxMessage returns a size past which Forward is sure to refuse a body, so that it
	// need not be encoded, and what to call that limit in the error.
	MaxMessage() (bytes int, name string)
}

// Streams returns the [sim.Remote] of a run whose links lose nothing. Each link is a gob
// stream of its own, so that a type is described once, and an endpoint that has closed can
// drop its envelopes unread. A message that cannot be sent ends the run.
func Streams(c Carrier) sim.Remote { return streams{c} }

type streams struct{ carrier Carrier }

// streamType is the Type of an envelope, and so part of the format.
func streamType(message reflect.Type) string { return fmt.Sprintf("Conn[%v]", message) }

func (streams) Admit(conversation sim.Segment, message reflect.Type) error {
	return Carries(conversation.Name, message)
}

func (s streams) Dial(r *sim.Run, address Envelope, message reflect.Type) sim.Wire {
	address.Type = streamType(message)
	c := codecOf(message)
	return &streamWriter{run: r, carrier: s.carrier, address: address, codec: c, encoder: c.newEncoder()}
}

func (streams) Accept(message reflect.Type) sim.Decoder {
	return &streamReader{kind: streamType(message), codec: codecOf(message), links: map[topology.Port]*decoder{}}
}

type streamWriter struct {
	run     *sim.Run
	carrier Carrier
	address Envelope
	codec   *codec
	encoder *encoder
	broken  error // the stream has a hole, so nothing can follow
}

func (w *streamWriter) Send(message reflect.Value, id uint64, delay time.Duration) error {
	if w.broken != nil {
		return w.broken
	}
	if err := w.forward(message, id, delay); err != nil {
		w.broken = sendError(w.address.To, w.address.Name(), err)
		w.run.Fail(w.address.From, w.broken)
	}
	return w.broken
}

func (w *streamWriter) forward(message reflect.Value, id uint64, delay time.Duration) (err error) {
	limit := budget{memory: math.MaxInt}
	limit.bytes, limit.name = w.carrier.MaxMessage()
	if _, err := w.codec.inspect(message, limit); err != nil {
		return err
	}
	v := w.address
	v.ID, v.Delay = id, delay
	v.Body, err = w.encoder.encode(message)
	if err != nil {
		return err
	}
	return w.carrier.Forward(v)
}

func sendError(to int, name string, err error) error {
	return fmt.Errorf("sending to node %d on %q: %w", to, name, err)
}

type streamReader struct {
	kind  string
	codec *codec
	links map[topology.Port]*decoder
}

func (r *streamReader) Decode(v *Envelope, into reflect.Value, _, _ int64) error {
	if v.Type != r.kind {
		return refuse(ErrWrongType, "conversation %q is a %s at one end and a %s at another", v.Name(), r.kind, v.Type)
	}
	if err := r.decode(v, into); err != nil {
		return fmt.Errorf("a message from node %d on %q cannot be decoded: %w", v.From, v.Name(), err)
	}
	return nil
}

func (r *streamReader) decode(v *Envelope, into reflect.Value) error {
	d := r.links[v.Port]
	if d == nil {
		if err := r.codec.checkFields(v.Body); err != nil {
			return err
		}
		d = r.codec.newDecoder()
		r.links[v.Port] = d
	}
	return d.decode(v.Body, into)
}

// Deliver gives a run an envelope of its [Streams]. It does not keep v.Body or v.Path.
// Calls must not overlap. An error means that the envelope makes no sense here.
func Deliver(r *sim.Run, v Envelope) error {
	g := r.Graph
	if v.To < 0 || v.To >= g.Len() || !r.Local(v.To) {
		return fmt.Errorf("a message came for node %d, which does not run here", v.To)
	}
	if v.From < 0 || v.From >= g.Len() || r.Local(v.From) {
		return fmt.Errorf("a message came from node %d, which is on no other host", v.From)
	}
	if v.Port < 0 || int(v.Port) >= g.Degree(v.To) {
		return fmt.Errorf("a message came on port %d of node %d, which has no such port", v.Port, v.To)
	}
	if peer, _ := g.Peer(v.To, v.Port); peer != v.From {
		return fmt.Errorf("a message from node %d came on port %d of node %d, which leads to node %d", v.From, v.Port, v.To, peer)
	}
	last := slices.IndexFunc(v.Path, func(s sim.Segment) bool { return !s.Child })
	if last < 0 || last != len(v.Path)-1 || v.Delay < 0 {
		return fmt.Errorf("a message from node %d has a malformed address or delay", v.From)
	}
	return r.Receive(v)
}
