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

const reviewBatch = 64

var beforeAll = order{math.MinInt64, math.MinInt64, math.MinInt64}

// changed notes that the views of the receiver's items may be out of date.
func (c *Core[K]) changed(rx *receiver[K]) {
	rx.stale, rx.headStale = true, true
	if rx.review.value == nil {
		c.reviews.add(&rx.review, rx, order{serial: rx.serial}, 0)
	}
}

// review does the next batch of a pass over the receiver's unsent items. Those
// needed first cannot wait for a long pass to come round, and get a batch too.
func (c *Core[K]) review(now time.Duration, rx *receiver[K]) {
	c.reviews.remove(&rx.review)
	if rx.cursor == beforeAll {
		rx.stale = false
	} else if rx.headStale {
		c.batch(now, rx, beforeAll)
	}
	rx.headStale = false
	rx.cursor = c.batch(now, rx, rx.cursor)
	if (rx.cursor != beforeAll || rx.stale) && c.pause != Never {
		c.reviews.add(&rx.review, rx, order{major: int64(Add(now, c.pause)), serial: rx.serial}, 0)
	}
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
	if finished {
		return beforeAll
	}
	return last
}
