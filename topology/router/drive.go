package router

// This file reports events to the core, and serves the calls that were waiting for
// them. Everything here runs under the driver's lock.

import (
	"cmp"
	"maps"
	"slices"

	"github.com/parley/parley/topology"
)

func (c *Conn[M]) emit(p topology.Port, f *frame[M]) {
	if f.Kind == kindPacket {
		c.stats.ByPort[p]++
	}
	c.driver.Send(p, f)
}

func (c *Conn[M]) handle(_ int, p topology.Port, f *frame[M]) {
	// A sender waits only at an obstacle that is blocked. Forwarding replaces f's credits.
	credited := f.Credits.count(0) > 0 && !c.core.hasCredit(p)
	confirmed := f.Kind == kindReceipt && int(f.To) == c.core.self && !c.core.hasWindow(int(f.From))
	if err := c.core.handle(p, f); err != nil {
		c.driver.Fail(err)
		return
	}
	c.stats.PeakTransit = max(c.stats.PeakTransit, c.core.transit)
	if credited {
		c.admit(creditAt(p))
	}
	if confirmed {
		c.admit(windowOf(int(f.From)))
	}
	c.settle()
}

// admit serves the senders that wait at o, for as long as it is clear. One that
// meets its other obstacle goes on to wait there.
func (c *Conn[M]) admit(o obstacle) {
	for waiting := c.senders[o]; len(waiting) > 0; waiting = c.senders[o] {
		s := waiting[0]
		next, blocked := c.obstacle(s.to, s.port)
		if blocked && next == o {
			return
		}
		c.senders[o] = shift(waiting)
		if blocked {
			s.waitsAt, c.senders[next] = next, append(c.senders[next], s)
			continue
		}
		c.send(s.to, s.port, s.body)
		s.err = c.driver.Err()
		s.Wake()
	}
}

// shift drops the first of a list. A list of one keeps its memory.
func shift[T any](list []*T) []*T {
	list[0] = nil
	if len(list) == 1 {
		return list[:0]
	}
	return list[1:]
}

// settle hands the inbox to those who wait for it, and passes on the end.
func (c *Conn[M]) settle() {
	c.stats.PeakInbox = max(c.stats.PeakInbox, c.core.inbox.Len())
	for c.core.inbox.Len() > 0 && (c.left || len(c.readers) > 0) {
		if c.left {
			c.core.read()
			c.stats.Discarded++
			continue
		}
		r := c.readers[0]
		r.msg, c.readers = c.read(), shift(c.readers)
		r.Wake()
	}
	if !c.left && !c.core.ended {
		return
	}
	if err := c.endOfMessages(); err != nil {
		for _, r := range c.readers {
			r.err = err
			r.Wake()
		}
		c.readers = nil
	}
	if c.core.ended {
		c.driver.Finish()
	}
}

func (c *Conn[M]) closeSend() {
	inOrder := func(a, b obstacle) int { return cmp.Or(cmp.Compare(a.port, b.port), cmp.Compare(a.node, b.node)) }
	for _, o := range slices.SortedFunc(maps.Keys(c.senders), inOrder) {
		for _, s := range c.senders[o] {
			s.err = errSendClosed
			s.Wake()
		}
	}
	clear(c.senders)
	c.core.close()
	c.settle()
}

func (c *Conn[M]) leave() {
	c.left = true
	c.closeSend()
}
