package deferral

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
)

// Cancelled sends end when the test pleases, in success or not.
func TestPreemptionLeavesNoRequestBehindAPrefetch(t *testing.T) {
	name := rapid.SampledFrom([]string{"a", "b", "c", "d"})
	testenv.CostlyProperty(t, func(t *rapid.T) {
		streams := rapid.IntRange(1, 2).Draw(t, "streams")
		c := New[int](eager, 0, streams, time.Millisecond)
		c.Preempt()
		var flights []*Flight[int]
		for range 100 {
			it := Item[int]{Key: rapid.IntRange(0, 4).Draw(t, "key"), From: name.Draw(t, "from"), To: name.Draw(t, "to")}
			switch op := rapid.SampledFrom([]string{"offer", "offer", "request", "deliver", "fail", "forget"}).Draw(t, "op"); {
			case op == "offer" && c.Has(it.Slot()):
				c.Update(0, it, Forecast{})
			case op == "offer":
				c.Ready(0, it, Forecast{})
			case op == "request":
				c.Request(0, it.Slot())
			case op == "forget":
				c.Forget(it.Slot())
			case len(flights) > 0:
				i := it.Key % len(flights)
				if op == "deliver" {
					c.Delivered(0, flights[i])
				} else {
					c.Failed(0, flights[i], 0, true)
				}
				flights = slices.Delete(flights, i, i+1)
			}
			flights = c.Advance(0, flights)
			for _, f := range c.Cancelled() {
				if !slices.Contains(flights, f) {
					t.Fatalf("%v is cancelled, and not running", f.Item)
				}
			}

			// Count at each end anew, from the flights and the records.
			running, waiting, requested := map[*port[int]]int{}, map[*port[int]]int{}, map[*port[int]]int{}
			count := func(m map[*port[int]]int, l *link[int]) { m[l.from]++; m[&l.to.port]++ }
			for _, f := range flights {
				count(running, f.link)
			}
			for _, r := range c.records {
				if f := r.flight; f != nil && r.asked() && !f.preempted {
					count(requested, f.link)
					if !f.started {
						count(waiting, f.link)
					}
				}
			}
			for _, r := range c.records {
				if r.state == unready {
					continue
				}
				from, to := r.link.from, &r.link.to.port
				switch {
				case max(running[from], running[to]) > streams:
					t.Fatalf("too many sends at an end of %v", r.item)
				case r.state == queued && r.asked() && max(requested[from], requested[to]) < streams:
					t.Fatalf("%v waits for a prefetch", r.item)
				case r.state == queued && max(running[from]+waiting[from], running[to]+waiting[to]) < streams,
					r.state == flying && !r.flight.started && max(running[from], running[to]) < streams:
					t.Fatalf("%v waits, with a stream free at both ends", r.item)
				case r.state == flying && r.flight.link != r.link && !r.flight.preempted:
					t.Fatalf("%v still comes from its old sender", r.item)
				}
			}
		}
	})
}
