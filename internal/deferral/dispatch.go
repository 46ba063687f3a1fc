package deferral

// This file hands out streams and budget to the items that are due.
//
// A send needs a stream at both ends. So that a freed stream need not search
// all of a node's peers, a link with work waits at whichever end stopped it, in
// the order of its first item. An end that has room offers its first link to
// Core.runnable, where the best offer either starts or is parked again.

import (
	"math"
	"time"
)

// A port is one node's streams in one direction.
type port[K comparable] struct {
	busy   int
	parked queue[link[K]]
}

type receiver[K comparable] struct {
	port[K]
	serial     int64
	held, peak int64            // unrequested bytes, sent or on their way
	claims     queue[record[K]] // due and unrequested, by rank, weighing their size
	unsent     queue[record[K]] // by need, weighing their wire time

	review entry[receiver[K]] // in Core.reviews
	cursor order              // in unsent: how far the review has got

	stale     bool // something changed after this pass began
	headStale bool // and after its last batch
}

// A link is an ordered pair of nodes.
type link[K comparable] struct {
	from  *port[K]
	to    *receiver[K]
	queue queue[record[K]] // requested items in order of request, then due ones by rank
	place entry[link[K]]
	in    *queue[link[K]] // the queue that place is in, or was in last
	gaps  gaps
	wire  wireModel
}

// The major part of the order in a link's queue.
const (
	demanded = iota
	prefetched
)

func (c *Core[K]) link(from, to string) *link[K] {
	l := c.links[[2]string{from, to}]
	if l == nil {
		if c.senders[from] == nil {
			c.senders[from] = &port[K]{}
		}
		if c.receivers[to] == nil {
			c.receivers[to] = &receiver[K]{serial: c.nextSerial(), cursor: beforeAll}
		}
		l = &link[K]{from: c.senders[from], to: c.receivers[to], in: &c.runnable}
		c.links[[2]string{from, to}] = l
	}
	return l
}

func (l *link[K]) moveTo(q *queue[link[K]]) {
	l.in.remove(&l.place)
	if head := l.queue.first(); head != nil {
		l.in = q
		q.add(&l.place, l, head.order, 0)
	}
}

func (c *Core[K]) enqueue(r *record[K]) {
	r.state = queued
	at := order{demanded, r.ticket, r.serial}
	if !r.asked() {
		at = order{prefetched, r.item.Rank, r.serial}
		if c.budget > 0 {
			r.claim = &entry[record[K]]{}
			r.link.to.claims.add(r.claim, r, at, r.item.Size)
		}
	}
	r.link.queue.add(&r.place, r, at, 0)
	r.link.moveTo(&c.runnable)
}

func (c *Core[K]) dequeue(r *record[K]) {
	if r.claim != nil {
		r.link.to.claims.remove(r.claim)
		r.claim = nil
	}
	r.link.queue.remove(&r.place)
	r.link.moveTo(&c.runnable)
	c.offer(r.link)
}

// admits reports whether the receiver can take the item at the given place. A
// prefetch must fit the budget along with every due item ahead of it, whoever
// sends those, so that it never takes the room that an earlier one waits for.
func (c *Core[K]) admits(rx *receiver[K], at order) bool {
	return rx.busy < c.streams &&
		(c.budget == 0 || at.major == demanded || rx.claims.through(at) <= c.budget-rx.held)
}

// offer lets each end of l put forward its first parked link, if it has room.
func (c *Core[K]) offer(l *link[K]) {
	if e := l.from.parked.first(); e != nil && l.from.busy < c.streams {
		e.value.moveTo(&c.runnable)
	}
	if e := l.to.parked.first(); e != nil && c.admits(l.to, e.order) {
		e.value.moveTo(&c.runnable)
	}
}

func (c *Core[K]) dispatch(now time.Duration, flights []*Flight[K]) []*Flight[K] {
	e := c.runnable.first()
	switch l := e.value; {
	case !c.admits(l.to, e.order):
		l.moveTo(&l.to.parked)
		c.offer(l)
	case l.from.busy >= c.streams:
		l.moveTo(&l.from.parked)
		c.offer(l)
	default:
		flights = append(flights, c.launch(now, l.queue.first().value))
	}
	return flights
}

func (c *Core[K]) refund(r *record[K]) {
	r.link.to.held -= r.charged
	r.charged = 0
	c.offer(r.link)
}

// A Flight is one attempt to send an item. The driver reports its end exactly
// once, with Delivered or Failed.
type Flight[K comparable] struct {
	Item    Item[K]
	Attempt int // from 1

	record   *record[K] // nil once abandoned
	link     *link[K]
	began    time.Duration
	prefetch bool
}

func (c *Core[K]) launch(now time.Duration, r *record[K]) *Flight[K] {
	l := r.link
	c.flights++
	l.from.busy++
	l.to.busy++
	if !r.asked() {
		r.charged = min(r.item.Size, math.MaxInt64-l.to.held) // only a budget keeps the sum in range
		l.to.held += r.charged
		l.to.peak = max(l.to.peak, l.to.held)
	}
	c.delist(r)
	r.attempts++
	r.state = flying
	r.flight = &Flight[K]{Item: r.item, Attempt: int(r.attempts), record: r, link: l, began: now, prefetch: !r.asked()}
	return r.flight
}

// land frees the flight's streams and returns its record, or nil if abandoned.
func (c *Core[K]) land(f *Flight[K]) *record[K] {
	c.flights--
	f.link.from.busy--
	f.link.to.busy--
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
	c.changed(f.link.to)
	if r.asked() {
		c.noteGap(r)
	}
	return true
}

// Failed ends a flight that failed, to be tried again after a pause or not, and
// reports whether its error answers the item's requests. An item that is given
// up starts afresh on its next request.
func (c *Core[K]) Failed(now time.Duration, f *Flight[K], after time.Duration, again bool) (answered bool) {
	r := c.land(f)
	if r == nil {
		return false
	}
	c.refund(r)
	if again && after != Never && (r.asked() || !c.closed) {
		c.enlist(r, resting, Add(now, max(after, 0)))
		return false
	}
	r.attempts = 0
	if f.prefetch && r.asked() {
		// A request gets an attempt of its own, whether it came just before
		// the prefetch failed or just after.
		c.enlist(r, held, now)
		return false
	}
	r.ticket = 0
	c.enlist(r, aside, Never)
	return true
}
