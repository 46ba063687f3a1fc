package netsim

import (
	"context"

	"github.com/parley/parley/internal/sim/serve"
)

// A Status is how one member of a service sees the others.
type Status struct {
	Up      []bool // by index: it answers
	Voting  bool   // this member has a seat among the voters of election.Lead
	Waiting string // why those voters are not the list of members, and what to do; or empty
}

// Status asks the other members of a service whether they are up. It waits until all have
// answered, or for a third of the shortest lease of election.Lead, which is 5 s if there
// is none. Any goroutine may call it, such as that of an HTTP handler.
//
// Outside [Serve] it gives [errors.ErrUnsupported], and after Serve has ended [ErrClosed].
func (n *Node) Status(ctx context.Context) (Status, error) {
	status, err := serve.StatusOf(ctx, n.engine())
	return Status(status), err
}

// A Loss says why [Serve] lost a packet. The error in an [EventFault] for a packet matches
// one of the constants with [errors.Is]. With [errors.As] it gives the Loss itself, whose
// text is fit for the label of a metric.
type Loss = serve.Loss

// The kinds of [Loss]. The sender reports the first three, and the receiver the others.
const (
	ErrBadMessage   = serve.ErrBadMessage   // the message is too large, or would not arrive whole
	ErrQueueFull    = serve.ErrQueueFull    // too much was waiting to be sent to the peer
	ErrUnreachable  = serve.ErrUnreachable  // the transport did not take it; this also wraps the transport's error
	ErrMisaddressed = serve.ErrMisaddressed // the sender has another list of members
	ErrBadPacket    = serve.ErrBadPacket    // it is garbled, or of another version or type
	ErrUnread       = serve.ErrUnread       // its listener has too many unread messages
)
