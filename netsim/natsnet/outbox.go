package natsnet

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/parley/parley/internal/sim/wire"
)

// batchBytes is the size at which a data frame takes no more envelopes. It is well
// under the usual max_payload, so that beats do not wait long behind data.
const batchBytes = 256 << 10

// An outbox is this host's queue of frames for one recipient: another host, or all.
// It publishes one frame at a time, and the envelopes that come meanwhile make up
// the next, so a lone message leaves at once and a flood travels in batches.
type outbox struct {
	from    hostID
	subject string
	queued  chan struct{}
	stored  atomic.Uint64 // frames that the broker has taken

	mu       sync.Mutex
	queue    [][]byte // the first may be on its way
	bytes    int
	numbered uint64
	emptied  chan struct{} // closed when the queue empties, if someone waits for that
	open     bool          // the last frame may take more envelopes
	address  []byte        // that of its last envelope
	scratch  []byte
}

func newOutbox(from hostID, subject string) *outbox {
	return &outbox{from: from, subject: subject, queued: make(chan struct{}, 1)}
}

// run publishes until the broker's context ends.
func (o *outbox) run(b *broker) error {
	for {
		select {
		case <-b.ctx.Done():
			return nil
		case <-o.queued:
		}
		for data := o.first(); data != nil; data = o.first() {
			subject := o.subject
			if kind(data[len(magic)+1]) == kindJoin {
				subject = b.names.joins() // which is never purged
			}
			if err := b.publish(subject, data); err != nil {
				return err
			}
			o.pop()
		}
	}
}

func (o *outbox) first() []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) == 0 {
		return nil
	}
	o.open = o.open && len(o.queue) > 1
	return o.queue[0]
}

func (o *outbox) pop() {
	o.stored.Add(1)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.bytes -= len(o.queue[0])
	o.queue[0], o.queue = nil, o.queue[1:]
	if len(o.queue) == 0 && o.emptied != nil {
		close(o.emptied)
		o.emptied = nil
	}
}

// flushed returns a channel that is closed once the broker has taken every frame.
func (o *outbox) flushed() <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) == 0 {
		now := make(chan struct{})
		close(now)
		return now
	}
	if o.emptied == nil {
		o.emptied = make(chan struct{})
	}
	return o.emptied
}

// say queues a frame.
func (o *outbox) say(f frame) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.push(f)
}

// push needs o.mu.
func (o *outbox) push(f frame) {
	o.numbered++
	f.from, f.number = o.from, o.numbered
	data := f.encode()
	o.queue, o.bytes = append(o.queue, data), o.bytes+len(data)
	select {
	case o.queued <- struct{}{}:
	default:
	}
}

// forward queues an envelope.
func (o *outbox) forward(p *wire.Envelope, limit frameLimit, maxQueue int) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.scratch = wire.AppendAddress(o.scratch[:0], p)
	address := o.scratch
	size := len(address) + len(p.Body) + wire.EnvelopeOverhead
	if headerSize+size > limit.bytes {
		return fmt.Errorf("%w: it takes %d bytes, and %s is %d", ErrTooLarge, headerSize+size, limit.name, limit.bytes)
	}
	if o.bytes+headerSize+size > maxQueue {
		return fmt.Errorf("%w: %d bytes wait for the broker, this message takes %d, and MaxQueue is %d", ErrQueueFull, o.bytes, headerSize+size, maxQueue)
	}
	if !o.open || len(o.queue[len(o.queue)-1])+size > min(batchBytes, limit.bytes) {
		o.push(frame{kind: kindData})
		o.open, o.address = true, o.address[:0]
	}
	if bytes.Equal(address, o.address) {
		address = nil
	} else {
		o.address, o.scratch = address, o.address
	}
	last := &o.queue[len(o.queue)-1]
	before := len(*last)
	*last = wire.AppendEnvelope(*last, address, p)
	o.bytes += len(*last) - before
	return nil
}
