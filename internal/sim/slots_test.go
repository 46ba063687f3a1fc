package sim

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSlotsKeepTheirMessagesAcrossPages(t *testing.T) {
	var s slots[int]
	rng, want, sent := rand.New(rand.NewPCG(1, 2)), map[int32]int{}, 0
	for _, size := range []int{1, slotsPerPage, 3, slotsPerPage + 1, 0, 5*slotsPerPage + 7, slotsPerPage, 6 * slotsPerPage, 0} {
		for len(want) < size {
			sent++
			i := s.put(header[int]{}, sent)
			if _, used := want[i]; used || i == 0 {
				t.Fatalf("slot %d is not free", i)
			}
			want[i] = sent
		}
		used := slices.Sorted(maps.Keys(want))
		rng.Shuffle(len(used), func(a, b int) { used[a], used[b] = used[b], used[a] })
		for _, i := range used[size:] {
			if _, got := s.take(i); got != want[i] {
				t.Fatalf("slot %d held %d, want %d", i, got, want[i])
			}
			delete(want, i)
		}
		var held []int
		for _, p := range s.held() {
			held = append(held, p.body)
		}
		slices.Sort(held)
		if diff := cmp.Diff(slices.Sorted(maps.Values(want)), held); diff != "" {
			t.Fatalf("with %d in use (-want +got):\n%s", size, diff)
		}
	}
	if pages := 1 + len(*s.later); pages != 6 {
		t.Errorf("got %d pages, want 6: free slots must be used again", pages)
	}
}
