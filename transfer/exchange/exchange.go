// Package exchange defers transfers between the nodes of a netsim run. A producer
// offers a value to a neighbour, and keeps it. The consumer decides when to pull it,
// by a [transfer.Policy] on its own clock, and holds it until it is requested.
//
// Since the consumer decides, its [Budget] covers all its senders: the bytes that it
// has not requested, whether they have arrived or are on their way, never exceed it.
// An item costs three messages, and a request for one that has not been pulled waits
// for one round trip. A producer's memory has no bound.
//
// It assumes that links keep order and lose nothing, and that no node crashes. If
// one does, its neighbours wait, and netsim reports the deadlock.
package exchange

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/parley/parley/internal/join"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer/internal/deferral"
)

// Stats says what one node's call of [Join] did as a consumer.
type Stats struct {
	Hits      int64         // calls of Request that found their item here
	Stalls    int64         // calls of Request that had to wait
	StallTime time.Duration // those waits, added up
	PeakHeld  int64         // the most unrequested bytes at one time, here or on their way
	Unused    int64         // bytes that were pulled and never requested
}

// A Conn is one node's end of an exchange, as both producer and consumer. The
// node's goroutines may share it. As with a [netsim.Conn], only goroutines that
// netsim started may wait in it.
type Conn[K comparable, V any] struct {
	driver *join.Driver[frame[K, V]] // its lock guards the rest
	node   *netsim.Node
	room   join.Room

	neighbours map[int]*neighbour[V]
	inOrder    []*neighbour[V]
	present    int   // neighbours that have not said "bye"
	kept       int   // this node's offers that are neither pulled nor dropped
	serial     int64 // numbers offers, both made and received, and requests
	left       bool  // the user's function has returned

	core    *deferral.Core[int64]
	items   map[int64]*item[K, V] // by the core's key
	lines   map[K]*line[K, V]
	flights []*deferral.Flight[int64] // reused by each step
	stats   Stats
}

// A neighbour is another node that this one is linked to. All frames for it take
// one port, so that they stay in order even if there are several links.
type neighbour[V any] struct {
	port   topology.Port
	name   string // for the core
	gone   bool
	offers map[int64]offer[V] // made to it, by their numbers
}

// Join makes the node part of an exchange, and calls f with its end of it. Every
// node must call Join, with the same K and V; a node's k-th call meets its
// neighbours' k-th. f runs on the caller's goroutine, so it may use n. A child of n
// pulls and serves items meanwhile.
//
// When f returns nil, the node wants nothing more, and its neighbours drop their
// offers to it. It goes on serving its own offers, and Join returns nil once each
// has been pulled or dropped.
//
// If f returns an error, ctx ends or an option is bad, the node gives up, and Join
// returns that error as soon as f has returned. Its neighbours that are still in
// Join then give up too, and so on: the context of their f ends, and their calls
// return an error that names this node and wraps the cause.
//
// Links that reorder, drop or duplicate, and runs in which nodes may restart, give
// [errors.ErrUnsupported]. The Stats are valid in every case.
func Join[K comparable, V any](ctx context.Context, n *netsim.Node, f func(context.Context, *Conn[K, V]) error, opts ...Option) (Stats, error) {
	driver := join.Open[frame[K, V]](n, "exchange")
	c := &Conn[K, V]{driver: driver, node: n, room: driver.Room("request"),
		neighbours: map[int]*neighbour[V]{}, items: map[int64]*item[K, V]{}, lines: map[K]*line[K, V]{}}
	if f == nil {
		return Stats{}, driver.Refuse(errors.New("exchange: the function is nil"))
	}
	var err error
	c.core, err = newCore(opts)
	if err != nil {
		return Stats{}, driver.Refuse(err)
	}
	c.meetNeighbours()
	err = driver.Run(ctx, join.Protocol[frame[K, V]]{Handle: c.handle, Leave: c.leave, Alarm: c.advance},
		func(ctx context.Context) error { return f(ctx, c) })
	return c.result(err)
}

func (c *Conn[K, V]) meetNeighbours() {
	g, self := c.node.Graph(), c.node.Index()
	for p := range topology.Port(g.Degree(self)) {
		if peer, _ := g.Peer(self, p); peer != self && c.neighbours[peer] == nil {
			c.neighbours[peer] = &neighbour[V]{port: p, name: strconv.Itoa(peer)}
			c.inOrder = append(c.inOrder, c.neighbours[peer])
		}
	}
	c.present = len(c.inOrder)
}

func (c *Conn[K, V]) nextSerial() int64 {
	c.serial++
	return c.serial
}

var errClosed = fmt.Errorf("exchange: the function given to Join has returned: %w", netsim.ErrClosed)

// check returns the reason, if there is one, why a call with this key cannot go ahead.
func (c *Conn[K, V]) check(key K) error {
	switch {
	case c.driver.Err() != nil:
		return c.driver.Err()
	case c.left:
		return errClosed
	case !equalsItself(key):
		return fmt.Errorf("exchange: the key %s is not equal to itself, so nothing could match it", word(key))
	}
	return nil
}

// equalsItself is false for a NaN, and for an interface that holds a slice, map or function.
func equalsItself[K comparable](key K) (equal bool) {
	defer func() { _ = recover() }() // comparing those panics
	same := key
	return key == same
}

func (c *Conn[K, V]) handle(node int, _ topology.Port, p *frame[K, V]) {
	from, f := c.neighbours[node], *p
	switch f.Kind {
	case kindOffer:
		c.offered(from, f)
	case kindValue:
		c.arrived(f)
	case kindPull:
		c.serve(from, f)
	case kindDrop:
		c.release(from, f.Offer)
	case kindBye:
		c.dropAll(from)
		c.present--
		if c.present == 0 {
			c.endRequests(false)
		}
	}
	c.finishIfDone()
}

func (c *Conn[K, V]) leave() {
	c.left = true
	c.driver.SetAlarm(join.Never)
	c.endRequests(true)
	for _, to := range c.inOrder {
		c.driver.Send(to.port, &frame[K, V]{Kind: kindBye})
	}
	c.finishIfDone()
}

func (c *Conn[K, V]) finishIfDone() {
	if c.left && c.kept == 0 {
		c.driver.Finish()
	}
}

// result completes the statistics, and adds to the error of Join what this node was waiting for.
func (c *Conn[K, V]) result(err error) (Stats, error) {
	c.driver.Lock()
	defer c.driver.Unlock()
	if c.left && c.kept > 0 && (errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)) {
		err = fmt.Errorf("exchange: waiting for %d of its offers to be pulled or dropped: %w", c.kept, err)
	}
	counts := c.core.Counts()
	c.stats.PeakHeld, c.stats.Unused = counts.PeakHeld, deferral.Add(counts.Unused, counts.Held[receiver])
	return c.stats, err
}
