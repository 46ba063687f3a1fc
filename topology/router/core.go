package router

// This file is the protocol of one node, as a state machine with no goroutine, lock
// or clock. credits.go has the part that concerns one link.
//
//  1. A message needs room in its pair's window, and a credit of class 0.
//  2. A packet that has made h hops needs a credit of class h for its next arc, and
//     waits for one in a queue of that arc and class.
//  3. A node frees the buffer when it forwards the packet or puts it in its inbox.
//     The inbox always accepts. So the highest class in use always moves, and by
//     induction so do all: there is no deadlock.
//  4. Reading a message earns its sender a receipt, which needs no credit.
//  5. A node that has stopped sending, has all its receipts, and has heard "quiet"
//     from its children says "quiet" to its parent. The root then says "end".

import (
	"fmt"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/topology"
)

type core[M any] struct {
	settings
	nodes, arcs int                            // of the graph, and out of this node
	emit        func(topology.Port, *frame[M]) // which copies the frame

	links []*link[M]      // by port; nil until used
	due   []topology.Port // links whose credits must go before this batch of frames ends
	pairs table[pair]     // by the other node
	inbox queue.Ring[Message[M]]

	// A frame that is given to emit would escape to the heap, so new ones are made here.
	packet  frame[M] // from this node, until it is sent
	control frame[M] // likewise, of any other kind

	transit     int // packets in the links' queues
	unconfirmed int // messages sent, for which no receipt has come
	awaited     int // children that are not yet quiet

	closed, quiet, ended bool
}

// A pair is what this node knows of the traffic between itself and another, or of
// that node's packets which pass through.
type pair struct {
	unconfirmed int // messages to it without a receipt
	unread      int // its messages in the inbox
	owed        int // its messages that were read, for which no receipt has gone

	// back is the port by which its first packet came. Each node on that packet's
	// way had such a port before this one did, so they lead back without a loop.
	back   int32
	heard  bool // back is set
	opened bool // a message has been sent to it
	asked  bool // it wants a receipt, once all that it has sent is read
	full   bool // it wants one as soon as any is read
}

func newCore[M any](s settings, emit func(topology.Port, *frame[M])) *core[M] {
	c := &core[M]{settings: s, emit: emit, awaited: len(s.down), links: make([]*link[M], s.graph.Degree(s.self)),
		nodes: s.graph.Len(), arcs: s.graph.OutDegree(s.self)}
	if c.nodes <= denseNodes {
		c.pairs.dense = denseNodes
	}
	return c
}

// route returns the port for a packet that has made so many hops.
func (c *core[M]) route(from, to, hops int) (topology.Port, error) {
	if to == c.self {
		return noPort, nil
	}
	var why string
	switch p, ok := c.next(c.self, to); {
	case hops >= c.nodes-1:
		why = fmt.Sprintf("NextPort leads round a loop, and is at node %d after %d hops", c.self, hops)
	case !ok:
		why = fmt.Sprintf("NextPort gives no port at node %d", c.self)
	case p < 0 || int(p) >= c.arcs:
		why = fmt.Sprintf("NextPort gives port %d, which is no arc out of node %d", p, c.self)
	default:
		return p, nil
	}
	return noPort, fmt.Errorf("router: %w: no route from node %d to node %d: %s", topology.ErrDisconnected, from, to, why)
}

// hasWindow and hasCredit are the two conditions for a send.
func (c *core[M]) hasWindow(to int) bool { return c.pairs.at(int32(to)).unconfirmed < c.window }

func (c *core[M]) hasCredit(p topology.Port) bool {
	return p == noPort || c.link(p).classes.at(0).used < c.buffer
}

