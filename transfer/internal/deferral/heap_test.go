package deferral

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
)

func TestHeapAgreesWithAScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, 3, 10, 100} {
		var h heap[int]
		handles := make([]handle[int], size)
		for step := range 5000 {
			switch s := &handles[random.IntN(size)]; {
			case random.IntN(8) == 0 && h.first() != nil:
				h.remove(h.first())
			case s.value != nil || random.IntN(8) == 0:
				h.remove(s)
			default:
				h.add(s, new(int), order{major: random.Int64N(20), serial: int64(step)})
			}
			var want *handle[int]
			for i := range handles {
				if s := &handles[i]; s.value != nil && (want == nil || s.order.less(want.order)) {
					want = s
				}
			}
			if got := h.first(); got != want {
				t.Fatalf("%d handles, step %d: the first is %+v, want %+v", size, step, got, want)
			}
		}
	}
}

func TestHeapKeepsItsOrderAsItShrinks(t *testing.T) {
	var h heap[int]
	handles := make([]handle[int], 1000)
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(handles)) {
		h.add(&handles[i], new(int), order{major: int64(i)})
	}
	for i := range len(handles) / 2 {
		if got := h.first(); got != &handles[i] {
			t.Fatalf("the first is %+v, want handle %d", got, i)
		}
		h.remove(&handles[i])
		h.remove(&handles[len(handles)-1-i])
	}
	if got := h.first(); got != nil {
		t.Errorf("%+v is left", got)
	}
}

// A link lasts as long as the core, so it must not keep room for its longest queue.
func TestLinksGiveBackTheMemoryOfABurst(t *testing.T) {
	const items = 2000
	links := testenv.Quick(6, 50)
	c := New[int](eager, 0, 1, time.Millisecond)
	burst := func(from string) {
		for key := range items {
			c.Ready(0, Item[int]{Key: key, From: from, To: "b"}, Forecast{})
		}
		for flights := c.Advance(0, nil); len(flights) > 0; flights = c.Advance(0, flights[:0]) {
			c.Delivered(0, flights[0])
			c.Forget(flights[0].Item.Slot())
		}
	}
	burst("a") // grows what all links share
	before := testenv.LiveHeap()
	for i := range links {
		burst(fmt.Sprint(i))
	}
	if kept := (testenv.LiveHeap() - before) / int64(links); kept > 16<<10 {
		t.Errorf("an idle link keeps %d bytes after a burst of %d items", kept, items)
	}
	runtime.KeepAlive(c)
}
