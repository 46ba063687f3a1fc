// Package exchange defers transfers between the nodes of a netsim run. A producer
// offers a value to a neighbour, or to itself, and keeps it. The consumer decides when
// to pull it, by a [transfer.Policy] on its own clock, and holds it until it is requested.
//
// Since the consumer decides, its [Budget] covers all its senders: the bytes that it
// has not requested, whether they have arrived or are on their way, never exceed it.
// An item costs three messages, and a request for one that has not been pulled waits
// for one round trip. A producer bounds its own memory with [Conn.Throttle].
//
// It assumes that links keep order and lose nothing, and that no node crashes. If
// one does, those who need it wait, and netsim reports the deadlock. In a service,
// run it inside a job of package netsim/job.
package exchange

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/parley/parley/internal/join"
	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer/internal/deferral"
)

// Stats says what one node's call of [Join] did.
type Stats struct {
	Hits      int64         // requests that found their item here
	Stalls    int64         // requests that had to wait
	StallTime time.Duration // those waits, added up
	PeakHeld  int64         // the most unrequested bytes at one time, here or on their way
	Unused    int64         // bytes that were pulled and never requested

	PeakUnpulled int64 // the most bytes of this node's own offers that waited to be pulled
}

// A Conn is one node's end of an exchange, as both producer and consumer. The
// node's goroutines may share it. As with a [netsim.Conn], only goroutines that
// netsim started may wait in it.
type Conn[K comparable, V any] struct {
	node       *netsim.Node
	neighbours map[int]*neighbour[V] // this node too
	others     []*neighbour[V]       // in the order of their ports
	self       *neighbour[V]

	driver                 *join.Driver[frame[K, V]] // its lock guards the rest, and the neighbours' state
	requesting, throttling join.Room
	loopback               queue.Ring[frame[K, V]] // to itself; empty while the lock is free
	present                int                     // others that have not said "bye"
	serial                 int64                   // numbers offers, both made and received, and requests
	left                   bool                    // the user's function has returned
	stats                  Stats

	// As a producer.
	kept      int   // offers that are neither pulled nor dropped
	unpulled  int64 // their bytes
	throttles []*throttle
	untold    []*neighbour[V] // those with no "held" that they have yet to answer

	// As a consumer.
	lines   map[K]*line[K, V]
	awaited int             // calls of Request that have no offer
	held    []*neighbour[V] // those whose "held" it has yet to answer
	puller[K, V]
}

// A neighbour is a node that this one is linked to, or itself. All frames for it take
// one port, so that they stay in order even if there are several links.
type neighbour[V any] struct {
	port    topology.Port
	name    string // for the core
	gone    bool
	offers  map[int64]offer[V] // made to it, by their numbers
	awaited int                // calls of RequestFrom that have no offer from it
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
	c := &Conn[K, V]{driver: driver, node: n, requesting: driver.Room("request"), throttling: driver.Room("throttle"),
		lines: map[K]*line[K, V]{}}
	if f == nil {
		return Stats{}, driver.Refuse(errors.New("exchange: the function is nil"))
	}
	s, err := configure(opts)
	if err != nil {
		return Stats{}, driver.Refuse(err)
	}
	c.puller = newPuller[K, V](s)
	c.meetNeighbours()
	err = driver.Run(ctx, join.Protocol[frame[K, V]]{Handle: c.handle, Leave: c.leave, Alarm: c.ring},
		func(ctx context.Context) error { return f(ctx, c) })
	return c.result(err)
}

func (c *Conn[K, V]) meetNeighbours() {
	g, self := c.node.Graph(), c.node.Index()
	c.self = &neighbour[V]{name: strconv.Itoa(self)}
	c.neighbours = map[int]*neighbour[V]{self: c.self}
	for p := range topology.Port(g.Degree(self)) {
		if peer, _ := g.Peer(self, p); c.neighbours[peer] == nil {
			c.neighbours[peer] = &neighbour[V]{port: p, name: strconv.Itoa(peer)}
			c.others = append(c.others, c.neighbours[peer])
		}
	}
	c.present = len(c.others)
	c.untold = append([]*neighbour[V]{c.self}, c.others...)
}

func (c *Conn[K, V]) nextSerial() int64 {
	c.serial++
	return c.serial
}

var errClosed = fmt.Errorf("exchange: the function given to Join has returned: %w", netsim.ErrClosed)

// checkOpen returns the reason, if there is one, why no call can go ahead.
func (c *Conn[K, V]) checkOpen() error {
	if c.driver.Err() == nil && c.left {
		return errClosed
	}
	return c.driver.Err()
}

// check is checkOpen for a call with a key.
func (c *Conn[K, V]) check(key K) error {
	if err := c.checkOpen(); err != nil || equalsItself(key) {
		return err
	}
	return fmt.Errorf("exchange: the key %s is not equal to itself, so nothing could match it", word(key))
}

// equalsItself is false for a NaN, and for an interface that holds a slice, map or function.
func equalsItself[K comparable](key K) (equal bool) {
	defer func() { _ = recover() }() // comparing those panics
	same := key
	return key == same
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
