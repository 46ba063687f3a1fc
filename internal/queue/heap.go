package queue

import (
	"math/bits"
	"slices"
)

// A Rank orders entries by At, which is not negative, and then by Order. The keys
// are plain fields, because a comparison passed as a function would not be inlined.
type Rank struct {
	At    int64
	Order uint64
}

// Before reports whether a comes before b.
func (a Rank) Before(b Rank) bool { return a.before(b) == 1 }

// before is 1 or 0. It has no branch, because the processor would guess half of them wrong.
func (a Rank) before(b Rank) int {
	_, borrow := bits.Sub64(a.Order, b.Order, 0)
	_, borrow = bits.Sub64(uint64(a.At), uint64(b.At), borrow)
	return int(borrow)
}

// An Entry is a value in a Heap.
type Entry[T any] struct {
	Rank
	Value T
}

// A Heap yields its entries by ascending Rank. Those that are pushed in that
// order, as a backlog of messages or equal time-outs are, cost constant time.
type Heap[T any] struct {
	sorted chain[Entry[T]]
	tree   []Entry[T] // the rest, as a binary heap
	pruned int        // how many entries the last pruning left
}

// Len counts the entries.
func (h *Heap[T]) Len() int { return h.sorted.size + len(h.tree) }

// Push adds an entry.
func (h *Heap[T]) Push(r Rank, v T) {
	e := Entry[T]{r, v}
	if h.sorted.size == 0 || !r.Before(h.sorted.last().Rank) {
		h.sorted.push(e)
		return
	}
	h.tree = append(h.tree, e)
	h.raise(len(h.tree)-1, e)
}

// raise puts e in the hole at i, or as far above it as it belongs.
func (h *Heap[T]) raise(i int, e Entry[T]) {
	t := h.tree
	for ; i > 0 && e.Before(t[(i-1)/2].Rank); i = (i - 1) / 2 {
		t[i] = t[(i-1)/2]
	}
	t[i] = e
}

func (h *Heap[T]) treeLeads() bool {
	return len(h.tree) > 0 && (h.sorted.size == 0 || h.tree[0].Before(h.sorted.first().Rank))
}

// First points to the entry that Pop would take. The heap must not be empty.
func (h *Heap[T]) First() *Entry[T] {
	if h.treeLeads() {
		return &h.tree[0]
	}
	return h.sorted.first()
}

// Pop takes the first entry. The heap must not be empty.
func (h *Heap[T]) Pop() Entry[T] {
	if !h.treeLeads() {
		return h.sorted.pop()
	}
	// The hole at the top moves all the way down, and is filled from there.
	t := h.tree
	top, last, hole := t[0], len(t)-1, 0
	for least := 1; least < last; least = 2*hole + 1 {
		least += t[least+1].before(t[least].Rank)
		t[hole], hole = t[least], least
	}
	if hole < last {
		h.raise(hole, t[last])
	}
	t[last], h.tree = Entry[T]{}, t[:last]
	return top
}

// Any reports whether f holds for some value.
func (h *Heap[T]) Any(f func(T) bool) bool {
	for e := range h.sorted.all() {
		if f(e.Value) {
			return true
		}
	}
	return slices.ContainsFunc(h.tree, func(e Entry[T]) bool { return f(e.Value) })
}

// Prune drops the stale entries, if the heap has doubled since it last did. So
// calling it with every Push costs constant time on average.
func (h *Heap[T]) Prune(stale func(Entry[T]) bool) {
	if h.Len() >= max(64, 2*h.pruned) {
		h.prune(stale)
	}
}

func (h *Heap[T]) prune(stale func(Entry[T]) bool) {
	for range h.sorted.size {
		if e := h.sorted.pop(); !stale(e) {
			h.sorted.push(e)
		}
	}
	h.tree = slices.DeleteFunc(h.tree, stale)
	for i, e := range h.tree {
		h.raise(i, e)
	}
	h.pruned = h.Len()
}
