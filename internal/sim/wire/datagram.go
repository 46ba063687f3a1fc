package wire

import (
	"fmt"
	"reflect"
	"time"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/topology"
)

// Packets returns the [sim.Remote] of a member of a service, whose graph is complete.
// It gives each packet to send, which must not block and may keep it. The receiver
// passes it to [Parse], [Header.CheckAddress] and [DeliverPacket].
//
// A message that cannot be sent is only lost. It is reported to lost as well as
// returned, since protocols that tolerate loss often ignore the result of a send.
func Packets(send func(to int, name string, packet []byte), lost func(to int, name string, why error)) sim.Remote {
	return &packets{send, lost}
}

type packets struct {
	send func(to int, name string, packet []byte)
	lost func(to int, name string, why error)
}

func (*packets) Admit(conversation sim.Segment, message reflect.Type) error {
	if conversation.Seq != sim.Listening {
		return nil // it reaches only Self, so any type will do
	}
	return Carries(conversation.Name, message)
}

func (p *packets) Dial(r *sim.Run, address Envelope, message reflect.Type) sim.Wire {
	return &packetWriter{p, Header{Size: r.Graph.Len(), From: address.From, To: address.To, Name: address.Name(), Type: message.String()}}
}

func (*packets) Accept(message reflect.Type) sim.Decoder {
	return &packetReader{kind: message.String(), codec: codecOf(message), unread: map[int]int{}}
}

// A packetWriter leads to one name on one peer.
type packetWriter struct {
	*packets
	header Header
}

func (w *packetWriter) Send(message reflect.Value, _ uint64, _ time.Duration) error {
	to, name := w.header.To, w.header.Name
	packet, err := w.header.pack(message)
	if err != nil {
		w.lost(to, name, err)
		return sendError(to, name, err)
	}
	w.send(to, name, packet)
	return nil
}

// DeliverPacket gives a packet's message to the listener, or discards it if there is none.
// It may keep body. Calls must not overlap. An error says why the listener could not take it.
func DeliverPacket(r *sim.Run, h Header, body []byte) error {
	port, _ := topology.PortTo(r.Graph, h.To, h.From) // the graph is complete
	path := []sim.Segment{{Name: h.Name, Seq: sim.Listening}}
	return r.Receive(Envelope{Path: path, Type: h.Type, From: h.From, To: h.To, Port: port, Body: body, Datagram: true})
}

const (
	maxUnread  = 8 << 20 // bytes from one peer that wait at one listener, before it takes no more
	perMessage = 128     // counted for a message's place in the inbox and here
)

// A packetReader decodes for one listener. It counts the memory of the unread messages
// of each peer, so that a busy peer cannot crowd out another.
type packetReader struct {
	kind    string
	codec   *codec
	waiting queue.Ring[unreadMessage]
	unread  map[int]int // bytes, by peer
}

type unreadMessage struct {
	place      int64 // how many messages were delivered before it
	from, size int
}

func (r *packetReader) Decode(v *Envelope, into reflect.Value, delivered, read int64) error {
	if v.Type != r.kind {
		return refuse(ErrWrongType, "the packet holds a %.200q, and the listener takes a %q", v.Type, r.kind)
	}
	for r.waiting.Len() > 0 && r.waiting.First().place < read {
		m := r.waiting.Pop()
		r.unread[m.from] -= m.size
	}
	if r.unread[v.From] >= maxUnread {
		return refuse(ErrUnread, "the listener has %d MiB of unread messages from this peer, so the packet was dropped", maxUnread>>20)
	}
	if err := r.codec.decodeStandalone(v.Body, into); err != nil {
		return fmt.Errorf("the packet's message cannot be decoded: %w", err)
	}
	size := max(r.codec.memoryOf(into), len(v.Body)) + perMessage
	r.waiting.Push(unreadMessage{delivered, v.From, size})
	r.unread[v.From] += size
	return nil
}
