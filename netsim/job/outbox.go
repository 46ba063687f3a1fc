package job

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/internal/sim/wire"
)

const (
	// segmentSize fits the 60,000 bytes that every transport carries, and a full window
	// fits the 4 MiB that Serve queues for one name.
	segmentSize = 48 << 10
	// maxBacklog is the bytes that may wait for one member, before a node's Send waits too.
	maxBacklog = 4 << 20
	// segmentRecords takes the place of segmentSize in virtual time.
	segmentRecords = 16
)

// An outbox joins the records for one member, and cuts them into segments. So small
// messages share a packet, and a large one spans many. Nodes write to it without the
// member's lock.
type outbox struct {
	// virtual says that no Send can wait, and that no size may decide anything. Gob's
	// numbers for types depend on what the program has encoded before, so sizes differ
	// between two programs that replay one seed.
	virtual bool

	mu      sync.Mutex
	room    sync.Cond
	sealed  queue.Ring[[]byte] // chunks of records, oldest first
	open    []byte             // the chunk after those
	records int                // in open
	chunk   int                // the capacity of the next chunk
	size    int                // bytes in all of them
	address []byte             // of the last message
	sent    uint64             // messages
	closed  bool               // no node will read any more messages
}

func (o *outbox) init(virtual bool) { o.virtual, o.room.L, o.chunk = virtual, &o.mu, 256 }

// write adds a record of the protocol's own.
func (o *outbox) write(kind record, body []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	start := o.begin(kind, len(body))
	o.open = append(o.open, body...)
	o.end(start)
}

// post adds a message, once there is room. That depends on the network, but never on a
// node, so the wait cannot cause a deadlock. It reports whether the outbox was empty.
func (o *outbox) post(address []byte, v *wire.Envelope) (first bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.size >= maxBacklog && !o.virtual && !o.closed {
		o.room.Wait()
	}
	if o.closed {
		return false
	}
	first = o.size == 0
	if bytes.Equal(address, o.address) {
		address = nil
	} else {
		o.address = address
	}
	start := o.begin(recordMessage, wire.EnvelopeOverhead+len(address)+len(v.Body))
	o.open = wire.AppendEnvelope(o.open, address, v)
	o.end(start)
	o.sent++
	return first
}

// begin makes room for a record whose body has at most size bytes, and returns its place.
func (o *outbox) begin(kind record, size int) (start int) {
	size += recordHeader
	if o.virtual && o.records == segmentRecords {
		o.seal(0)
	}
	if !o.virtual && cap(o.open)-len(o.open) < size {
		o.chunk = min(2*o.chunk, segmentSize)
		o.seal(max(size, o.chunk))
	}
	start = len(o.open)
	o.open = append(o.open, byte(kind), 0, 0, 0, 0)
	return start
}

func (o *outbox) end(start int) {
	binary.BigEndian.PutUint32(o.open[start+1:], uint32(len(o.open)-start-recordHeader))
	o.size += len(o.open) - start
	o.records++
}

// seal begins a new chunk.
func (o *outbox) seal(capacity int) {
	if len(o.open) > 0 {
		o.sealed.Push(o.open)
	}
	o.open, o.records = make([]byte, 0, capacity), 0
}

// take removes the next segment, which is empty if nothing waits.
func (o *outbox) take() []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	chunk := &o.open
	if o.sealed.Len() > 0 {
		chunk = o.sealed.First()
	}
	size := len(*chunk)
	if !o.virtual {
		size = min(size, segmentSize)
	}
	segment := (*chunk)[:size:size]
	*chunk = (*chunk)[size:]
	if chunk == &o.open {
		o.records = 0
	} else if len(*chunk) == 0 {
		o.sealed.Pop()
	}
	o.size -= size
	if o.size < maxBacklog/2 { // so that a sender is not woken for each segment
		o.room.Broadcast()
	}
	return segment
}

// close discards all later messages, and frees the nodes that wait for room.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.room.Broadcast()
}

func (o *outbox) messages() uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.sent
}
