package sim

import "iter"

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
		t.few = append(t.few, pair[K, V]{key, value})
		if cap(t.few) > len(t.room) {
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
