package router

import (
	"maps"
	"slices"
)

// A fifo is a queue that reuses its memory. The zero fifo is empty.
type fifo[T any] struct {
	items []T
	head  int
}

func (q *fifo[T]) len() int { return len(q.items) - q.head }

func (q *fifo[T]) push(v T) { q.items = append(q.items, v) }

func (q *fifo[T]) pop() T {
	var zero T
	v := q.items[q.head]
	q.items[q.head] = zero
	q.head++
	if 2*q.head >= len(q.items) {
		left := copy(q.items, q.items[q.head:])
		clear(q.items[left:])
		q.items, q.head = q.items[:left], 0
	}
	return v
}

// The keys that a table keeps in a slice.
const (
	denseClasses = 64
	denseNodes   = 256 // on a graph of at most this many nodes
)

// A table has a value for each key from 0 up, which is zero until it is changed.
// Low keys are in a slice, for speed. The rest are in a map, since one packet round
// a large ring would otherwise take memory that is quadratic in the ring's size.
type table[T any] struct {
	dense int32 // how many keys are low
	low   []T
	high  map[int32]*T
}

// at returns the value of a key. Asking for a higher key may move it.
func (t *table[T]) at(key int32) *T {
	if int(key) < len(t.low) {
		return &t.low[key]
	}
	if key < t.dense {
		t.low = append(t.low, make([]T, int(key)+1-len(t.low))...)
		return &t.low[key]
	}
	v := t.high[key]
	if v == nil {
		v = new(T)
		if t.high == nil {
			t.high = map[int32]*T{}
		}
		t.high[key] = v
	}
	return v
}

// all yields, in order, at least the keys that were asked for.
func (t *table[T]) all(yield func(int32, *T) bool) {
	for key := range t.low {
		if !yield(int32(key), &t.low[key]) {
			return
		}
	}
	for _, key := range slices.Sorted(maps.Keys(t.high)) {
		if !yield(key, t.high[key]) {
			return
		}
	}
}
