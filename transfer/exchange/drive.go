package exchange

// This file takes in frames and other events. Everything here runs under the driver's lock.

import (
	"github.com/parley/parley/internal/join"
	"github.com/parley/parley/topology"
)

// send sends a frame. A call of settle must follow.
func (c *Conn[K, V]) send(to *neighbour[V], f frame[K, V]) {
	if to == c.self {
		c.loopback.Push(f)
	} else {
		c.driver.Send(to.port, &f)
	}
}

// settle ends each call and event. A node's items for itself take the same steps as
// any other, but here, with no message and in no time.
func (c *Conn[K, V]) settle() {
	for c.loopback.Len() > 0 {
		f := c.loopback.Pop()
		c.receive(c.self, &f)
	}
	c.endThrottles(c.unpulled, nil)
	if c.left && c.kept == 0 {
		c.driver.Finish()
	}
}

func (c *Conn[K, V]) handle(from int, _ topology.Port, f *frame[K, V]) {
	c.receive(c.neighbours[from], f)
	c.settle()
}

func (c *Conn[K, V]) receive(from *neighbour[V], f *frame[K, V]) {
	switch f.Kind {
	case kindOffer:
		c.offered(from, f)
	case kindValue:
		c.arrived(f)
	case kindHeld:
		c.heldBack(from)
	case kindPull:
		c.serve(from, f)
	case kindDrop:
		c.release(from, f.Offer)
	case kindMore:
		c.giveMore(from)
	case kindBye:
		c.dropAll(from)
		c.present--
		if c.present == 0 || from.awaited > 0 {
			c.endRequests()
		}
	}
}

func (c *Conn[K, V]) ring() {
	c.advance()
	c.settle()
}

func (c *Conn[K, V]) leave() {
	c.left = true
	c.driver.SetAlarm(join.Never)
	c.endRequests()
	c.endThrottles(0, errClosed)
	c.dropAll(c.self)
	for _, to := range c.others {
		c.send(to, frame[K, V]{Kind: kindBye})
	}
	c.settle()
}
