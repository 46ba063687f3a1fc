package sim

// pipes receives values over channels, in the order in which they were put. Each
// link has its own channel, with a ring behind it so that Send never blocks, and
// a list tells which link each value is on: a select over the links, or a
// goroutine for each, costs many times more. It is guarded by machine.mu.
type pipes[T any] struct {
	order    ring[stretch[T]]
	overflow *ring[T] // shared by the links, since the order tells whose each value is
}

// A stretch is values that came by one link with none from another in between.
type stretch[T any] struct {
	pipe           chan T
	origin         origin
	piped, spilled uint32 // so many are in the pipe, and then so many in the overflow
}

// An origin is a link as its receiver sees it.
type origin struct{ from, port int32 }

// pipeCapacity is small because a complete graph has so many links.
const pipeCapacity = 2

func (ps *pipes[T]) empty() bool { return ps.order.size == 0 }

// put adds v, by way of the overflow if the pipe is full or busy.
func (ps *pipes[T]) put(pipe chan T, o origin, v T, busy bool) {
	if ps.empty() || ps.order.last().pipe != pipe {
		ps.order.push(stretch[T]{pipe: pipe, origin: o})
	}
	s := ps.order.last()
	if s.spilled == 0 && !busy && len(pipe) < pipeCapacity {
		s.piped++
		pipe <- v
		return
	}
	if ps.overflow == nil {
		ps.overflow = new(ring[T])
	}
	s.spilled++
	ps.overflow.push(v)
}

func (ps *pipes[T]) pop() (pipe chan T, o origin, v T) {
	s := ps.order.first()
	if pipe, o = s.pipe, s.origin; s.piped > 0 {
		s.piped--
		v = <-s.pipe
	} else {
		s.spilled--
		v = ps.overflow.pop()
	}
	if s.piped|s.spilled == 0 {
		if ps.order.pop(); ps.order.head%lookAhead == 0 && ps.order.size >= lookAhead {
			ps.warm()
		}
	}
	return pipe, o, v
}

// lookAhead is a power of two, so that a batch never wraps round the ring.
const lookAhead = 16

// warm touches the next channels all at once. On a complete graph each is a miss
// in the cache, and a receive takes a lock, so they would otherwise miss in turn.
//
//go:noinline
func (ps *pipes[T]) warm() (queued int) {
	for _, s := range ps.order.items[ps.order.head:][:lookAhead] {
		queued += len(s.pipe)
	}
	return queued
}

// size counts the values.
func (ps *pipes[T]) size() (n int64) {
	for _, s := range ps.order.items {
		n += int64(s.piped) + int64(s.spilled)
	}
	return n
}