// send starts a message on its way, by the port that route gave.
func (c *core[M]) send(to int, port topology.Port, body M) {
	p := c.pairs.at(int32(to))
	p.unconfirmed++
	c.unconfirmed++
	c.packet = frame[M]{Kind: kindPacket, From: int32(c.self), To: int32(to), Body: body,
		First: !p.opened, AsksReceipt: runsLow(p.unconfirmed, c.window), FillsWindow: p.unconfirmed == c.window}
	p.opened = true
	if port == noPort {
		c.deliver(&c.packet)
	} else {
		c.transmit(port, c.link(port).classes.at(0), &c.packet)
	}
	c.packet = frame[M]{} // to let go of the body
}

// handle takes a frame that came by a port. An error is a fault of the routing function.
// A call of returnDueCredits must follow each batch of frames.
func (c *core[M]) handle(port topology.Port, f *frame[M]) (err error) {
	c.regain(port, f.Credits)
	switch f.Kind {
	case kindPacket:
		err = c.arrive(port, f)
	case kindReceipt:
		c.passReceipt(f)
	case kindQuiet:
		c.awaited--
		c.checkQuiet()
	case kindEnd:
		c.end()
	}
	return err
}

func (c *core[M]) arrive(in topology.Port, f *frame[M]) error {
	if f.First {
		if p := c.pairs.at(f.From); !p.heard {
			p.back, p.heard = int32(in), true
		}
	}
	held := buffer{in, c.classOf(f), f.AsksCredit}
	f.Hops++
	out, err := c.route(int(f.From), int(f.To), int(f.Hops))
	switch {
	case err != nil:
		return err
	case out == noPort:
		c.free(held)
		c.deliver(f)
	default:
		c.forward(out, f, held)
	}
	return nil
}

func (c *core[M]) deliver(f *frame[M]) {
	c.inbox.Push(Message[M]{From: int(f.From), Hops: int(f.Hops), Body: f.Body})
	p := c.pairs.at(f.From)
	p.unread++
	p.asked = p.asked || f.AsksReceipt
	p.full = p.full || f.FillsWindow
	c.confirm(f.From, p)
}

// read takes the oldest message from the inbox, which is not empty.
func (c *core[M]) read() Message[M] {
	m := c.inbox.Pop()
	p := c.pairs.at(int32(m.From))
	p.unread--
	p.owed++
	c.confirm(int32(m.From), p)
	return m
}

// confirm sends one receipt for all that was read, if the sender may be waiting for
// it: because its window is full or filling, or for the end, which cannot come before
// this node has closed and has read all that it holds.
func (c *core[M]) confirm(sender int32, p *pair) {
	if p.owed > 0 && (p.full || p.unread == 0 && (p.asked || c.closed) || int(sender) == c.self) {
		c.control = frame[M]{Kind: kindReceipt, From: int32(c.self), To: sender, Count: p.owed}
		p.owed, p.asked, p.full = 0, false, false
		c.passReceipt(&c.control)
	}
}

func (c *core[M]) passReceipt(f *frame[M]) {
	if int(f.To) != c.self {
		c.post(topology.Port(c.pairs.at(f.To).back), f)
		return
	}
	c.pairs.at(f.From).unconfirmed -= f.Count
	c.unconfirmed -= f.Count
	c.checkQuiet()
}

// close notes that this node will send no more.
func (c *core[M]) close() {
	if c.closed {
		return
	}
	c.closed = true
	for node, p := range c.pairs.all {
		c.confirm(node, p)
	}
	c.checkQuiet()
}

func (c *core[M]) checkQuiet() {
	if c.quiet || !c.closed || c.unconfirmed > 0 || c.awaited > 0 {
		return
	}
	c.quiet = true
	if c.up == noPort {
		c.end()
	} else {
		c.emit(c.up, c.signal(kindQuiet))
	}
}

func (c *core[M]) end() {
	c.ended = true
	for _, p := range c.down {
		c.emit(p, c.signal(kindEnd))
	}
}

// signal returns a frame that has nothing but its kind.
func (c *core[M]) signal(k kind) *frame[M] {
	c.control = frame[M]{Kind: k}
	return &c.control
}
