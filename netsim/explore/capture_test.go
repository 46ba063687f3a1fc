package explore_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

func capture(nodes int, more ...netsim.Option) explore.Scenario {
	return func(ctx context.Context, opt netsim.Option) error {
		ids := []int{0, 1, 2, 3, 4}[:nodes]
		_, err := election.Run(ctx, topology.Complete(nodes), ids, election.Capture[int], append([]netsim.Option{opt}, more...)...)
		return err
	}
}

// The counts of distinct receive orders come from an independent model of Capture.
func TestCaptureShowsEveryReceiveOrder(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ nodes, orders, runs int }{{3, 12, 20}, {4, 297, 400}, {5, 13_678, 20_000}}[:testenv.Size(testenv.Quick(1, 2), 3)] {
		seen := map[string]bool{}
		r := explore.Exhaust(t.Context(), func(ctx context.Context, opt netsim.Option) error {
			heard := make([][]string, c.nodes)
			defer func() { seen[fmt.Sprint(heard)] = true }()
			return capture(c.nodes, netsim.Observe(func(e netsim.Event) {
				if e.Kind == netsim.EventRecv {
					heard[e.Node] = append(heard[e.Node], fmt.Sprint(e.Peer, e.Body))
				}
			}))(ctx, opt)
		}, explore.MaxRuns(c.runs))
		t.Logf("%d nodes: %v", c.nodes, r)
		if r.Verdict != explore.Holds || len(seen) != c.orders {
			t.Errorf("%d nodes: %v with %d orders, want Holds with %d", c.nodes, r, len(seen), c.orders)
		}
	}
}

// Under the race detector, the quick test takes only the first runs of the search.
func TestCaptureOnFiveNodesHoldsInFlatMemory(t *testing.T) {
	var live []int64
	calls, runs, want := 0, testenv.Size(testenv.Quick(240, 20_000), 20_000), explore.Incomplete
	if runs == 20_000 {
		want = explore.Holds
	}
	r := explore.Exhaust(t.Context(), func(ctx context.Context, opt netsim.Option) error {
		calls++
		if calls%(runs/6) == 0 {
			live = append(live, testenv.LiveMemory())
		}
		return capture(5)(ctx, opt)
	}, explore.MaxRuns(runs))
	expect(t, r, want)
	t.Log(r, live)
	if live[len(live)-1] > live[0]+256<<10 {
		t.Errorf("live memory grew over the search: %v", live)
	}
}

func BenchmarkExhaustCapture(b *testing.B) {
	for _, nodes := range []int{4, 5} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			var r explore.Report
			for b.Loop() {
				r = explore.Exhaust(b.Context(), capture(nodes))
				if r.Verdict != explore.Holds {
					b.Fatal(r)
				}
			}
			b.ReportMetric(float64(r.Runs), "runs")
		})
	}
}
