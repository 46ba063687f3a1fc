// Package router delivers typed messages between any two nodes of a connected
// graph, hop by hop, through bounded buffers.
//
// Messages arrive once, and in order for each pair of nodes. A pair acts as a
// channel whose capacity is the [Window]: a receiver that does not read holds up
// the sends to itself, and no others. The network itself cannot deadlock, on any
// graph or orientation, because a packet that has made h hops waits only for a
// buffer that is kept for such packets (Gopal, 1985). A node holds at most
// [Buffer] × arcs in × longest route packets in transit, and Window × nodes
// messages in its inbox.
//
// It assumes that links keep order and lose nothing, and that no node crashes. If
// one does, the others wait, and netsim reports the deadlock. In a service, run it
// inside a job of package netsim/job.
package router

import (
	"context"
	"errors"
	"time"

	"github.com/parley/parley/internal/join"
	"github.com/parley/parley/netsim"
)

// A Message is what a node receives.
type Message[M any] struct {
	From int // the sender
	Hops int // the links that it crossed; 0 from the node itself
	Body M
}

// Stats says what one node's call of [Join] did.
type Stats struct {
	Sent      int64 // messages that Send accepted
	Received  int64 // messages that Recv returned
	Discarded int64 // messages for this node that were unread when its function returned, or came later

	ByPort      []int64       // packets out of each port, forwarded ones included
	PeakTransit int           // the most packets that waited here for a buffer at the next node
	PeakInbox   int           // the most messages that waited here to be read
	Waited      time.Duration // the time for which calls of Send were blocked, added up
}

// Join makes the node part of a routed network, and calls f with its end of it.
// Every node must call Join, with the same M; a node's k-th call meets every other
// node's k-th. f runs on the caller's goroutine, so it may use n. A child of n
// forwards packets meanwhile.
//
// When f returns nil, the node sends no more, and discards the messages that it has
// not read. It goes on forwarding until the network ends, which is when every node
// has stopped sending and every message has been read or discarded. Join then
// returns nil.
//
// If f returns an error, ctx ends or an option is bad, the node gives up, and Join
// returns that error as soon as f has returned. Unless the network has ended, the
// other nodes then give up too: the context of their f ends, and their calls return
// an error that names this node and wraps the cause.
//
// A graph in which some node has no route to another gives
// topology.ErrDisconnected. Links that reorder, drop or duplicate, and runs in which
// nodes may restart, give [errors.ErrUnsupported].
//
// The Stats are valid in every case.
func Join[M any](ctx context.Context, n *netsim.Node, f func(context.Context, *Conn[M]) error, opts ...Option) (Stats, error) {
	driver := join.Open[frame[M]](n, "router")
	c := &Conn[M]{driver: driver, node: n, sending: driver.Room("send"), receiving: driver.Room("recv")}
	c.stats.ByPort = make([]int64, n.Graph().Degree(n.Index()))
	if f == nil {
		return c.stats, driver.Refuse(errors.New("router: the function is nil"))
	}
	s, err := configure(n, opts)
	if err != nil {
		return c.stats, driver.Refuse(err)
	}
	c.core = newCore(s, c.emit)
	err = driver.Run(ctx, join.Protocol[frame[M]]{Handle: c.handle, Flush: c.core.returnDueCredits, Leave: c.leave},
		func(ctx context.Context) error { return f(ctx, c) })
	return c.result(err)
}
