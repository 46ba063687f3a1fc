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
type Conn[M any] struct{ end[M] }

type end[M any] = sim.Handle[*sim.Endpoint[M]]

// A Message is what a node receives. Its fields are:
//
//	From int           // the sender
//	Port topology.Port // the link that it came by: Send(Port, ...) replies
//	Body M
type Message[M any] = sim.Message[M]

// Open returns this node's end of a conversation. Conversations match by name and
// call order: your second Open("vote") connects to each peer's second. So the late
// messages of one conversation never reach the next. Ends of one conversation that
// differ in type fail the run.
//
// Messages wait for an end that is not open yet. The end closes when the function
// that opened it returns, if not before. A closed name keeps only its count of calls.
//
// A node that restarts would count from zero again. So under [Restart], [Chaos],
// explore's MaxRestarts or Serve, a Conn from Open reaches only [Self], and other
// sends return [errors.ErrUnsupported], which also fails a Run. Use [Listen] there, or
// run the process as a job: see package netsim/job.
func Open[M any](n *Node, name string) *Conn[M] {
	return &Conn[M]{sim.Wrap(sim.Open[M](n.engine(), name))}
}

// Listen returns this node's mailbox of a name, which reaches the mailbox of that
// name on every neighbour. Unlike [Open] it counts no calls, and the name is the same
// in all of a node's goroutines and lives, so it serves nodes that restart.
//
// A message for a name that nobody listens to is discarded. Under [Run], though, a
// message to a node in its first life waits for that node's first Listen of the name,
// so the order in which nodes start loses nothing. Two open listeners of one name on
// a node fail the run, and so do two types for one name. Each name keeps some hundreds
// of bytes for the whole run, so do not make one for each request.
func Listen[M any](n *Node, name string) *Conn[M] {
	return &Conn[M]{sim.Wrap(sim.Listen[M](n.engine(), name))}
}

// An Inbox is a *[Conn] of any type, for [Node.Select].
type Inbox interface{ endpoint() sim.Selectable }

func (c *Conn[M]) endpoint() sim.Selectable {
	if c == nil {
		return nil
	}
	return sim.Unwrap(c.end)
}

// Select waits until one of this node's conns has a message, and returns the index
// of the one whose message has waited longest. It consumes nothing, so call Recv next.
// For a local event, send to [Self]. For a timer, use [Node.WithTimeout].
//
// A message that is already queued wins over a time-out that has passed, so a time-out
// of 0 polls. Receive it with a context that has not ended. With no Conn, Select waits
// for ctx, which <-ctx.Done() cannot do under [Virtual].
//
// With an error the index is -1, except that [ErrClosed] comes with that of the closed Conn.
func (n *Node) Select(ctx context.Context, conns ...Inbox) (int, error) {
	endpoints := make([]sim.Selectable, len(conns))
	for i, c := range conns {
		if c != nil {
			endpoints[i] = c.endpoint()
		}
	}
	return n.engine().Select(ctx, endpoints)
}

// Send sends m on port p. It never blocks, and the queue behind a link has no
// limit. The sender gives up m: nothing is copied, so it must not touch what m
// points to again. Only under explore does the receiver get a copy.
// In a job, a Send to another member waits for the network once megabytes are queued.
//
// A message for an end that has closed, or a node that has crashed, is discarded,
// and Send still returns nil. The errors are [ErrClosed], [ErrLimit] and a port
// that does not exist.
//
// Under [Serve] the queues are bounded, and lose messages when full. There Send also
// refuses a message that is too large, or that gob cannot carry.
func (c *Conn[M]) Send(p topology.Port, m M) error { return sim.Unwrap(c.end).Send(p, m) }

// SendTo is Send on the lowest port that leads to node, or on [Self].
func (c *Conn[M]) SendTo(node int, m M) error { return sim.Unwrap(c.end).SendTo(node, m) }

// Recv waits for the next message, from any link.
func (c *Conn[M]) Recv(ctx context.Context) (Message[M], error) {
	return sim.Unwrap(c.end).Recv(ctx)
}

// Close closes this end, and discards the messages that it has not read. Those
// that it has sent still arrive. Closing twice is harmless.
func (c *Conn[M]) Close() { sim.Unwrap(c.end).Close() }
