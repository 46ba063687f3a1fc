package termination

import (
	"errors"
	"fmt"

	"github.com/parley/parley/internal/brief"
	"github.com/parley/parley/internal/door"
)

// The names of a computation's conversations. The second has a reader of its own,
// because the first goes unread while a handler runs.
const (
	mainConn    = "termination"
	controlConn = "termination/control"
	rollConn    = "termination/roll" // only in a run that spans hosts
)

type kind uint8

const (
	kindWork  kind = iota
	kindAck        // for one kindWork
	kindDone       // a notice: no work is left
	kindAbort      // a notice: an order to abort is on the control conversation
)

// A message travels on the main conversation.
type message[M any] struct {
	Head uint64 // the kind, and above it the number on this link, if it has one
	Body M
}

const kindBits = 2

func head(k kind, seq uint64) uint64 { return seq<<kindBits | uint64(k) }

func (m message[M]) kind() kind  { return kind(m.Head & (1<<kindBits - 1)) }
func (m message[M]) seq() uint64 { return m.Head >> kindBits }

// WireSize is for netsim.Bandwidth. Work counts as its body would, sent by itself.
// Acks and notices count nothing.
func (m message[M]) WireSize() int64 {
	if m.kind() != kindWork {
		return 0
	}
	return door.Size(m.Body)
}

// shownBytes is how much of the user's part of a message is worded.
const shownBytes = 200

func (m message[M]) String() string {
	text := [...]string{kindWork: "work", kindAck: "ack", kindDone: "done", kindAbort: "abort"}[m.kind()]
	if m.seq() > 0 {
		text += fmt.Sprintf(" (no. %d)", m.seq())
	}
	if m.kind() == kindWork {
		text += " " + brief.Value(m.Body, shownBytes)
	}
	return text
}

// An order travels on the control conversation. From a neighbour it says to abort,
// and why. The zero order, from the node itself, says to start a Task.Go function.
type order struct {
	Node  int
	Cause cause
}

func (o order) String() string {
	if o.Cause.err == nil {
		return "go"
	}
	return fmt.Sprintf("abort by node %d: %v", o.Node, o.Cause.err)
}

// A cause is an error that stays itself within a host, and crosses to another as
// its text.
type cause struct{ err error }

// MarshalBinary implements [encoding.BinaryMarshaler].
func (c cause) MarshalBinary() ([]byte, error) { return []byte(fmt.Sprint(c.err)), nil }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (c *cause) UnmarshalBinary(text []byte) error {
	c.err = errors.New(string(text))
	return nil
}
