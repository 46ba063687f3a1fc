// Package queue holds the engine's queues. They allocate only when they grow, and
// their zero values are empty.
package queue

// A Ring is a FIFO queue.
type Ring[T any] struct {
	items      []T // the length is a power of two
	head, size uint32
}

// Len counts the values.
func (r *Ring[T]) Len() int { return int(r.size) }

// Push adds v at the back.
func (r *Ring[T]) Push(v T) {
	if int(r.size) == len(r.items) {
		r.grow()
	}
	r.items[(r.head+r.size)&uint32(len(r.items)-1)] = v
	r.size++
}

func (r *Ring[T]) grow() {
	items := make([]T, max(1, 2*len(r.items)))
	n := copy(items, r.items[r.head:])
	copy(items[n:], r.items[:r.head])
	r.items, r.head = items, 0
}

// First points to the value at the front. The ring must not be empty.
func (r *Ring[T]) First() *T { return &r.items[r.head] }

// At points to the value that is i places from the front.
func (r *Ring[T]) At(i int) *T { return &r.items[(r.head+uint32(i))&uint32(len(r.items)-1)] }

// Pop takes the value at the front. The ring must not be empty.
func (r *Ring[T]) Pop() T {
	var zero T
	v := r.items[r.head]
	r.items[r.head] = zero
	r.head = (r.head + 1) & uint32(len(r.items)-1)
	r.size--
	return v
}
