package exchange

// This file keeps a node's offers, and holds back a producer that has too many.
//
// A throttled producer may be the one that has yet to make a requested item. So it
// says "held" to its neighbours, and one that waits for an offer answers "more", at
// once or when it comes to wait. That lets the producer make one more offer. Links
// keep order, so the neighbour sees that offer before the next "held".

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/parley/parley/internal/join"
)

// An offer is a value that this node keeps for a neighbour.
type offer[V any] struct {
	value   V
	size    int64
	charged int64 // its part of Conn.unpulled: its size, unless that would overflow
}

// A throttle is a call of Throttle that waits.
type throttle struct {
	join.Waiter
	limit int64
	err   error
}

// Offer makes a value available under a key, to a neighbour or to this node itself,
// and keeps it until that node pulls or drops it. It never blocks; see
// [Conn.Throttle]. Nothing is copied, so the caller must not touch what v points to
// again. size is what the value counts for in the consumer's [Budget], in Throttle,
// and on a link with a bandwidth.
//
// Keys may repeat. An offer to a node whose function has returned is dropped, and
// Offer still returns nil. The errors are a node that is no neighbour, a negative
// size, a key that is a NaN or cannot be compared, and an exchange that has failed
// or is closed.
func (c *Conn[K, V]) Offer(to int, key K, v V, size int64) error {
	c.driver.Lock()
	defer c.driver.Unlock()
	if err := c.check(key); err != nil {
		return err
	}
	consumer := c.neighbours[to]
	switch {
	case consumer == nil:
		return fmt.Errorf("exchange: cannot offer %s to node %d, which is not a neighbour of node %d", word(key), to, c.node.Index())
	case size < 0:
		return fmt.Errorf("exchange: the size of %s is negative (%d)", word(key), size)
	case consumer.gone:
		return nil
	case consumer.offers == nil:
		consumer.offers = map[int64]offer[V]{}
	}
	number, charged := c.nextSerial(), min(size, math.MaxInt64-c.unpulled)
	consumer.offers[number] = offer[V]{v, size, charged}
	c.kept++
	c.unpulled += charged
	c.send(consumer, frame[K, V]{Kind: kindOffer, Offer: number, Key: key, Size: size})
	c.settle()
	c.stats.PeakUnpulled = max(c.stats.PeakUnpulled, c.unpulled)
	return c.driver.Err()
}

// Throttle waits while this node's offers that are neither pulled nor dropped come to
// more than limit bytes. Call it before making each value, to bound a producer's memory.
//
// It cannot make a request wait for ever. While a consumer waits for an offer that
// this node may have yet to make, Throttle lets one through for each round trip,
// whatever the limit. After [Conn.Request] that is true of all the consumer's
// neighbours, and after [Conn.RequestFrom] only of the one that it names.
//
// If ctx ends first, the error wraps ctx.Err().
func (c *Conn[K, V]) Throttle(ctx context.Context, limit int64) error {
	c.driver.Lock()
	defer c.driver.Unlock()
	if limit < 0 {
		return fmt.Errorf("exchange: the limit of Throttle is negative (%d)", limit)
	}
	if err := cmp.Or(c.checkOpen(), ctx.Err()); err != nil || c.unpulled <= limit {
		return err
	}
	t := &throttle{limit: limit}
	c.throttles = append(c.throttles, t)
	for _, consumer := range c.untold {
		if !consumer.gone {
			c.send(consumer, frame[K, V]{Kind: kindHeld})
		}
	}
	c.untold = c.untold[:0]
	c.settle()
	if err := c.throttling.Wait(ctx, &t.Waiter); err != nil {
		c.throttles = slices.DeleteFunc(c.throttles, func(other *throttle) bool { return other == t })
		return fmt.Errorf("exchange: waiting for offers to be pulled, with %d bytes unpulled and a limit of %d: %w", c.unpulled, limit, err)
	}
	return t.err
}

// endThrottles ends the calls of Throttle whose limit is at least so high.
func (c *Conn[K, V]) endThrottles(limit int64, err error) {
	waiting := c.throttles[:0]
	for _, t := range c.throttles {
		if t.limit < limit {
			waiting = append(waiting, t)
			continue
		}
		t.err = err
		t.Wake()
	}
	c.throttles = waiting
}

// giveMore answers a consumer that waits for an offer.
func (c *Conn[K, V]) giveMore(consumer *neighbour[V]) {
	c.untold = append(c.untold, consumer)
	c.endThrottles(0, nil)
}

func (c *Conn[K, V]) serve(consumer *neighbour[V], pull *frame[K, V]) {
	o := consumer.offers[pull.Offer]
	c.release(consumer, pull.Offer)
	c.send(consumer, frame[K, V]{Kind: kindValue, Offer: pull.Offer, Item: pull.Item, Size: o.size, Value: o.value})
}

func (c *Conn[K, V]) release(consumer *neighbour[V], number int64) {
	c.kept--
	c.unpulled -= consumer.offers[number].charged
	delete(consumer.offers, number)
}

func (c *Conn[K, V]) dropAll(consumer *neighbour[V]) {
	for number := range consumer.offers {
		c.release(consumer, number)
	}
	consumer.offers, consumer.gone = nil, true
}
