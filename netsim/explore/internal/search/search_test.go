package search_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim/explore/internal/search"
)

// run runs threads that each write to a list of places, and returns the order of
// the writers at each place. declare says which place a write claims to touch.
func run(s *search.Search, threads [][]int, declare func(place int) int) (string, error) {
	next, last := make([]int, len(threads)), slices.Repeat([]int{search.None}, len(threads))
	writers := map[int][]uint64{}
	for event := 0; ; event++ {
		var enabled []uint64
		for i, places := range threads {
			if next[i] < len(places) {
				enabled = append(enabled, uint64(i))
			}
		}
		if len(enabled) == 0 {
			return fmt.Sprint(writers), s.End()
		}
		i, err := s.Pick(enabled)
		if err != nil {
			return "", err
		}
		id := enabled[i]
		place := threads[id][next[id]]
		writers[place] = append(writers[place], id)
		e := search.Event{Footprint: search.Footprint{Place: declare(place)}, Causes: []int{last[id]}, Rival: search.None}
		if err := s.Done(e); err != nil {
			return "", err
		}
		next[id], last[id] = next[id]+1, event
	}
}

func truthfully(place int) int { return place }

func outcomes(s search.Search, threads [][]int, declare func(int) int) (found []string, runs int) {
	seen := map[string]bool{}
	for more := true; more; more = s.Next() {
		outcome, err := run(&s, threads, declare)
		seen[fmt.Sprint(outcome, err)] = true
		runs++
	}
	return slices.Sorted(maps.Keys(seen)), runs
}

func Example() {
	threads := [][]int{{0, 1}, {2, 1}} // they meet only at place 1
	_, reduced := outcomes(search.Search{}, threads, truthfully)
	_, all := outcomes(search.Search{Unreduced: true}, threads, truthfully)
	fmt.Println(reduced, "runs in place of", all)
	// Output: 2 runs in place of 6
}

func TestReductionKeepsEveryOutcome(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		threads := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 2), 1, 2), 2, 3).Draw(t, "threads")
		want, _ := outcomes(search.Search{Unreduced: true}, threads, truthfully)
		got, _ := outcomes(search.Search{}, threads, truthfully)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestTheOracleCatchesAFalseFootprint(t *testing.T) {
	threads := [][]int{{0, 1}, {1, 0}}
	want, _ := outcomes(search.Search{Unreduced: true}, threads, truthfully)
	got, _ := outcomes(search.Search{}, threads, func(place int) int { return -place }) // place 1 claims None
	if len(got) >= len(want) {
		t.Errorf("found %v, of %v", got, want)
	}
}

func TestDivergence(t *testing.T) {
	for name, c := range map[string]struct {
		second [][]int
		want   search.Divergence
	}{
		"another footprint": {[][]int{{1, 0}, {0}}, search.Divergence{Event: 0, Inside: true}},
		"other ids enabled": {[][]int{{2}, {0}}, search.Divergence{Event: 0}},
		"an early end":      {nil, search.Divergence{Event: search.None}},
	} {
		var s search.Search
		if _, err := run(&s, [][]int{{2, 0}, {0}}, truthfully); err != nil || !s.Next() {
			t.Fatalf("the first run gave %v, or was the last", err)
		}
		var got *search.Divergence
		if _, err := run(&s, c.second, truthfully); !errors.As(err, &got) || *got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestEveryBranchIsTaken(t *testing.T) {
	var s search.Search
	var got []string
	for more := true; more; more = s.Next() {
		first, _ := s.Branch(1, 3)
		second, _ := s.Branch(2, 1+first%2)
		got = append(got, fmt.Sprint(first, second))
	}
	if diff := cmp.Diff([]string{"0 0", "1 0", "1 1", "2 0"}, got); diff != "" {
		t.Error(diff)
	}
	s = search.Search{}
	if _, err := s.Branch(1, 3); err != nil || !s.Next() {
		t.Fatalf("the first run gave %v, or was the last", err)
	}
	if _, err := s.Branch(1, 2); !errors.As(err, new(*search.Divergence)) {
		t.Errorf("another count gave %v", err)
	}
}
