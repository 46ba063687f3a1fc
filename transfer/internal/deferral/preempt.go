package deferral

// This file lets a request take the stream of a running prefetch.
//
// The request is launched at once, which reserves a stream at both of its ends,
// and starts when the cancelled sends have returned. Leaving it in its queue
// until then would not do: if both ends were full, a prefetch would take the
// first stream to come free while the request still waited for the second.

import (
	"math"
	"time"
)

// shares is what a port's flights are doing. Only running is kept without preemption.
type shares[K comparable] struct {
	running    int              // started, and not landed
	requested  int              // flights that cannot be displaced, started or not
	cancelled  int              // flights that are about to free their stream
	prefetches queue[Flight[K]] // least urgent first
	waiting    queue[Flight[K]] // not started, in order of request
}

// A role is where a flight counts in the shares of its ends.
type role uint8

const (
	landed role = iota
	prefetching
	waiting
	serving
	cancelled
)

// Preempt turns preemption on, before any other call. A request that lacks a
// stream then displaces the least urgent prefetch, and an Update to another
// sender displaces the item's own flight. The driver must call Cancelled after
// each Advance.
func (c *Core[K]) Preempt() { c.preempt = true }

// Cancelled returns the flights that have been displaced since the last call.
// The driver cancels them, and reports their ends as usual.
func (c *Core[K]) Cancelled() []*Flight[K] {
	flights := c.displaced
	c.displaced = nil
	return flights
}

// Preempted reports whether the flight has been displaced.
func (f *Flight[K]) Preempted() bool { return f.preempted }

// classify brings f's role up to date after a change to it or its record.
func (c *Core[K]) classify(f *Flight[K]) {
	switch {
	case !c.preempt:
	case f.record == nil || f.preempted:
		c.assign(f, cancelled)
	case !f.record.asked():
		c.assign(f, prefetching)
	case f.started:
		c.assign(f, serving)
	default:
		c.assign(f, waiting)
	}
}

func (c *Core[K]) assign(f *Flight[K], to role) {
	if !c.preempt {
		return
	}
	for i, p := range f.link.ends() {
		place, r := &f.places[i], f.record
		switch f.role {
		case prefetching:
			p.prefetches.remove(place)
		case waiting:
			p.waiting.remove(place)
			p.requested--
		case serving:
			p.requested--
		case cancelled:
			p.cancelled--
		}
		switch to {
		case prefetching:
			p.prefetches.add(place, f, r.dispensability(), 0)
		case waiting:
			p.waiting.add(place, f, order{major: r.ticket, serial: r.serial}, 0)
			p.requested++
		case serving:
			p.requested++
		case cancelled:
			p.cancelled++
		}
	}
	f.role = to
}

// dispensability puts the highest rank first, then the latest need (or none),
// then the latest arrival. Unlike negation, ^ reverses an order without overflow.
func (r *record[K]) dispensability() order {
	need := time.Duration(math.MaxInt64)
	if r.forecast.HasNeedBy {
		need = r.forecast.NeedBy
	}
	return order{^r.item.Rank, ^int64(need), ^r.serial}
}

// displace cancels a prefetch at each end that launching f has overfilled.
func (c *Core[K]) displace(f *Flight[K]) {
	ends := f.link.ends()
	if e := ends[1].prefetches.first(); e != nil && e.value.link == f.link {
		ends[0], ends[1] = ends[1], ends[0] // that one makes room at both ends
	}
	for _, p := range ends {
		if p.busy-p.cancelled > p.side.streams {
			c.cancel(p.prefetches.first().value)
		}
	}
}

func (c *Core[K]) cancel(f *Flight[K]) {
	if !f.preempted {
		f.preempted = true
		c.displaced = append(c.displaced, f)
		c.classify(f)
		c.offer(f.link)
	}
}

// redirect follows an Update of an item that has a flight.
func (c *Core[K]) redirect(r *record[K]) {
	switch f := r.flight; {
	case !c.preempt || f.link == r.link:
		c.classify(f)
	case f.started:
		c.cancel(f)
	default:
		c.land(f)
		c.enlist(r)
	}
}

func (c *Core[K]) canStart(f *Flight[K]) bool {
	return f.link.from.running < f.link.from.side.streams && f.link.to.running < f.link.to.side.streams
}

// resume starts a flight that waited for the last port in Core.freed, or else
// takes that port off the list.
func (c *Core[K]) resume(now time.Duration, flights []*Flight[K]) []*Flight[K] {
	var next *Flight[K]
	c.freed[len(c.freed)-1].waiting.walk(beforeAll, func(e *entry[Flight[K]]) bool {
		if c.canStart(e.value) {
			next = e.value
		}
		return next == nil
	})
	if next == nil {
		c.freed = c.freed[:len(c.freed)-1]
		return flights
	}
	return c.start(now, next, flights)
}
