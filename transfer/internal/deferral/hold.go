package deferral

// This file decides when an item is due: it keeps the policy's view of each
// unsent item, and a timer for the end of its hold.

import (
	"math"
	"time"
)

// Advance brings the core up to now, and appends the sends to start to flights.
func (c *Core[K]) Advance(now time.Duration, flights []*Flight[K]) []*Flight[K] {
	c.now = now
	for {
		if e := c.reviews.first(); e != nil && e.order.major <= int64(now) {
			c.review(now, e.value)
		} else if len(c.undecided) > 0 {
			for _, r := range c.undecided {
				if r.undecided {
					c.decide(now, r, r.backlog())
				}
			}
			clear(c.undecided)
			c.undecided = c.undecided[:0]
		} else if e := c.timers.first(); e != nil && e.order.major <= int64(now) {
			c.decide(now, e.value, e.value.backlog())
		} else if len(c.freed) > 0 {
			flights = c.resume(now, flights)
		} else if c.runnable.first() != nil {
			flights = c.dispatch(now, flights)
		} else {
			return flights
		}
	}
}

// Wake returns the time of the next call to Advance if nothing happens before
// it, or Never.
func (c *Core[K]) Wake() time.Duration {
	if len(c.undecided) > 0 {
		return 0
	}
	wake := Never
	if e := c.timers.first(); e != nil {
		wake = time.Duration(e.order.major)
	}
	if e := c.reviews.first(); e != nil {
		wake = min(wake, time.Duration(e.order.major))
	}
	return wake
}

// enlist counts r among its receiver's unsent items, to be looked at by the next
// Advance. Deciding there and not here lets a driver report all that happened at
// one instant before anything is chosen.
func (c *Core[K]) enlist(r *record[K]) {
	c.weigh(r)
	r.become(fresh)
	c.reconsider(r)
}

// shelve is enlist for an item that is left alone until the given time.
func (c *Core[K]) shelve(r *record[K], s state, until time.Duration) {
	c.weigh(r)
	c.wait(r, s, until)
}

// delist undoes enlist, wherever r has got to since.
func (c *Core[K]) delist(r *record[K]) {
	c.unplace(r)
	r.become(aside)
	c.unweigh(r)
}

func (c *Core[K]) reconsider(r *record[K]) {
	if !r.undecided {
		r.undecided = true
		c.undecided = append(c.undecided, r)
	}
}

// weigh adds r to the backlog of the items that are needed after it.
func (c *Core[K]) weigh(r *record[K]) {
	need := order{math.MaxInt64, r.item.Rank, r.serial}
	if r.asked() {
		need = order{math.MinInt64, r.ticket, r.serial}
	} else if r.forecast.HasNeedBy {
		need.major = int64(r.forecast.NeedBy)
	}
	r.link.to.unsent.add(&r.need, r, need, r.wire())
	c.weighed(r, 1)
}

func (c *Core[K]) unweigh(r *record[K]) {
	r.link.to.unsent.remove(&r.need)
	c.weighed(r, -1)
}

func (c *Core[K]) weighed(r *record[K], items int) {
	if !r.forecast.HasWire {
		r.link.learning += items
	}
	c.moved(r.link.to, &r.need)
}

func (c *Core[K]) wait(r *record[K], s state, until time.Duration) {
	r.become(s)
	if r.place.value != nil && r.place.order.major == int64(until) {
		return
	}
	c.timers.remove(&r.place)
	if until != Never {
		c.timers.add(&r.place, r, order{major: int64(until), serial: r.serial})
	}
}

func (c *Core[K]) unplace(r *record[K]) {
	r.undecided = false
	if r.state == queued {
		c.dequeue(r)
	} else {
		c.timers.remove(&r.place)
	}
}

func (r *record[K]) wire() int64 {
	if r.forecast.HasWire {
		return int64(max(r.forecast.Wire, 0))
	}
	return int64(r.link.wire.estimate(r.item.Size))
}

func (r *record[K]) backlog() int64 {
	if r.asked() {
		return 0 // the policy has no say
	}
	return r.link.to.unsent.through(r.need.order)
}

// decide queues an item, holds it, or sets it aside.
func (c *Core[K]) decide(now time.Duration, r *record[K], backlog int64) {
	r.undecided = false
	if !r.asked() {
		if c.closed || c.budget > 0 && r.item.Size > c.budget {
			c.wait(r, aside, Never)
			return
		}
		v := View{
			Age:       now - r.since,
			MeanGap:   r.link.gaps.mean(),
			Wire:      time.Duration(r.need.weight),
			Backlog:   time.Duration(backlog),
			HasNeedBy: r.forecast.HasNeedBy,
		}
		if v.HasNeedBy {
			v.Until = Add(r.forecast.NeedBy, -now)
		}
		if hold := c.policy(v); hold > 0 {
			if r.state == queued {
				c.dequeue(r)
			}
			until := Add(now, hold)
			if set := time.Duration(r.place.order.major); r.place.value != nil && set > now && until != Never {
				// Asking too early is harmless, and cheaper than moving the
				// timer each time that a hold changes. One that must move
				// leaves room for the hold to shrink again.
				if until < set {
					set = until - hold/16
				}
				until = set
			}
			c.wait(r, held, until)
			return
		}
	}
	if r.state != queued {
		c.timers.remove(&r.place)
		c.enqueue(r)
	}
}

// noteGap is called once for an item, when it is both requested and delivered.
func (c *Core[K]) noteGap(r *record[K]) {
	r.link.gaps.observe(r.askedAt - r.readyAt)
	if r.link.holding > 0 {
		c.invalidate(r.link.to)
	}
}
