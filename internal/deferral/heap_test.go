package deferral

import (
	"math/rand/v2"
	"testing"
)

func TestHeapAgreesWithAScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, 3, 10, 100} {
		var h heap[int]
		seats := make([]seat[int], size)
		for step := range 5000 {
			switch s := &seats[random.IntN(size)]; {
			case random.IntN(8) == 0 && h.first() != nil:
				h.remove(h.first())
			case s.value != nil || random.IntN(8) == 0:
				h.remove(s)
			default:
				h.add(s, new(int), order{major: random.Int64N(20), serial: int64(step)})
			}
			var want *seat[int]
			for i := range seats {
				if s := &seats[i]; s.value != nil && (want == nil || s.order.less(want.order)) {
					want = s
				}
			}
			if got := h.first(); got != want {
				t.Fatalf("%d seats, step %d: the first is %+v, want %+v", size, step, got, want)
			}
		}
	}
}
