package sim

import (
	"time"

	"github.com/parley/parley/topology"
)

// A letter is a message on its way.
type letter[M any] struct {
	body M
	id   uint64
	due  time.Duration
}

// A mailbox holds the messages of one End. It is guarded by machine.mu.
type mailbox[M any] interface {
	// put takes in a letter, and returns the mailbox's own number for it.
	put(l *link[M], sent letter[M]) int32
	// take returns the next message, with taken for due. If there is none, due
	// is when to look again.
	take() (msg Message[M], id uint64, due time.Duration)
	empty() bool
	// drain gives up all the messages, due or not.
	drain(func(msg Message[M], id uint64))
}

const taken time.Duration = -1

func newMailbox[M any](m *machine) mailbox[M] {
	switch r := m.run; {
	case r.turns != nil:
		return new(virtualBox[M])
	case r.timed || r.Reorder || r.Host != nil:
		return &timedBox[M]{machine: m}
	default:
		return new(liveBox[M])
	}
}

func (l *link[M]) message(body M) Message[M] { return Message[M]{int(l.from), l.back, body} }

// A liveBox receives over channels. Each link has its own, with a ring behind it
// so that Send never blocks, and the box lists which link each message is on: a
// select over the links, or a goroutine for each, costs many times more.
type liveBox[M any] struct {
	order ring[*link[M]]
}

// pipeCapacity is small because a complete graph has so many links.
const pipeCapacity = 2

func (b *liveBox[M]) put(l *link[M], sent letter[M]) int32 {
	if l.pipe == nil {
		l.pipe = make(chan letter[M], pipeCapacity)
	}
	if len(l.pipe) < pipeCapacity {
		l.pipe <- sent
	} else {
		if l.overflow == nil {
			l.overflow = new(ring[letter[M]])
		}
		l.overflow.push(sent)
	}
	b.order.push(l)
	return 0
}

func (b *liveBox[M]) pop() (*link[M], letter[M]) {
	l := b.order.pop()
	got := <-l.pipe
	if l.overflow != nil && l.overflow.size > 0 {
		l.pipe <- l.overflow.pop()
	}
	return l, got
}

func (b *liveBox[M]) take() (msg Message[M], id uint64, due time.Duration) {
	if b.order.size == 0 {
		return msg, 0, forever
	}
	l, got := b.pop()
	return l.message(got.body), got.id, taken
}

func (b *liveBox[M]) empty() bool { return b.order.size == 0 }

func (b *liveBox[M]) drain(f func(Message[M], uint64)) {
	for !b.empty() {
		l, got := b.pop()
		f(l.message(got.body), got.id)
	}
}

// A timedBox is a liveBox that holds each message until it is due.
type timedBox[M any] struct {
	liveBox[M]
	machine *machine
	held    heap[delivery[M]]
	count   uint64
	remote  map[topology.Port]*link[M] // the links from other hosts
}

type delivery[M any] struct {
	msg Message[M]
	id  uint64
}

func (b *timedBox[M]) collect() {
	for !b.liveBox.empty() {
		l, got := b.pop()
		b.count++
		b.held.push(int64(got.due), b.machine.run.place(b.count, l.back == Self), delivery[M]{l.message(got.body), got.id})
	}
}

func (b *timedBox[M]) take() (msg Message[M], id uint64, due time.Duration) {
	b.collect()
	if len(b.held) == 0 {
		return msg, 0, forever
	}
	if due = time.Duration(b.held[0].at); due > 0 && due > b.machine.now() {
		return msg, 0, min(due, forever-1) // however late, a message on its way is no deadlock
	}
	got := b.held.pop().value
	return got.msg, got.id, taken
}

func (b *timedBox[M]) empty() bool { return b.liveBox.empty() && len(b.held) == 0 }

func (b *timedBox[M]) drain(f func(Message[M], uint64)) {
	for b.collect(); len(b.held) > 0; {
		got := b.held.pop().value
		f(got.msg, got.id)
	}
}
