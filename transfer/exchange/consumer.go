package exchange

// This file has the consumer's calls. line.go matches them with offers, and pull.go
// moves the items.

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/parley/parley/internal/join"
	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/internal/deferral"
)

// Expect says that the next Request of key will come in about this long. Items are
// pulled in the order in which they are expected, and those that are not expected
// last. It may come before or after the offer; after it, the policy's hold begins anew.
func (c *Conn[K, V]) Expect(key K, in time.Duration) {
	c.driver.Lock()
	defer c.driver.Unlock()
	if c.check(key) != nil {
		return
	}
	l := c.line(key)
	l.expected = deferral.Forecast{NeedBy: deferral.Add(c.node.Now(), in), HasNeedBy: true}
	if len(l.offers) > 0 {
		c.reschedule(l.offers[0], l.expected)
		c.advance()
		c.settle()
	}
}

// Request returns the value offered under key, and forgets it. If the item is not
// here it is pulled ahead of its producer's unrequested ones, whatever the policy and
// the budget, as soon as a stream to that producer is free. A key's n-th Request or
// Forget takes its n-th offer to arrive, from any node, and a Request may come before
// its offer.
//
// If every neighbour's function has returned and the key is not on offer, the error
// wraps [transfer.ErrUnknown]. No other error matches that, even if a node gave up with
// it. To wait even then for an offer by this node itself, use [Conn.RequestFrom].
//
// If ctx ends first, the error wraps ctx.Err(), and the item is left for the next
// call. One that was on offer is still pulled, outside the budget.
func (c *Conn[K, V]) Request(ctx context.Context, key K) (V, error) {
	return c.request(ctx, &claim[K, V]{key: key})
}

// RequestFrom is [Conn.Request] for the offers of one node: a neighbour, or this node
// itself. While it waits, other producers keep to the limits of their [Conn.Throttle].
// The error wraps [transfer.ErrUnknown] once that node's function has returned.
func (c *Conn[K, V]) RequestFrom(ctx context.Context, from int, key K) (v V, err error) {
	producer := c.neighbours[from]
	if producer == nil {
		return v, fmt.Errorf("exchange: cannot request %s from node %d, which is not a neighbour of node %d", word(key), from, c.node.Index())
	}
	return c.request(ctx, &claim[K, V]{key: key, from: producer})
}

func (c *Conn[K, V]) request(ctx context.Context, r *claim[K, V]) (v V, err error) {
	c.driver.Lock()
	defer c.driver.Unlock()
	if err := cmp.Or(c.check(r.key), ctx.Err()); err != nil {
		return v, join.Mask(err, transfer.ErrUnknown)
	}
	possible := c.claim(r)
	c.settle()
	switch {
	case !possible:
		return v, r.unknown()
	case r.item != nil && r.item.here:
		c.stats.Hits++
		return r.item.value, nil
	}
	c.stats.Stalls++
	began := c.node.Now()
	err = c.requesting.Wait(ctx, &r.Waiter)
	c.stats.StallTime = deferral.Add(c.stats.StallTime, c.node.Now()-began)
	switch {
	case err != nil:
		defer c.settle()
		return v, c.withdraw(r, join.Mask(err, transfer.ErrUnknown))
	case r.err != nil:
		return v, r.err
	}
	return r.item.value, nil
}

func (r *claim[K, V]) unknown() error {
	if r.from != nil {
		return fmt.Errorf("exchange: key %s: node %s has left without offering it: %w", word(r.key), r.from.name, transfer.ErrUnknown)
	}
	return fmt.Errorf("exchange: key %s: no neighbour is left to offer it: %w", word(r.key), transfer.ErrUnknown)
}

// Forget takes the key's next offer in place of a Request, and drops it. Its share of
// the budget is freed: at once, or when it arrives if it is on its way. Forget may
// come before the offer. An item that is neither requested nor forgotten keeps its
// share until the node's function returns.
func (c *Conn[K, V]) Forget(key K) {
	c.driver.Lock()
	defer c.driver.Unlock()
	if c.check(key) == nil {
		c.claim(&claim[K, V]{key: key, forget: true})
		c.settle()
	}
}
