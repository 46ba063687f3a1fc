package router

import (
	"maps"
	"slices"
)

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
