package netsim

import (
	"context"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/topology"
)

// Self is the port by which a node sends to itself. It suffers no delay or fault.
const Self topology.Port = -1

// A Conn is one node's end of a conversation in messages of type M. Each link
// keeps the order of its messages, per Conn and direction, unless the run has
// [Reorder]. A node's goroutines may share a Conn.
type Conn[M any] sim.End[M]

// A Message is what a node receives.
type Message[M any] struct {
	From int           // the sender
	Port topology.Port // the link that it came by: Send(Port, ...) replies
	Body M
}

// Open returns this node's end of a conversation. A node's k-th Open of a name
// talks to every other node's k-th Open of it, so the late messages of one
// conversation never reach the next. Ends of one conversation that differ in type
// fail the run.
//
// Messages wait for an end that is not open yet. The end closes when the
// function that opened it returns, if not before.
func Open[M any](n *Node, name string) *Conn[M] { return (*Conn[M])(sim.Open[M](n.engine(), name)) }

// Send sends m on port p. It never blocks, and the queue behind a link has no
// limit. The sender gives up m: nothing is copied, so it must not touch what m
// points to again.
//
// A message for an end that has closed, or a node that has crashed, is discarded,
// and Send still returns nil. The errors are [ErrClosed], [ErrLimit] and a port
// that does not exist.
func (c *Conn[M]) Send(p topology.Port, m M) error { return (*sim.End[M])(c).Send(p, m) }

// SendTo is Send on the lowest port that leads to node, or on [Self].
func (c *Conn[M]) SendTo(node int, m M) error { return (*sim.End[M])(c).SendTo(node, m) }

// Recv waits for the next message, from any link.
func (c *Conn[M]) Recv(ctx context.Context) (Message[M], error) {
	msg, err := (*sim.End[M])(c).Recv(ctx)
	return Message[M](msg), err
}

// Close closes this end, and discards the messages that it has not read. Those
// that it has sent still arrive. Closing twice is harmless.
func (c *Conn[M]) Close() { (*sim.End[M])(c).Close() }
