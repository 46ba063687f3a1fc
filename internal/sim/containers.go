package sim

import (
	"iter"
	"math/bits"
)

// A ring is a FIFO queue that allocates only when it grows.
type ring[T any] struct {
	items      []T // the length is a power of two
	head, size uint32
}

func (r *ring[T]) push(v T) {
	if int(r.size) == len(r.items) {
		r.grow()
	}
	r.items[(r.head+r.size)&uint32(len(r.items)-1)] = v
	r.size++
}

func (r *ring[T]) grow() {
	items := make([]T, max(2, 2*len(r.items)))
	n := copy(items, r.items[r.head:])
	copy(items[n:], r.items[:r.head])
	r.items, r.head = items, 0
}

func (r *ring[T]) peek() T { return *r.first() }

func (r *ring[T]) first() *T { return &r.items[r.head] }

func (r *ring[T]) last() *T { return &r.items[(r.head+r.size-1)&uint32(len(r.items)-1)] }

func (r *ring[T]) pop() T {
	var zero T
	v := r.items[r.head]
	r.items[r.head] = zero
	r.head = (r.head + 1) & uint32(len(r.items)-1)
	r.size--
	return v
}

// A heap yields its entries by ascending (at, order), where at is not negative.
// The keys are plain fields, because a comparison passed as a function would not
// be inlined.
type heap[T any] []ranked[T]

type ranked[T any] struct {
	rank
	value T
}

type rank struct {
	at    int64
	order uint64
}

// before is 1 if a comes before b, and otherwise 0. It has no branch, because
// the processor would guess half of them wrong.
func (a rank) before(b rank) int {
	_, borrow := bits.Sub64(a.order, b.order, 0)
	_, borrow = bits.Sub64(uint64(a.at), uint64(b.at), borrow)
	return int(borrow)
}

func (h *heap[T]) push(at int64, order uint64, v T) {
	e := ranked[T]{rank{at, order}, v}
	*h = append(*h, e)
	h.raise(len(*h)-1, e)
}

// raise puts e in the hole at i, or as far above it as it belongs.
func (h heap[T]) raise(i int, e ranked[T]) {
	for ; i > 0 && e.before(h[(i-1)/2].rank) == 1; i = (i - 1) / 2 {
		h[i] = h[(i-1)/2]
	}
	h[i] = e
}

// pop moves the hole at the top all the way down, and fills it from there.
func (h *heap[T]) pop() ranked[T] {
	s := *h
	top, last, hole := s[0], len(s)-1, 0
	for least := 1; least < last; least = 2*hole + 1 {
		least += s[least+1].before(s[least].rank)
		s[hole], hole = s[least], least
	}
	if hole < last {
		s.raise(hole, s[last])
	}
	s[last] = ranked[T]{}
	*h = s[:last]
	return top
}

// prune drops the entries that are stale.
func (h *heap[T]) prune(stale func(ranked[T]) bool) {
	all := *h
	*h = all[:0]
	for _, e := range all {
		if !stale(e) {
			h.push(e.at, e.order, e.value)
		}
	}
	clear(all[len(*h):])
}

// A table is a map that costs little while it has few keys, as it does on most
// nodes: the smallest Go map would be the largest part of one.
type table[K comparable, V any] struct {
	few  []pair[K, V]
	many map[K]V
	room [1]pair[K, V] // where few begins
}

type pair[K comparable, V any] struct {
	key   K
	value V
}

const fewKeys = 8

func (t *table[K, V]) get(key K) (none V) {
	for i := range t.few {
		if t.few[i].key == key {
			return t.few[i].value
		}
	}
	if t.many == nil {
		return none
	}
	return t.lookUp(key)
}

//go:noinline
func (t *table[K, V]) lookUp(key K) V {
	return t.many[key]
}

func (t *table[K, V]) put(key K, value V) {
	for i := range t.few {
		if t.few[i].key == key {
			t.few[i].value = value
			return
		}
	}
	if t.few == nil {
		t.room[0], t.few = pair[K, V]{key, value}, t.room[:]
		return
	}
	t.add(key, value)
}

// add is apart from put to keep its frame off the stack of a new goroutine.
//
//go:noinline
func (t *table[K, V]) add(key K, value V) {
	if t.many == nil && len(t.few) < fewKeys {
		if t.few = append(t.few, pair[K, V]{key, value}); cap(t.few) > len(t.room) {
			clear(t.room[:])
		}
		return
	}
	if t.many == nil {
		t.many = map[K]V{}
	}
	t.many[key] = value
}

func (t *table[K, V]) remove(key K) {
	for i := range t.few {
		if last := len(t.few) - 1; t.few[i].key == key {
			t.few[i], t.few[last] = t.few[last], pair[K, V]{}
			t.few = t.few[:last]
			return
		}
	}
	delete(t.many, key)
}

// all yields the entries in no fixed order.
func (t *table[K, V]) all() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, p := range t.few {
			if !yield(p.key, p.value) {
				return
			}
		}
		for k, v := range t.many {
			if !yield(k, v) {
				return
			}
		}
	}
}
