package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parley/parley/internal/join"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A Conn is one node's end of a routed network. The node's goroutines may share it.
// As with a [netsim.Conn], only goroutines that netsim started may wait in it.
type Conn[M any] struct {
	driver             *join.Driver[frame[M]] // its lock guards the rest
	node               *netsim.Node
	sending, receiving join.Room

	core    *core[M]
	senders map[obstacle][]*sender[M] // oldest first
	readers []*reader[M]              // likewise
	left    bool                      // the user's function has returned
	stats   Stats

	spareSender spare[sender[M]]
	spareReader spare[reader[M]]
}

// A spare keeps one zero value for reuse, so that a goroutine which waits again and
// again allocates nothing.
type spare[T any] struct{ value *T }

func (s *spare[T]) take() *T {
	v := s.value
	if v == nil {
		return new(T)
	}
	s.value = nil
	return v
}

func (s *spare[T]) put(v *T) {
	var zero T
	*v, s.value = zero, v
}

// An obstacle is what a call of Send waits for: a credit at a port, or else room
// in the window of a node.
type obstacle struct {
	port topology.Port
	node int
}

func creditAt(p topology.Port) obstacle { return obstacle{port: p} }
func windowOf(node int) obstacle        { return obstacle{port: noPort, node: node} }

// A sender is a call of Send that waits. Whoever clears its way sends its message,
// so that no later call can get in between.
type sender[M any] struct {
	join.Waiter
	to      int
	port    topology.Port
	body    M
	waitsAt obstacle
	err     error
}

// A reader is a call of Recv that waits.
type reader[M any] struct {
	join.Waiter
	msg Message[M]
	err error
}

var (
	errSendClosed = fmt.Errorf("router: Send after CloseSend, or after the function given to Join returned: %w", netsim.ErrClosed)
	errRecvClosed = fmt.Errorf("router: Recv after the function given to Join returned: %w", netsim.ErrClosed)
)

// Send sends m to a node, which may be this one. It waits while that node has a
// whole [Window] of unread messages from this one, or the first link has no free
// buffer. Nothing is copied, so the sender must not touch what m points to again.
//
// If ctx ends first, m is not sent, and the error wraps ctx.Err() and says what
// Send was waiting for. After [Conn.CloseSend] the error wraps [netsim.ErrClosed].
func (c *Conn[M]) Send(ctx context.Context, to int, m M) error {
	c.driver.Lock()
	defer c.driver.Unlock()
	switch nodes := c.core.nodes; {
	case c.driver.Err() != nil:
		return c.driver.Err()
	case c.core.closed:
		return errSendClosed
	case to < 0 || to >= nodes:
		return fmt.Errorf("router: cannot send to node %d: the nodes are 0 to %d", to, nodes-1)
	case ctx.Err() != nil:
		return ctx.Err()
	}
	port, err := c.core.route(c.core.self, to, 0)
	if err != nil {
		c.driver.Fail(err)
		return err
	}
	if o, blocked := c.obstacle(to, port); blocked {
		s := c.spareSender.take()
		defer c.spareSender.put(s)
		s.to, s.port, s.body, s.waitsAt = to, port, m, o
		return c.waitToSend(ctx, s)
	}
	c.send(to, port, m)
	c.settle()
	return c.driver.Err()
}

func (c *Conn[M]) obstacle(to int, port topology.Port) (o obstacle, blocked bool) {
	if !c.core.hasWindow(to) {
		return windowOf(to), true
	}
	return creditAt(port), !c.core.hasCredit(port)
}

func (c *Conn[M]) send(to int, port topology.Port, m M) {
	c.stats.Sent++
	c.core.send(to, port, m)
}

func (c *Conn[M]) waitToSend(ctx context.Context, s *sender[M]) error {
	if c.senders == nil {
		c.senders = map[obstacle][]*sender[M]{}
	}
	c.senders[s.waitsAt] = append(c.senders[s.waitsAt], s)
	began := c.node.Now()
	err := c.sending.Wait(ctx, &s.Waiter)
	c.stats.Waited += c.node.Now() - began
	if err == nil {
		return s.err
	}
	c.senders[s.waitsAt] = remove(c.senders[s.waitsAt], s)
	if s.waitsAt.port == noPort {
		return fmt.Errorf("router: waiting for node %d to read, with a full Window of %d: %w", s.to, c.core.window, err)
	}
	return fmt.Errorf("router: waiting for a buffer at port %d, to send to node %d: %w", s.port, s.to, err)
}

func remove[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

// Recv waits for the next message, from any node. It returns [io.EOF] once every
// node has stopped sending, this one included, and every message has been read or
// discarded. No other error matches io.EOF, even if a node gave up with that. If ctx
// ends first it returns ctx.Err(), and takes no message.
func (c *Conn[M]) Recv(ctx context.Context) (Message[M], error) {
	c.driver.Lock()
	defer c.driver.Unlock()
	if err := cmp.Or(join.Mask(c.driver.Err(), io.EOF), c.endOfMessages(), ctx.Err()); err != nil {
		return Message[M]{}, err
	}
	if c.core.inbox.Len() > 0 {
		m := c.read()
		c.settle()
		return m, nil
	}
	r := c.spareReader.take()
	defer c.spareReader.put(r)
	c.readers = append(c.readers, r)
	if err := c.receiving.Wait(ctx, &r.Waiter); err != nil {
		c.readers = remove(c.readers, r)
		return Message[M]{}, join.Mask(err, io.EOF)
	}
	return r.msg, r.err
}

func (c *Conn[M]) read() Message[M] {
	c.stats.Received++
	m := c.core.read()
	if m.From == c.core.self { // its receipt is no frame, which handle would see
		c.admit(windowOf(m.From))
	}
	return m
}

// endOfMessages returns what Recv gives when no message can come, and otherwise nil.
func (c *Conn[M]) endOfMessages() error {
	switch {
	case c.core.ended && c.stats.Discarded == 0:
		return io.EOF
	case c.left:
		return errRecvClosed
	}
	return nil
}

// CloseSend says that this node will send no more. It still receives and forwards.
// Calls of Send that are waiting fail. Closing twice is harmless.
func (c *Conn[M]) CloseSend() {
	c.driver.Lock()
	defer c.driver.Unlock()
	if c.driver.Err() == nil {
		c.closeSend()
	}
}

// result adds to the error of Join what this node was waiting for.
func (c *Conn[M]) result(err error) (Stats, error) {
	c.driver.Lock()
	defer c.driver.Unlock()
	if c.left && c.core.unconfirmed > 0 && (errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)) {
		err = fmt.Errorf("router: waiting for the end, with no receipt for %d of its messages: %w", c.core.unconfirmed, err)
	}
	return c.stats, err
}
