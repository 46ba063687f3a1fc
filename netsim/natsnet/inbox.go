package natsnet

import (
	"container/list"
	"sync"
	"time"
)

const (
	unreadBytes = 16 << 20 // past this, the oldest packets that wait for Recv are lost
	perPacket   = 96       // counted for a packet's place in the inbox
	staleAfter  = 250 * time.Millisecond
)

// An inbox holds the packets that wait for Recv. They leave in order, unless the reader
// has fallen behind. Then the newest go first, or it would see only stale ones for as
// long as it is busy: core NATS cannot make a sender wait.
type inbox struct {
	ready chan struct{} // of capacity 1; has a value after a push

	mu      sync.Mutex
	packets list.List // of unreadPacket
	bytes   int
}

type unreadPacket struct {
	data    []byte
	arrived time.Time
}

func newInbox() *inbox { return &inbox{ready: make(chan struct{}, 1)} }

func (in *inbox) push(data []byte) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.packets.PushBack(unreadPacket{data, time.Now()})
	in.bytes += len(data) + perPacket
	for in.bytes > unreadBytes {
		in.remove(in.packets.Front())
	}
	select {
	case in.ready <- struct{}{}:
	default:
	}
}

func (in *inbox) pop() (data []byte, ok bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	next := in.packets.Front()
	if next == nil {
		return nil, false
	}
	if time.Since(next.Value.(unreadPacket).arrived) > staleAfter {
		next = in.packets.Back()
	}
	return in.remove(next), true
}

func (in *inbox) remove(e *list.Element) []byte {
	data := in.packets.Remove(e).(unreadPacket).data
	in.bytes -= len(data) + perPacket
	return data
}
