package join

// This file handles frames in batches, for a protocol that has a Flush. What it sends
// by one port meanwhile travels as one message, where no one can tell the difference.
// That saves most of the engine's cost for each frame.

import (
	"fmt"
	"sync"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// maxBatch bounds how long the reader keeps the lock, in messages.
const maxBatch = 64

// A bundle is frames for one port, in order.
type bundle[F Frame] struct{ Frames []F }

type sparesKey[F Frame] struct{}

// sparesOf returns the run's pool of empty bundles.
func sparesOf[F Frame](n *netsim.Node) *sync.Pool {
	return door.Memo(n, sparesKey[F]{}, func() *sync.Pool {
		return &sync.Pool{New: func() any { return new(bundle[F]) }}
	})
}

// An outbox holds the bundles of the batch in hand.
type outbox[F Frame] struct {
	open   bool
	ports  []outPort[F] // nil until a batch has several frames
	filled []topology.Port
	spares *sync.Pool
}

type outPort[F Frame] struct {
	plain  bool
	bundle *bundle[F]
}

// handle hands the protocol the message that has come, and those that wait behind it.
// It returns the batch's memory, for the next one.
func (d *Driver[F]) handle(p Protocol[F], batch []netsim.Message[envelope[F]]) []netsim.Message[envelope[F]] {
	d.Lock()
	defer d.Unlock()
	if p.Flush != nil {
		batch = door.Drain(d.conn, batch, maxBatch)
		d.outbox.open = len(batch) > 1 || batch[0].Body.Bundle != nil
	}
	for i := 0; i < len(batch) && d.active(); i++ {
		d.unpack(p, &batch[i])
	}
	if p.Flush != nil && d.active() {
		p.Flush()
	}
	d.sendBundles()
	clear(batch)
	return batch[:0]
}

func (d *Driver[F]) unpack(p Protocol[F], msg *netsim.Message[envelope[F]]) {
	switch e := &msg.Body; {
	case e.Abort != nil:
		d.fail(fmt.Errorf("%s: node %d gave up: %w", d.name, e.Abort.node, e.Abort.err), e.Abort, true)
	case e.Bundle != nil:
		for i := 0; i < len(e.Bundle.Frames) && d.active(); i++ {
			p.Handle(msg.From, msg.Port, &e.Bundle.Frames[i])
		}
		d.outbox.recycle(e.Bundle)
	default:
		p.Handle(msg.From, msg.Port, &e.Frame)
	}
}

// Send sends a copy of a frame. If it cannot, the driver fails.
func (d *Driver[F]) Send(p topology.Port, f *F) {
	if b := d.bundleFor(p); b != nil {
		b.Frames = append(b.Frames, *f)
		return
	}
	d.send(p, envelope[F]{Frame: *f})
}

func (d *Driver[F]) send(p topology.Port, e envelope[F]) {
	if !d.active() {
		return
	}
	if err := d.conn.Send(p, e); err != nil {
		d.Fail(fmt.Errorf("%s: %w", d.name, err))
	}
}

// bundleFor returns nil if the next frame for port p must travel alone.
func (d *Driver[F]) bundleFor(p topology.Port) *bundle[F] {
	o := &d.outbox
	if !o.open {
		return nil
	}
	if o.ports == nil {
		o.ports = make([]outPort[F], d.node.Graph().Degree(d.node.Index()))
	}
	port := &o.ports[p]
	port.plain = port.plain || door.Plain(d.conn, p)
	if port.plain && port.bundle == nil {
		port.bundle = o.spares.Get().(*bundle[F])
		o.filled = append(o.filled, p)
	}
	return port.bundle
}

// sendBundles ends a batch.
func (d *Driver[F]) sendBundles() {
	o := &d.outbox
	for _, p := range o.filled {
		d.send(p, envelope[F]{Bundle: o.ports[p].bundle})
		o.ports[p].bundle = nil
	}
	o.open, o.filled = false, o.filled[:0]
}

func (o *outbox[F]) recycle(b *bundle[F]) {
	clear(b.Frames)
	b.Frames = b.Frames[:0]
	o.spares.Put(b)
}
