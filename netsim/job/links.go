package job

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/wire"
)

// links joins the nodes of an attempt to those on other members. It is a [sim.Remote].
//
// Each link is a gob stream, as across hosts. Gob drops the fields that a receiver's
// type lacks, and members in the midst of a deploy may have two types of one name. So
// the type of an envelope is followed by its signature.
type links struct{ attempt *attempt }

func (links) Admit(conversation sim.Segment, message reflect.Type) error {
	return wire.Carries(conversation.Name, message)
}

func (l links) Dial(r *sim.Run, address sim.Envelope, message reflect.Type) sim.Wire {
	a := l.attempt
	return wire.Streams(&link{attempt: a, peer: a.peers[a.host(address.To)], message: message}).Dial(r, address, message)
}

func (links) Accept(message reflect.Type) sim.Decoder {
	return &decoder{wire.Streams(nil).Accept(message), message, suffixOf(message)}
}

func suffixOf(message reflect.Type) string { return fmt.Sprintf("#%016x", wire.Signature(message)) }

// A link is the sending end of one link. It is a [wire.Carrier].
type link struct {
	attempt *attempt
	peer    *peer
	message reflect.Type
	address []byte // nil before the first message
}

func (*link) MaxMessage() (bytes int, name string) { return maxValue, "the limit in a job" }

// Forward runs on a node's goroutine.
func (l *link) Forward(v wire.Envelope) error {
	if l.address == nil {
		v.Type += suffixOf(l.message)
		l.address = wire.AppendAddress(nil, &v)
	}
	if l.peer.out.post(l.address, &v) && !l.attempt.flushPromptly(l.peer) {
		l.attempt.member.work.Raise()
	}
	return nil
}

// flushPromptly lets a node send the first message after each packet that comes. That
// spares an answer the wait for another goroutine, and still lets a flood gather.
func (a *attempt) flushPromptly(p *peer) bool {
	m := a.member
	if !a.prompt.Swap(false) || !m.mu.TryLock() {
		return false
	}
	defer m.mu.Unlock()
	m.readClock()
	a.flushTo(p)
	return true
}

// A decoder checks the signature of each envelope, and takes it off.
type decoder struct {
	sim.Decoder
	message reflect.Type
	suffix  string
}

func (d *decoder) Decode(v *sim.Envelope, into reflect.Value, delivered, read int64) error {
	kind, same := strings.CutSuffix(v.Type, d.suffix)
	if !same {
		theirs, _, _ := strings.Cut(v.Type, "#")
		return fmt.Errorf("the types of conversation %q differ in name or fields: node %d has a %s, and node %d a Conn[%v]",
			v.Name(), v.From, theirs, v.To, d.message)
	}
	v.Type = kind
	return d.Decoder.Decode(v, into, delivered, read)
}
