package sim

import "github.com/parley/parley/internal/queue"

// An inbox holds the messages that have been delivered to an endpoint, in that
// order. A body waits in its link's channel, or in a ring behind the channels so
// that Send never blocks. A list tells which link each is on: a select over the
// links, or a goroutine for each, costs many times more. The node's lock guards it.
type inbox[M any] struct {
	// The last batch is kept apart, since it is mostly the only one.
	size     int
	last     batch[M]
	earlier  *queue.Ring[batch[M]]
	overflow queue.Ring[M] // shared by the links, since the batches tell whose each body is
}

// A batch is messages that came by one link, with no other at the node in between.
type batch[M any] struct {
	header[M]
	arrival        uint32 // of the first that is left, counted by the life
	piped, spilled uint16 // so many are in the channel, and then so many in the overflow
}

// A header is all of a message but its body.
type header[M any] struct {
	channel    chan M // nil if links have none
	from, port int32  // the link, as its receiver sees it
	id         uint64 // 0 unless the run is observed
}

// linkCapacity is small because a complete graph has so many links.
const linkCapacity = 2

func (b *batch[M]) size() uint32 { return uint32(b.piped) + uint32(b.spilled) }

func (in *inbox[M]) empty() bool { return in.size == 0 }

func (in *inbox[M]) push(h header[M], arrival uint32, body M) {
	b := &in.last
	in.size++
	if size := b.size(); size == 0 || b.header != h || b.arrival+size != arrival || size == 1<<15 {
		if size > 0 {
			in.shelve()
		}
		*b = batch[M]{header: h, arrival: arrival}
	}
	if b.spilled == 0 && len(h.channel) < cap(h.channel) {
		b.piped++
		h.channel <- body
		return
	}
	b.spilled++
	in.overflow.Push(body)
}

func (in *inbox[M]) shelve() {
	if in.earlier == nil {
		in.earlier = new(queue.Ring[batch[M]])
	}
	in.earlier.Push(in.last)
}

func (in *inbox[M]) first() *batch[M] {
	if in.earlier != nil && in.earlier.Len() > 0 {
		return in.earlier.First()
	}
	return &in.last
}

func (in *inbox[M]) pop() (h header[M], body M) {
	b := in.first()
	in.size--
	h, b.arrival = b.header, b.arrival+1
	if b.piped > 0 {
		b.piped--
		body = <-b.channel
	} else {
		b.spilled--
		body = in.overflow.Pop()
	}
	if b != &in.last && b.size() == 0 {
		in.earlier.Pop()
		if in.earlier.Len()%lookAhead == 0 && in.earlier.Len() > 0 {
			in.prefetch()
		}
	}
	return h, body
}

const lookAhead = 16

// prefetch touches the next channels all at once. On a complete graph each is a miss
// in the cache, and a receive takes a lock, so they would otherwise miss in turn.
//
//go:noinline
func (in *inbox[M]) prefetch() (queued int) {
	for i := range lookAhead {
		queued += len(in.earlier.At(i).channel)
	}
	return queued
}
