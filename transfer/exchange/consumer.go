package exchange

// This file matches the consumer's calls with the offers that have come, key by
// key. pull.go moves the items.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/parley/parley/internal/join"
	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/internal/deferral"
)

// A line is what is unmatched under one key: offers or claims, but never both.
type line[K comparable, V any] struct {
	offers   []*item[K, V] // in order of arrival
	claims   []*claim[K, V]
	expected deferral.Forecast // of the next Request or Forget
}

// A claim is a call of Request or Forget.
type claim[K comparable, V any] struct {
	join.Waiter
	serial int64
	forget bool
	item   *item[K, V] // nil until it is matched
	err    error
}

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
	}
}

// Request returns the value offered under key, and forgets it. If the item is not
// here it is pulled ahead of all unrequested ones, whatever the policy and the
// budget, as soon as a stream is free. A key's n-th Request or Forget takes its n-th
// offer to arrive, from any neighbour, and a Request may come before its offer.
//
// If every neighbour's function has returned and none offered the key, the error
// wraps [transfer.ErrUnknown]. No other error matches that, even if a node gave up with
// it. If ctx ends first, the error wraps ctx.Err(), and the item is left for the next
// call. One that was on offer is still pulled, outside the budget.
func (c *Conn[K, V]) Request(ctx context.Context, key K) (v V, err error) {
	c.driver.Lock()
	defer c.driver.Unlock()
	if err := cmp.Or(c.check(key), ctx.Err()); err != nil {
		return v, join.Mask(err, transfer.ErrUnknown)
	}
	r := &claim[K, V]{}
	if !c.claim(key, r) {
		return v, unknown(key)
	}
	if r.item != nil && r.item.here {
		c.stats.Hits++
		return r.item.value, nil
	}
	c.stats.Stalls++
	began := c.node.Now()
	err = c.room.Wait(ctx, &r.Waiter)
	c.stats.StallTime = deferral.Add(c.stats.StallTime, c.node.Now()-began)
	switch {
	case err != nil:
		return v, c.withdraw(key, r, join.Mask(err, transfer.ErrUnknown))
	case r.err != nil:
		return v, r.err
	}
	return r.item.value, nil
}

func unknown[K any](key K) error {
	return fmt.Errorf("exchange: key %s: no neighbour is left to offer it: %w", word(key), transfer.ErrUnknown)
}

// Forget takes the key's next offer in place of a Request, and drops it. Its share of
// the budget is freed: at once, or when it arrives if it is on its way. Forget may
// come before the offer. An item that is neither requested nor forgotten keeps its
// share until the node's function returns.
func (c *Conn[K, V]) Forget(key K) {
	c.driver.Lock()
	defer c.driver.Unlock()
	if c.check(key) == nil {
		c.claim(key, &claim[K, V]{forget: true})
	}
}

func (c *Conn[K, V]) line(key K) *line[K, V] {
	l := c.lines[key]
	if l == nil {
		l = &line[K, V]{}
		c.lines[key] = l
	}
	return l
}

// claim gives r the key's oldest offer, or puts it in line. It reports false if
// there is no offer, and none can come.
func (c *Conn[K, V]) claim(key K, r *claim[K, V]) bool {
	l := c.line(key)
	possible := len(l.offers) > 0 || c.present > 0
	l.expected = (deferral.Forecast{})
	if possible {
		r.serial = c.nextSerial()
		l.claims = append(l.claims, r)
	}
	c.match(key, l)
	return possible
}

// offered takes in an offer.
func (c *Conn[K, V]) offered(from *neighbour[V], f frame[K, V]) {
	if c.left {
		return // the producer drops it when it hears "bye"
	}
	l := c.line(f.Key)
	var expected deferral.Forecast
	if len(l.offers) == 0 && len(l.claims) == 0 {
		expected = l.expected
	}
	l.offers = append(l.offers, c.schedule(from, f, expected))
	c.match(f.Key, l)
}

// match follows a change to a line.
func (c *Conn[K, V]) match(key K, l *line[K, V]) {
	if len(l.offers) > 0 && len(l.claims) > 0 {
		it, r := l.offers[0], l.claims[0]
		l.offers[0], l.claims[0] = nil, nil
		l.offers, l.claims = l.offers[1:], l.claims[1:]
		it.claim, r.item = r, it
		c.take(it)
	}
	if len(l.offers) == 0 && len(l.claims) == 0 && !l.expected.HasNeedBy {
		delete(c.lines, key)
	}
	c.advance()
}

// withdraw undoes a request whose wait ended with err, and says what it waited for.
func (c *Conn[K, V]) withdraw(key K, r *claim[K, V], err error) error {
	l := c.line(key)
	if it := r.item; it == nil {
		l.claims = slices.DeleteFunc(l.claims, func(other *claim[K, V]) bool { return other == r })
		err = fmt.Errorf("exchange: waiting for an offer of key %s: %w", word(key), err)
	} else {
		it.claim = nil
		at, _ := slices.BinarySearchFunc(l.offers, it, func(a, b *item[K, V]) int { return cmp.Compare(a.serial, b.serial) })
		l.offers = slices.Insert(l.offers, at, it)
		err = fmt.Errorf("exchange: waiting for node %s to send key %s: %w", it.from.name, word(key), err)
	}
	c.match(key, l)
	return err
}

// endRequests fails the requests that can no longer be met: those without an offer
// when the last neighbour has left, and all when this node has.
func (c *Conn[K, V]) endRequests(all bool) {
	var ended []*claim[K, V]
	for key, l := range c.lines {
		for _, r := range l.claims {
			r.err, ended = unknown(key), append(ended, r)
		}
		l.claims = nil
	}
	if all {
		for _, it := range c.items {
			if it.claim != nil {
				ended = append(ended, it.claim)
			}
		}
	}
	slices.SortFunc(ended, func(a, b *claim[K, V]) int { return cmp.Compare(a.serial, b.serial) }) // not a map's order
	for _, r := range ended {
		if all {
			r.err = errClosed
		}
		r.Wake()
	}
}
