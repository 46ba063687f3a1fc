package exchange

// This file drives the deferral core, which decides when each item is pulled. The
// core knows items by serial number, since keys may repeat.

import (
	"math"

	"github.com/parley/parley/transfer/internal/deferral"
)

// receiver is this node's name in its own core.
const receiver = "here"

// An item is an offer that has come to this node.
type item[K comparable, V any] struct {
	serial int64
	from   *neighbour[V]
	offer  int64 // the producer's number
	size   int64

	claim  *claim[K, V]
	flight *deferral.Flight[int64] // while it is being pulled
	here   bool
	value  V
}

func (it *item[K, V]) slot() deferral.Slot[int64] {
	return deferral.Slot[int64]{Key: it.serial, To: receiver}
}

func (it *item[K, V]) describe(expected deferral.Forecast) deferral.Item[int64] {
	rank := int64(math.MaxInt64)
	if expected.HasNeedBy {
		rank = int64(expected.NeedBy)
	}
	return deferral.Item[int64]{Key: it.serial, From: it.from.name, To: receiver, Size: it.size, Rank: rank}
}

func (c *Conn[K, V]) schedule(from *neighbour[V], f frame[K, V], expected deferral.Forecast) *item[K, V] {
	it := &item[K, V]{serial: c.nextSerial(), from: from, offer: f.Offer, size: f.Size}
	c.items[it.serial] = it
	c.core.Ready(c.node.Now(), it.describe(expected), expected)
	return it
}

func (c *Conn[K, V]) reschedule(it *item[K, V], expected deferral.Forecast) {
	c.core.Update(c.node.Now(), it.describe(expected), expected)
}

// take acts on the claim of an item: when it is made, and again when the value comes.
func (c *Conn[K, V]) take(it *item[K, V]) {
	switch {
	case !it.claim.forget:
		c.core.Request(c.node.Now(), it.slot())
		if !it.here {
			return
		}
		it.claim.Wake()
	case it.flight != nil:
		return // its bytes are on their way, and count until they are here
	case !it.here:
		c.driver.Send(it.from.port, &frame[K, V]{Kind: kindDrop, Offer: it.offer})
	}
	c.core.Forget(it.slot())
	delete(c.items, it.serial)
}

// arrived takes in a value.
func (c *Conn[K, V]) arrived(f frame[K, V]) {
	if c.left {
		return
	}
	it := c.items[f.Item]
	c.core.Delivered(c.node.Now(), it.flight)
	it.flight, it.here, it.value = nil, true, f.Value
	if it.claim != nil {
		c.take(it)
	}
	c.advance()
}

// advance pulls what is due, and sets the alarm for what will be.
func (c *Conn[K, V]) advance() {
	if c.left || c.driver.Err() != nil {
		return
	}
	c.flights = c.core.Advance(c.node.Now(), c.flights[:0])
	for _, f := range c.flights {
		it := c.items[f.Item.Key]
		it.flight = f
		c.driver.Send(it.from.port, &frame[K, V]{Kind: kindPull, Offer: it.offer, Item: it.serial})
	}
	c.driver.SetAlarm(c.core.Wake())
}
