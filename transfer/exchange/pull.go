package exchange

// This file drives the deferral core, which decides when each item is pulled. The
// core knows items by serial number, since keys may repeat.

import (
	"math"
	"time"

	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/internal/deferral"
)

// receiver is this node's name in its own core.
const receiver = "here"

// A puller is the part of a Conn that goes with its core.
type puller[K comparable, V any] struct {
	core    *deferral.Core[int64]
	items   map[int64]*item[K, V]     // by the core's key
	pulling map[int64]*item[K, V]     // those that have a flight; nil if there is no budget
	overdue *item[K, V]               // see noteOverdue
	flights []*deferral.Flight[int64] // reused by each step
}

func newPuller[K comparable, V any](s settings) puller[K, V] {
	// With no pause, the core reviews a long queue in a batch after each event and
	// never on a timer, whose every tick explore would try in every order.
	policy := func(v deferral.View) time.Duration { return s.policy(transfer.View(v)) }
	p := puller[K, V]{core: deferral.New[int64](policy, s.budget, s.streams, deferral.Never), items: map[int64]*item[K, V]{}}
	p.core.LimitOnlySenders()
	if s.budget > 0 {
		p.pulling = map[int64]*item[K, V]{}
	}
	return p
}

// An item is an offer that has come to this node.
type item[K comparable, V any] struct {
	serial int64
	from   *neighbour[V]
	offer  int64 // the producer's number
	size   int64
	rank   int64

	claim  *claim[K, V]
	flight *deferral.Flight[int64] // while it is being pulled
	here   bool
	value  V
}

func (it *item[K, V]) slot() deferral.Slot[int64] {
	return deferral.Slot[int64]{Key: it.serial, To: receiver}
}

func (it *item[K, V]) before(other *item[K, V]) bool {
	return it.rank < other.rank || it.rank == other.rank && it.serial < other.serial
}

// rerank gives the item its place by when it is expected, and describes it for the core.
func (it *item[K, V]) rerank(expected deferral.Forecast) deferral.Item[int64] {
	it.rank = math.MaxInt64
	if expected.HasNeedBy {
		it.rank = int64(expected.NeedBy)
	}
	return deferral.Item[int64]{Key: it.serial, From: it.from.name, To: receiver, Size: it.size, Rank: it.rank}
}

func (c *Conn[K, V]) schedule(from *neighbour[V], f *frame[K, V], expected deferral.Forecast) *item[K, V] {
	it := &item[K, V]{serial: c.nextSerial(), from: from, offer: f.Offer, size: f.Size}
	c.items[it.serial] = it
	c.core.Ready(c.node.Now(), it.rerank(expected), expected)
	return it
}

func (c *Conn[K, V]) reschedule(it *item[K, V], expected deferral.Forecast) {
	c.core.Update(c.node.Now(), it.rerank(expected), expected)
}

// take acts on the claim of an item: when it is made, and again when the value comes.
func (c *Conn[K, V]) take(it *item[K, V]) {
	switch {
	case !it.claim.forget:
		c.noteOverdue(it)
		c.core.Request(c.node.Now(), it.slot())
		if !it.here {
			return
		}
		it.claim.Wake()
	case it.flight != nil:
		return // its bytes are on their way, and count until they are here
	case !it.here:
		c.send(it.from, frame[K, V]{Kind: kindDrop, Offer: it.offer})
	}
	c.core.Forget(it.slot())
	delete(c.items, it.serial)
}

// noteOverdue follows the request of an item. The budget keeps room for due items in
// the order of their ranks, so those of a producer that does not answer would stop all
// later ones. No clock can tell such a producer from a slow one, but the consumer can:
// it asks for a later item while a pull is unanswered. Until that pull is answered, the
// room goes to the items that can use it.
func (p *puller[K, V]) noteOverdue(requested *item[K, V]) {
	if p.overdue != nil || requested.here || requested.flight != nil {
		return
	}
	first := requested
	for _, it := range p.pulling {
		if it.from != requested.from && it.before(first) {
			first = it
		}
	}
	if first != requested {
		p.overdue = first
		p.core.KeepPlaces(false)
	}
}

// arrived takes in a value.
func (c *Conn[K, V]) arrived(f *frame[K, V]) {
	if c.left {
		return
	}
	it := c.items[f.Item]
	delete(c.pulling, it.serial)
	if it == c.overdue {
		c.overdue = nil
		c.core.KeepPlaces(true)
	}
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
		if c.pulling != nil {
			c.pulling[it.serial] = it
		}
		c.send(it.from, frame[K, V]{Kind: kindPull, Offer: it.offer, Item: it.serial})
	}
	c.driver.SetAlarm(c.core.Wake())
}
