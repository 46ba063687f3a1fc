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

func (l *link[M]) origin() origin { return origin{l.from, int32(l.back)} }

func message[M any](o origin, body M) Message[M] {
	return Message[M]{int(o.from), topology.Port(o.port), body}
}

// A timedBox receives whole letters over its channels, and holds each until it is due.
type timedBox[M any] struct {
	pipes   pipes[letter[M]]
	machine *machine
	held    heap[delivery[M]]
	count   uint64
	remote  map[topology.Port]*link[M] // the links from other hosts
}

type delivery[M any] struct {
	msg Message[M]
	id  uint64
}

func (b *timedBox[M]) put(l *link[M], sent letter[M]) int32 {
	if l.letters == nil {
		l.letters = make(chan letter[M], pipeCapacity)
	}
	b.pipes.put(l.letters, l.origin(), sent, false)
	return 0
}

func (b *timedBox[M]) collect() {
	for !b.pipes.empty() {
		_, o, got := b.pipes.pop()
		b.count++
		d := delivery[M]{message(o, got.body), got.id}
		b.held.push(int64(got.due), b.machine.run.place(b.count, d.msg.Port == Self), d)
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

func (b *timedBox[M]) empty() bool { return b.pipes.empty() && len(b.held) == 0 }

func (b *timedBox[M]) drain(f func(Message[M], uint64)) {
	for b.collect(); len(b.held) > 0; {
		got := b.held.pop().value
		f(got.msg, got.id)
	}
}
