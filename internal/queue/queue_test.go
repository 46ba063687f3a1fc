package queue_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/internal/test/testenv"
)

func ExampleHeap() {
	var h queue.Heap[string]
	h.Push(queue.Rank{At: 2}, "last")
	h.Push(queue.Rank{At: 1, Order: 1}, "second")
	h.Push(queue.Rank{At: 1}, "first")
	for h.Len() > 0 {
		fmt.Println(h.Pop().Value)
	}
	// Output:
	// first
	// second
	// last
}

func TestHeapAgreesWithSorting(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		var h queue.Heap[int]
		var want []queue.Entry[int]
		stale := func(e queue.Entry[int]) bool { return e.Value%3 == 0 }
		for i, at := range rapid.SliceOfN(rapid.Int64Range(-10, 40), 0, 400).Draw(t, "steps") {
			if at >= 0 {
				e := queue.Entry[int]{Rank: queue.Rank{At: at, Order: uint64(i)}, Value: i}
				h.Push(e.Rank, i)
				want = append(want, e)
				slices.SortStableFunc(want, func(a, b queue.Entry[int]) int { return cmp.Compare(a.At, b.At) })
			} else if len(want) > 0 {
				first := *h.First()
				if got := h.Pop(); got != want[0] || got != first {
					t.Fatalf("got %v and %v, want %v", first, got, want[0])
				}
				want = want[1:]
			}
			h.Prune(stale)
			if h.Len() != len(want) {
				want = slices.DeleteFunc(want, stale)
			}
			if h.Len() != len(want) {
				t.Fatalf("%d entries are left, want %d", h.Len(), len(want))
			}
		}
	})
}

func TestBacklogKeepsItsOrderAndItsRoom(t *testing.T) {
	var h queue.Heap[int]
	pushed, popped := 0, 0
	tide := func() {
		for _, size := range []int{1, 0, 3000, 2999, 700, 2000, 0} {
			for ; h.Len() < size; pushed++ {
				h.Push(queue.Rank{At: int64(pushed)}, pushed)
			}
			for ; h.Len() > size; popped++ {
				if got := h.Pop().Value; got != popped {
					t.Fatalf("got %d, want %d", got, popped)
				}
			}
			next := popped
			if h.Any(func(v int) bool { next++; return v != next-1 }) || next != pushed {
				t.Fatalf("Any stopped at %d, want all from %d to %d in order", next, popped, pushed)
			}
		}
	}
	tide()
	if allocs := testenv.Allocations(20, tide); allocs > 0 {
		t.Errorf("got %v allocations for a backlog that had room before, want 0", allocs)
	}
}
