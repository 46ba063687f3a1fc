package deferral

import (
	"math"
	"time"
)

// A Flight is one attempt to send an item. The driver reports its end exactly
// once, with Delivered or Failed.
type Flight[K comparable] struct {
	Item    Item[K]
	Attempt int // from 1

	record   *record[K] // nil once abandoned
	link     *link[K]
	began    time.Duration
	prefetch bool

	started, preempted bool
	role               role
	places             *[2]entry[Flight[K]] // in the shares of its two ends; only with preemption
}

// launch gives r its streams and budget.
func (c *Core[K]) launch(r *record[K]) *Flight[K] {
	l := r.link
	l.from.busy++
	l.to.busy++
	if !r.asked() {
		r.charged = min(r.item.Size, math.MaxInt64-l.to.held) // only a budget keeps the sum in range
		l.to.held += r.charged
		l.to.peak = max(l.to.peak, l.to.held)
	}
	f := &Flight[K]{record: r, link: l, prefetch: !r.asked()}
	r.flight = f
	if c.preempt {
		f.places = new([2]entry[Flight[K]])
		c.classify(f)
		c.displace(f)
	}
	c.delist(r)
	r.state = flying
	return f
}

// start appends f to flights, unless it must wait for a cancelled send to end.
func (c *Core[K]) start(now time.Duration, f *Flight[K], flights []*Flight[K]) []*Flight[K] {
	if !c.canStart(f) {
		return flights
	}
	r := f.record
	r.attempts++
	f.Item, f.Attempt, f.began, f.started = r.item, int(r.attempts), now, true
	c.flights++
	for _, p := range f.link.ends() {
		p.running++
	}
	c.classify(f)
	return append(flights, f)
}

// land frees the flight's streams and returns its record, or nil if abandoned.
func (c *Core[K]) land(f *Flight[K]) *record[K] {
	c.assign(f, landed)
	for _, p := range f.link.ends() {
		p.busy--
		if f.started {
			p.running--
		}
		if p.waiting.root != nil {
			c.freed = append(c.freed, p)
		}
	}
	if f.started {
		c.flights--
	}
	c.offer(f.link)
	if f.record != nil {
		f.record.flight = nil
	}
	return f.record
}

// Delivered ends a flight that succeeded, and reports whether that answers the
// item's requests: it does unless the flight was abandoned.
func (c *Core[K]) Delivered(now time.Duration, f *Flight[K]) (answered bool) {
	r := c.land(f)
	if r == nil {
		return false
	}
	r.state = delivered
	c.unsent--
	f.link.wire.observe(f.Item.Size, now-f.began)
	if f.link.learning > 0 {
		c.invalidate(f.link.to) // to bring their weights up to date
	}
	if r.asked() {
		c.noteGap(r)
	}
	return true
}

// Failed ends a flight that failed, to be tried again after a pause or not, and
// reports whether its error answers the item's requests. An item that is given
// up starts afresh on its next request. A preempted flight is no failure: its
// item waits again, whatever after and again say.
func (c *Core[K]) Failed(now time.Duration, f *Flight[K], after time.Duration, again bool) (answered bool) {
	r := c.land(f)
	if r == nil {
		return false
	}
	c.refund(r)
	if f.preempted {
		r.attempts--
		c.enlist(r)
		return false
	}
	if again && after != Never && (r.asked() || !c.closed) {
		c.shelve(r, resting, Add(now, max(after, 0)))
		return false
	}
	r.attempts = 0
	if f.prefetch && r.asked() {
		// A request gets an attempt of its own, whether it came just before
		// the prefetch failed or just after.
		c.enlist(r)
		return false
	}
	r.ticket = 0
	c.shelve(r, aside, Never)
	return true
}
