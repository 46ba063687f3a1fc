package deferral

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
)

// An event every 10 µs, among k receivers that each have k items waiting.
func TestManyLongQueuesShareOnePace(t *testing.T) {
	if testenv.Race {
		t.Skip("the core has one goroutine, so this runs only without the race detector")
	}
	const k, gap = 150, 10 * time.Microsecond
	for _, hold := range []time.Duration{0, Never} {
		asked, now := 0, time.Duration(0)
		c := New[int](func(View) time.Duration { asked++; return hold }, 0, 1, time.Millisecond)
		random := rand.New(rand.NewPCG(1, 2))
		for i := range k * k {
			if i == 2*k*k/3 {
				asked = 0 // every queue is long by now
			}
			now += gap
			c.Ready(now, Item[int]{Key: i, To: fmt.Sprint(i % k), Rank: random.Int64()}, Forecast{Wire: 1, HasWire: true})
			c.Advance(now, nil)
		}
		// Items that are due are never reviewed.
		if each, limit := float64(asked)/(k*k/3), map[time.Duration]float64{0: 1, Never: 10}[hold]; each > limit {
			t.Errorf("holding for %v: %.1f questions for each item, want at most %v", hold, each, limit)
		}
	}
}

// Whatever the order of events, the reviews end with every item's last view true.
func TestLongQueuesCatchUp(t *testing.T) {
	const receivers, each = 3 * turnsPerPause, 3 * reviewBatch
	seen := map[time.Duration]time.Duration{} // Backlog by Wire, which differs for each item
	c := New[int](func(v View) time.Duration { seen[v.Wire] = v.Backlog; return Never }, 0, 1, time.Millisecond)
	random := rand.New(rand.NewPCG(1, 2))
	var now time.Duration
	for _, i := range random.Perm(receivers * each) {
		now += time.Duration(random.IntN(300)) * time.Microsecond
		c.Ready(now, Item[int]{Key: i, To: fmt.Sprint(i % receivers), Rank: int64(i)}, Forecast{Wire: time.Duration(i + 1), HasWire: true})
		c.Advance(now, nil)
	}
	for last := now; c.Wake() != Never; {
		// The pass under way and one more, at a third of the pace of a few receivers.
		now = c.Wake()
		if now-last > (2*3+1)*3*time.Millisecond {
			t.Fatalf("the reviews still go on after %v", now-last)
		}
		c.Advance(now, nil)
	}
	var backlog [receivers]time.Duration
	for i := range receivers * each {
		wire := time.Duration(i + 1)
		backlog[i%receivers] += wire
		if seen[wire] != backlog[i%receivers] {
			t.Fatalf("item %d was last shown a backlog of %d, not %d", i, seen[wire], backlog[i%receivers])
		}
	}
}
