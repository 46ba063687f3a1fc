package deferral

// This file hands out streams and budget to the items that are due.
//
// A send needs a stream at both ends. So that a freed stream need not search
// all of a node's peers, a link with work waits at whichever end stopped it, in
// the order of its first item. An end that has room offers its first link to
// Core.runnable, where the best offer either starts or is parked again.

import "time"

// A port is one node's streams in one direction.
type port[K comparable] struct {
	busy   int // flights that have been launched, and have not landed
	parked heap[link[K]]
	crowding[K]
	shares[K]
}

type receiver[K comparable] struct {
	port[K]
	serial     int64
	held, peak int64            // unrequested bytes, sent or on their way
	claims     queue[record[K]] // due and unrequested, by rank, weighing their size
	unsent     queue[record[K]] // by need, weighing their wire time
	holding    int              // unsent items that the policy holds
	pass[K]
}

// A link is an ordered pair of nodes.
type link[K comparable] struct {
	from  *port[K]
	to    *receiver[K]
	queue heap[record[K]] // requested items in order of request, then due ones by rank
	place handle[link[K]]
	in    *heap[link[K]] // the queue that place is in, or was in last
	gaps  gaps
	wire  wireModel

	holding  int // items that the policy holds, whose views include gaps
	learning int // unsent items that take their wire time from wire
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
			c.senders[from] = new(newPort(c.sending))
		}
		if c.receivers[to] == nil {
			c.receivers[to] = &receiver[K]{port: newPort(c.sending.other), serial: c.nextSerial(), pass: pass[K]{cursor: beforeAll, headEnd: afterAll}}
		}
		l = &link[K]{from: c.senders[from], to: c.receivers[to], in: &c.runnable}
		c.links[[2]string{from, to}] = l
	}
	return l
}

func (l *link[K]) ends() [2]*port[K] { return [2]*port[K]{l.from, &l.to.port} }

func (l *link[K]) moveTo(q *heap[link[K]]) {
	l.in.remove(&l.place)
	if head := l.queue.first(); head != nil {
		l.in = q
		q.add(&l.place, l, head.order)
	}
}

func (c *Core[K]) enqueue(r *record[K]) {
	r.become(queued)
	at := order{demanded, r.ticket, r.serial}
	if !r.asked() {
		at = order{prefetched, r.item.Rank, r.serial}
		if c.budget > 0 {
			r.claim = &entry[record[K]]{}
			r.link.to.claims.add(r.claim, r, at, r.item.Size)
		}
	}
	if r.link.queue.first() == nil {
		r.link.setWorking(true)
		c.noteOpen(r.link)
	}
	r.link.queue.add(&r.place, r, at)
	r.link.moveTo(&c.runnable)
}

func (c *Core[K]) dequeue(r *record[K]) {
	if r.claim != nil {
		r.link.to.claims.remove(r.claim)
		r.claim = nil
	}
	r.link.queue.remove(&r.place)
	if r.link.queue.first() == nil {
		r.link.setWorking(false)
	}
	r.link.moveTo(&c.runnable)
	c.offer(r.link)
}

// hasRoom reports whether p has a stream for the item at the given place.
func (c *Core[K]) hasRoom(p *port[K], at order) bool {
	return p.busy < p.side.streams || c.preempt && at.major == demanded && p.requested < p.side.streams
}

// admits reports whether the receiver can take the first item of a link. A
// prefetch must fit the budget along with every due item ahead of it, whoever
// sends those, so that it never takes the room that an earlier one waits for.
func (c *Core[K]) admits(l *link[K]) bool {
	rx, at := l.to, l.place.order
	switch {
	case !c.hasRoom(&rx.port, at):
		return false
	case c.budget == 0 || at.major == demanded:
		return true
	case c.greedy:
		return l.queue.first().value.item.Size <= c.budget-rx.held
	}
	return rx.claims.through(at) <= c.budget-rx.held
}

// offer lets each end of l put forward its first parked link, if it has room.
func (c *Core[K]) offer(l *link[K]) {
	c.noteOpen(l)
	if !c.lookAcross(l.from) {
		if e := l.from.parked.first(); e != nil && c.hasRoom(l.from, e.order) {
			e.value.moveTo(&c.runnable)
		}
	}
	if !c.lookAcross(&l.to.port) {
		if e := l.to.parked.first(); e != nil && c.admits(e.value) {
			e.value.moveTo(&c.runnable)
		}
	}
}

func (c *Core[K]) dispatch(now time.Duration, flights []*Flight[K]) []*Flight[K] {
	e := c.runnable.first()
	switch l := e.value; {
	case !c.admits(l):
		l.moveTo(&l.to.parked)
		c.offer(l)
	case !c.hasRoom(l.from, e.order):
		l.moveTo(&l.from.parked)
		c.offer(l)
	default:
		flights = c.start(now, c.launch(l.queue.first().value), flights)
	}
	return flights
}

func (c *Core[K]) refund(r *record[K]) {
	r.link.to.held -= r.charged
	r.charged = 0
	c.offer(r.link)
}
