package natsnet

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/parley/parley/internal/sim/remote"
)

// batchBytes is the size at which a data frame takes no more parcels. It is well
// under the usual max_payload, so that beats do not wait long behind data.
const batchBytes = 256 << 10

// A lane is this host's queue of frames for one recipient: another host, or all.
// It publishes one frame at a time, and the parcels that come meanwhile make up
// the next, so a lone message leaves at once and a flood travels in batches.
type lane struct {
	from    hostID
	subject string
	bell    chan struct{}
	stored  atomic.Uint64 // frames that the broker has taken

	mu       sync.Mutex
	queue    [][]byte // the first may be on its way
	bytes    int
	numbered uint64
	emptied  chan struct{} // closed when the queue empties, if someone waits for that
	open     bool          // the last frame may take more parcels
	address  []byte        // that of its last parcel
	scratch  []byte
}

func newLane(from hostID, subject string) *lane {
	return &lane{from: from, subject: subject, bell: make(chan struct{}, 1)}
}

// run publishes until the broker's context ends.
func (l *lane) run(b *broker) error {
	for {
		select {
		case <-b.ctx.Done():
			return nil
		case <-l.bell:
		}
		for data := l.first(); data != nil; data = l.first() {
			subject := l.subject
			if kind(data[len(magic)+1]) == kindJoin {
				subject = b.names.joins() // which is never purged
			}
			if err := b.publish(subject, data); err != nil {
				return err
			}
			l.pop()
		}
	}
}

func (l *lane) first() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) == 0 {
		return nil
	}
	l.open = l.open && len(l.queue) > 1
	return l.queue[0]
}

func (l *lane) pop() {
	l.stored.Add(1)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.bytes -= len(l.queue[0])
	l.queue[0], l.queue = nil, l.queue[1:]
	if len(l.queue) == 0 && l.emptied != nil {
		close(l.emptied)
		l.emptied = nil
	}
}

// flushed returns a channel that is closed once the broker has taken every frame.
func (l *lane) flushed() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) == 0 {
		now := make(chan struct{})
		close(now)
		return now
	}
	if l.emptied == nil {
		l.emptied = make(chan struct{})
	}
	return l.emptied
}

// say queues a frame.
func (l *lane) say(f frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.push(f)
}

// push needs l.mu.
func (l *lane) push(f frame) {
	l.numbered++
	f.from, f.number = l.from, l.numbered
	data := f.encode()
	l.queue, l.bytes = append(l.queue, data), l.bytes+len(data)
	select {
	case l.bell <- struct{}{}:
	default:
	}
}

// forward queues a parcel.
func (l *lane) forward(p *remote.Envelope, maxPayload, maxQueue int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.scratch = appendAddress(l.scratch[:0], p)
	address := l.scratch
	size := len(address) + len(p.Body) + parcelOverhead
	if headerSize+size > maxPayload {
		return fmt.Errorf("%w: it takes %d bytes, and the broker's max_payload is %d", ErrTooLarge, headerSize+size, maxPayload)
	}
	if l.bytes+headerSize+size > maxQueue {
		return fmt.Errorf("%w: %d bytes wait for the broker, this message takes %d, and MaxQueue is %d", ErrQueueFull, l.bytes, headerSize+size, maxQueue)
	}
	if !l.open || len(l.queue[len(l.queue)-1])+size > min(batchBytes, maxPayload) {
		l.push(frame{kind: kindData})
		l.open, l.address = true, l.address[:0]
	}
	if bytes.Equal(address, l.address) {
		address = nil
	} else {
		l.address, l.scratch = address, l.address
	}
	last := &l.queue[len(l.queue)-1]
	before := len(*last)
	*last = appendParcel(*last, address, p)
	l.bytes += len(*last) - before
	return nil
}
