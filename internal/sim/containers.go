package sim

import "iter"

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

func (r *ring[T]) peek() T { return r.items[r.head] }

func (r *ring[T]) pop() T {
	var zero T
	v := r.items[r.head]
	r.items[r.head] = zero
	r.head = (r.head + 1) & uint32(len(r.items)-1)
	r.size--
	return v
}

// A heap yields its entries by ascending (at, order). The keys are plain
// fields, because a comparison passed as a function would not be inlined.
type heap[T any] []ranked[T]

type ranked[T any] struct {
	at    int64
	order uint64
	value T
}

func (h heap[T]) before(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].order < h[j].order
}

func (h *heap[T]) push(at int64, order uint64, v T) {
	*h = append(*h, ranked[T]{at, order, v})
	s := *h
	for i := len(s) - 1; i > 0 && s.before(i, (i-1)/2); i = (i - 1) / 2 {
		s[i], s[(i-1)/2] = s[(i-1)/2], s[i]
	}
}

func (h *heap[T]) pop() ranked[T] {
	s := *h
	top, last := s[0], len(s)-1
	s[0], s[last] = s[last], ranked[T]{}
	*h = s[:last]
	h.sink(0)
	return top
}

func (h heap[T]) sink(i int) {
	for {
		least := 2*i + 1
		if least+1 < len(h) && h.before(least+1, least) {
			least++
		}
		if least >= len(h) || !h.before(least, i) {
			return
		}
		h[i], h[least] = h[least], h[i]
		i = least
	}
}

// prune drops the entries that are stale.
func (h *heap[T]) prune(stale func(ranked[T]) bool) {
	kept := (*h)[:0]
	for _, e := range *h {
		if !stale(e) {
			kept = append(kept, e)
		}
	}
	clear((*h)[len(kept):])
	*h = kept
	for i := len(kept)/2 - 1; i >= 0; i-- {
		kept.sink(i)
	}
}

// A table is a map that costs little while it has few keys, as it does on most
// nodes: the smallest Go map would be the largest part of one.
type table[K comparable, V any] struct {
	few  []pair[K, V]
	many map[K]V
}

type pair[K comparable, V any] struct {
	key   K
	value V
}

const fewKeys = 8

func (t *table[K, V]) get(key K) V {
	for i := range t.few {
		if t.few[i].key == key {
			return t.few[i].value
		}
	}
	return t.many[key]
}

func (t *table[K, V]) put(key K, value V) {
	for i := range t.few {
		if t.few[i].key == key {
			t.few[i].value = value
			return
		}
	}
	if t.many == nil && len(t.few) < fewKeys {
		t.few = append(t.few, pair[K, V]{key, value})
		return
	}
	t.spill(key, value)
}

// spill is apart from put to keep a map's frame off the stack of a new goroutine.
//
//go:noinline
func (t *table[K, V]) spill(key K, value V) {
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
