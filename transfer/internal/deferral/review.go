package deferral

// This file asks the policy again when its view of the held items changes.
//
// One event can change the view of every item held for a receiver, and a policy
// is opaque, so the only way to learn the effect is to ask. That review goes in
// batches, earliest need first: a short queue is always up to date, and a long
// one costs no call more than two batches.

import (
	"math"
	"time"
)

const (
	reviewBatch = 64

	// turnsPerPause is the number of batches that the passes of all receivers
	// get between them in one pause; the heads of their queues get as many again.
	// With a batch for each, a few hundred long queues would take all of the
	// driver's time.
	turnsPerPause = 4

	// changesPerTurn paces a pass in its place where there is no timer.
	changesPerTurn = 4
)

var (
	beforeAll = order{math.MinInt64, math.MinInt64, math.MinInt64}
	afterAll  = order{math.MaxInt64, math.MaxInt64, math.MaxInt64}
)

// A pass is the state of a receiver's review.
type pass[K comparable] struct {
	review  handle[receiver[K]] // in Core.reviews
	cursor  order               // in unsent: how far the pass has got
	headEnd order               // the last place in the first batch; afterAll if unknown, or the queue is short
	rested  time.Duration       // when the head of the queue may have a batch again
	turn    time.Duration       // when the pass may go on
	reviews uint                // for changesPerTurn

	stale     bool // something changed after this pass began
	headStale bool // and after its last batch
}

// moved notes that an item has joined or left the receiver's unsent items, which
// changes the backlog of those behind it.
func (c *Core[K]) moved(rx *receiver[K], e *entry[record[K]]) {
	matters := e.weight > 0 && rx.holding > 0
	rx.stale = rx.stale || matters
	if rx.headEnd.less(e.order) {
		if matters {
			c.awaken(rx)
		}
		return
	}
	rx.headEnd = afterAll
	// During a pass, any move may bring an item that is out of date into the head.
	if matters || rx.review.value != nil {
		c.refreshHead(rx)
	}
}

func (c *Core[K]) awaken(rx *receiver[K]) {
	if rx.review.value == nil {
		c.reviews.add(&rx.review, rx, order{serial: rx.serial})
	}
}

// invalidate has all the receiver's unsent items reviewed, held or not.
func (c *Core[K]) invalidate(rx *receiver[K]) {
	rx.stale = true
	c.refreshHead(rx)
}

// refreshHead has the items that are needed first reviewed: at once, or during a
// pass at the next turn that is free for a head.
func (c *Core[K]) refreshHead(rx *receiver[K]) {
	if rx.review.value != nil && !rx.headStale {
		turn := max(Add(c.headTurn, c.pause/turnsPerPause), c.now)
		if at := int64(max(turn, rx.rested)); at < rx.review.order.major {
			c.headTurn = turn
			c.reviews.remove(&rx.review)
			c.reviews.add(&rx.review, rx, order{major: at, serial: rx.serial})
		}
	}
	rx.headStale = true
	c.awaken(rx)
}

// review does the next batch of a pass over the receiver's unsent items. Those
// needed first cannot wait for a long pass to come round, and get a batch too.
func (c *Core[K]) review(now time.Duration, rx *receiver[K]) {
	c.reviews.remove(&rx.review)
	begins := rx.cursor == beforeAll
	if begins {
		rx.stale = false
	} else if rx.headStale {
		c.batch(now, rx, beforeAll)
	}
	rx.headStale = false
	rx.reviews++
	if begins || now >= rx.turn && (c.pause != Never || rx.reviews%changesPerTurn == 0) {
		rx.cursor = c.batch(now, rx, rx.cursor)
	}
	if rx.cursor == beforeAll && !rx.stale || c.pause == Never {
		return
	}
	rx.rested = Add(now, c.pause)
	if now >= rx.turn {
		c.turn = max(Add(c.turn, c.pause/turnsPerPause), rx.rested)
		rx.turn = c.turn
	}
	c.reviews.add(&rx.review, rx, order{major: int64(rx.turn), serial: rx.serial})
}

// batch reviews the items that follow a place. It returns the place of the last,
// or beforeAll if none is left.
func (c *Core[K]) batch(now time.Duration, rx *receiver[K], after order) order {
	backlog, left, last := rx.unsent.through(after), reviewBatch, after
	finished := rx.unsent.walk(after, func(e *entry[record[K]]) bool {
		if left == 0 {
			return false
		}
		left--
		last = e.order
		e.weight = e.value.wire()
		backlog = Add(backlog, e.weight)
		if e.value.state == held {
			c.decide(now, e.value, backlog)
		}
		return true
	})
	if after == beforeAll {
		rx.headEnd = last
		if finished {
			rx.headEnd = afterAll
		}
	}
	if finished {
		return beforeAll
	}
	return last
}
