package router

// This file is the core's flow control on one link.
//
// Credits go back in batches. A node keeps them until some other frame goes that
// way, or the sender asks. A sender always asks with the packet that takes its last
// credit of a class, and is answered at the latest when that packet moves on. So
// keeping credits cannot cause a deadlock, and the two ends need not have the same
// Buffer. Receipts are batched in the same way.

import (
	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/topology"
)

// runsLow reports whether a sender that has just taken the used-th of limit credits
// should ask for some back. Asking half-way too keeps a long pipeline full.
func runsLow(used, limit int) bool { return used == limit || used > 1 && used == limit/2 }

// A link is the state of one port, in both directions.
type link[M any] struct {
	classes table[class[M]] // of the packets that go out
	owed    batch           // for those that came in
	due     bool            // the batch has been asked for
}

// A class is the state of one arc for the packets that have made one number of hops.
type class[M any] struct {
	used  int // credits taken
	queue queue.Ring[queued[M]]
}

// A buffer is what a packet occupies at this node: one credit of the link that it came by.
type buffer struct {
	port  topology.Port
	class int32
	asked bool
}

type queued[M any] struct {
	packet frame[M]
	held   buffer
}

func (c *core[M]) link(p topology.Port) *link[M] {
	if c.links[p] == nil {
		c.links[p] = &link[M]{classes: table[class[M]]{dense: denseClasses}}
	}
	return c.links[p]
}

func (c *core[M]) classOf(f *frame[M]) int32 { return min(f.Hops, c.lastClass) }

// free notes that the link's far end is owed a credit.
func (c *core[M]) free(b buffer) {
	l := c.link(b.port)
	if !l.owed.add(b.class) {
		c.post(b.port, c.signal(kindCredit))
		l.owed.add(b.class)
	}
	if b.asked {
		c.callIn(b.port)
	}
}

// callIn has the credits that a link is owed sent before this batch of frames ends.
func (c *core[M]) callIn(p topology.Port) {
	if l := c.link(p); !l.due {
		l.due = true
		c.due = append(c.due, p)
	}
}

// returnDueCredits ends a batch of frames: it sends the credits that no other frame took along.
func (c *core[M]) returnDueCredits() {
	for _, p := range c.due {
		if c.links[p].due {
			c.post(p, c.signal(kindCredit))
		}
	}
	c.due = c.due[:0]
}

// post sends a frame, and with it all the credits that its link is owed.
func (c *core[M]) post(p topology.Port, f *frame[M]) {
	l := c.link(p)
	f.Credits, l.owed, l.due = l.owed, batch{}, false
	c.emit(p, f)
}

// forward sends a packet on, or queues it until there is a credit.
func (c *core[M]) forward(out topology.Port, f *frame[M], held buffer) {
	k := c.link(out).classes.at(c.classOf(f))
	if k.used < c.buffer { // then the queue is empty, so this overtakes nothing
		c.transmit(out, k, f)
		c.free(held)
		return
	}
	k.queue.Push(queued[M]{*f, held})
	c.transit++
	if held.asked && c.link(held.port).owed.count(held.class) > 0 {
		c.callIn(held.port) // its sender need not wait for this one
	}
}

func (c *core[M]) transmit(out topology.Port, k *class[M], f *frame[M]) {
	k.used++
	f.AsksCredit = runsLow(k.used, c.buffer)
	c.post(out, f)
}

// regain takes back credits, and spends them on the packets that wait.
func (c *core[M]) regain(p topology.Port, credits batch) {
	for class, count := range credits.all {
		k := c.link(p).classes.at(class)
		k.used -= count
		for k.used < c.buffer && k.queue.Len() > 0 {
			q := k.queue.First()
			c.transmit(p, k, &q.packet)
			c.free(q.held)
			k.queue.Pop()
			c.transit--
		}
	}
}
