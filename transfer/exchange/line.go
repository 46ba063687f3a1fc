package exchange

// This file matches the consumer's calls with the offers that have come, key by key.

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/parley/parley/internal/join"
	"github.com/parley/parley/transfer/internal/deferral"
)

// A line is what is unmatched under one key. None of its claims takes any of its offers.
type line[K comparable, V any] struct {
	offers   []*item[K, V] // in order of arrival
	claims   []*claim[K, V]
	expected deferral.Forecast // of the next Request or Forget
}

// A claim is a call of Request, RequestFrom or Forget.
type claim[K comparable, V any] struct {
	join.Waiter
	serial int64
	key    K
	from   *neighbour[V] // nil for any
	forget bool
	item   *item[K, V] // nil until it is matched
	err    error
}

func (r *claim[K, V]) takes(it *item[K, V]) bool { return r.from == nil || r.from == it.from }

func (c *Conn[K, V]) line(key K) *line[K, V] {
	l := c.lines[key]
	if l == nil {
		l = &line[K, V]{}
		c.lines[key] = l
	}
	return l
}

// tidy follows a change to a line.
func (c *Conn[K, V]) tidy(key K, l *line[K, V]) {
	if len(l.offers) == 0 && len(l.claims) == 0 && !l.expected.HasNeedBy {
		delete(c.lines, key)
	}
	c.advance()
}

// without drops one of a list. Dropping the first takes constant time.
func without[T any](list []*T, i int) []*T {
	if i > 0 {
		return slices.Delete(list, i, i+1)
	}
	list[0] = nil
	return list[1:]
}

// claim gives r the oldest offer that it takes, or puts it in line. It reports false
// if there is no such offer, and none can come.
func (c *Conn[K, V]) claim(r *claim[K, V]) bool {
	l := c.line(r.key)
	l.expected = deferral.Forecast{}
	r.serial = c.nextSerial()
	i := slices.IndexFunc(l.offers, r.takes)
	possible := i >= 0 || c.mayCome(r)
	switch {
	case i >= 0:
		it := l.offers[i]
		l.offers = without(l.offers, i)
		c.match(it, r)
	case possible:
		l.claims = append(l.claims, r)
		c.countWaiting(r, +1)
		c.askHeld(r)
	}
	c.tidy(r.key, l)
	return possible
}

// mayCome reports whether an offer for r can still come. This node's own would keep
// every request waiting for ever, so they count only if r names it.
func (c *Conn[K, V]) mayCome(r *claim[K, V]) bool {
	if r.from != nil {
		return !r.from.gone
	}
	return c.present > 0
}

// offered takes in an offer.
func (c *Conn[K, V]) offered(from *neighbour[V], f *frame[K, V]) {
	if c.left {
		return // the producer drops it when it hears "bye"
	}
	l := c.line(f.Key)
	var expected deferral.Forecast
	if len(l.offers) == 0 && len(l.claims) == 0 {
		expected = l.expected
	}
	c.place(l, c.schedule(from, f, expected))
	c.tidy(f.Key, l)
}

// place gives an offer to the oldest claim that takes it, or puts it in line.
func (c *Conn[K, V]) place(l *line[K, V], it *item[K, V]) {
	i := slices.IndexFunc(l.claims, func(r *claim[K, V]) bool { return r.takes(it) })
	if i < 0 {
		at, _ := slices.BinarySearchFunc(l.offers, it, func(a, b *item[K, V]) int { return cmp.Compare(a.serial, b.serial) })
		l.offers = slices.Insert(l.offers, at, it)
		return
	}
	r := l.claims[i]
	l.claims = without(l.claims, i)
	c.countWaiting(r, -1)
	c.match(it, r)
}

func (c *Conn[K, V]) match(it *item[K, V], r *claim[K, V]) {
	it.claim, r.item = r, it
	c.take(it)
}

// withdraw undoes a request whose wait ended with err, and says what it waited for.
func (c *Conn[K, V]) withdraw(r *claim[K, V], err error) error {
	l := c.line(r.key)
	defer c.tidy(r.key, l)
	if it := r.item; it != nil {
		it.claim = nil
		c.place(l, it)
		return fmt.Errorf("exchange: waiting for node %s to send key %s: %w", it.from.name, word(r.key), err)
	}
	l.claims = without(l.claims, slices.Index(l.claims, r))
	c.countWaiting(r, -1)
	if r.from != nil {
		return fmt.Errorf("exchange: waiting for node %s to offer key %s: %w", r.from.name, word(r.key), err)
	}
	return fmt.Errorf("exchange: waiting for an offer of key %s: %w", word(r.key), err)
}

// endRequests fails the requests that can no longer be met: those for which no offer
// can come, and all once this node has left.
func (c *Conn[K, V]) endRequests() {
	var ended []*claim[K, V]
	over := func(r *claim[K, V]) bool { return c.left || !c.mayCome(r) }
	for _, l := range c.lines {
		for _, r := range l.claims {
			if over(r) {
				c.countWaiting(r, -1)
				ended = append(ended, r)
			}
		}
		l.claims = slices.DeleteFunc(l.claims, over)
	}
	if c.left {
		for _, it := range c.items {
			if it.claim != nil {
				ended = append(ended, it.claim)
			}
		}
	}
	slices.SortFunc(ended, func(a, b *claim[K, V]) int { return cmp.Compare(a.serial, b.serial) }) // not a map's order
	for _, r := range ended {
		r.err = errClosed
		if !c.left {
			r.err = r.unknown()
		}
		r.Wake()
	}
}

// countWaiting keeps count of the requests that have no offer.
func (c *Conn[K, V]) countWaiting(r *claim[K, V], change int) {
	switch {
	case r.forget:
	case r.from != nil:
		r.from.awaited += change
	default:
		c.awaited += change
	}
}

// heldBack takes in a producer's word that it is throttled.
func (c *Conn[K, V]) heldBack(producer *neighbour[V]) {
	if c.awaited > 0 || producer.awaited > 0 {
		c.send(producer, frame[K, V]{Kind: kindMore})
	} else {
		c.held = append(c.held, producer)
	}
}

// askHeld asks for more from the throttled producers that may owe r its offer.
func (c *Conn[K, V]) askHeld(r *claim[K, V]) {
	if r.forget {
		return
	}
	held := c.held
	c.held = held[:0]
	for _, producer := range held {
		c.heldBack(producer)
	}
}
