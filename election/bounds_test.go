package election_test

import (
	"context"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// check holds an election, and compares it with the contract.
func (e entry) check(ctx context.Context, g topology.Graph, ids, starters []int, opts ...netsim.Option) (netsim.Stats, error) {
	r, err := election.Run(ctx, g, ids, election.With(e.elect, election.Starters(starters...)), opts...)
	switch {
	case err != nil:
	case !e.anyWins && r.Leader != len(ids)-1:
		err = fmt.Errorf("id %d won, which is not the largest", r.Leader)
	case r.Stats.Sent > int64(e.bound(g)):
		err = fmt.Errorf("%d messages, and the bound is %d", r.Stats.Sent, e.bound(g))
	}
	return r.Stats, err
}

func TestBoundsHoldOnRandomRuns(t *testing.T) {
	t.Parallel()
	eachAsynchronous(t, func(t *testing.T, e entry) {
		for seed := range uint64(testenv.Size(testenv.Quick(8, 20), 1500)) {
			r := rand.New(rand.NewPCG(seed, 3))
			n := 1 + r.IntN(24)
			if seed%20 == 1 {
				n = testenv.Quick(50, 200) + r.IntN(testenv.Size(1, 300))
			}
			if e.name == "Broadcast" && !testenv.Long() {
				n = min(n, 64) // its cost is quadratic on every run
			}
			opts := []netsim.Option{netsim.Virtual(), netsim.Seed(seed), netsim.Jitter(0, unit)}
			if seed%3 == 0 && !e.fifo {
				opts = append(opts, netsim.Reorder())
			}
			stats, err := e.check(t.Context(), e.graph(n, seed), shuffled(n, seed), r.Perm(n)[:1+r.IntN(n)], opts...)
			if err != nil {
				t.Fatalf("seed %d, %d nodes: %v", seed, n, err)
			}
			limit := map[string]int{"Broadcast": 4, "Capture": 4 * n}[e.name]
			if limit > 0 && stats.Elapsed > time.Duration(limit)*unit {
				t.Errorf("seed %d, %d nodes: it took %v, and the bound is %d delays", seed, n, stats.Elapsed, limit)
			}
		}
	})
}

func TestLive(t *testing.T) {
	t.Parallel()
	jitter := netsim.Jitter(0, 100*time.Microsecond)
	eachAsynchronous(t, func(t *testing.T, e entry) {
		for seed, opt := range []netsim.Option{{}, {}, jitter} {
			if _, err := e.check(t.Context(), e.graph(12, uint64(seed)), shuffled(12, uint64(seed)), ascending(12)[5*seed:], opt); err != nil {
				t.Error(err)
			}
		}
	})
	for name, a := range synchronous {
		if r, err := election.Run(t.Context(), topology.Ring(5), []uint64{9, 4, 3, 7, 80}, a, jitter); err != nil || r.Node != 2 {
			t.Errorf("%s: got %+v, %v", name, r, err)
		}
	}
}

func bitReversed(n int) []int {
	ids := ascending(n)
	for i := range ids {
		ids[i] = int(bits.Reverse(uint(i)) >> (bits.UintSize - bits.Len(uint(n-1))))
	}
	return ids
}

func TestTightBoundsAreReached(t *testing.T) {
	t.Parallel()
	for _, n := range []int{2, 16, 64} {
		for _, c := range []struct {
			entry
			ids  []int
			want int
		}{
			{broadcast, ascending(n), broadcast.bound(topology.Complete(n))},
			{changRoberts, descending(n), changRoberts.bound(topology.Ring(n))},
			{peterson, bitReversed(n), peterson.bound(topology.Ring(n))},
			{capture, ascending(n), 6*n - 8},
		} {
			stats, err := c.check(t.Context(), c.graph(n, 0), c.ids, ascending(n), equalDelays()...)
			if err != nil || stats.Sent != int64(c.want) {
				t.Errorf("%s on %d nodes: %d messages, want %d (error %v)", c.name, n, stats.Sent, c.want, err)
			}
		}
	}
}

func TestTimeBoundsWithEqualDelays(t *testing.T) {
	t.Parallel()
	const n = 32
	stats, err := broadcast.check(t.Context(), complete(n, 0), ascending(n), []int{0}, equalDelays()...)
	if err != nil || stats.Elapsed != 4*unit {
		t.Errorf("Broadcast took %v, want exactly 4 delays (error %v)", stats.Elapsed, err)
	}
	for seed := range uint64(5) {
		stats, err = capture.check(t.Context(), complete(n, seed), ascending(n), ascending(n), equalDelays()...)
		if err != nil || stats.Elapsed > 4*n*unit {
			t.Errorf("Capture took %v, want at most %d delays (error %v)", stats.Elapsed, 4*n, err)
		}
	}
}

func TestTheContractCatchesBrokenVariants(t *testing.T) {
	t.Parallel()
	wasteful, wrongWinner := hirschbergSinclair, changRoberts
	wasteful.elect = election.ChangRoberts[int]
	wrongWinner.elect = func(ctx context.Context, n *netsim.Node, id int, opts ...election.Option) (election.Outcome[int], error) {
		o, err := election.ChangRoberts(ctx, n, -id, opts...)
		o.Leader = -o.Leader
		return o, err
	}
	for want, e := range map[string]entry{"the bound is": wasteful, "not the largest": wrongWinner} {
		_, err := e.check(t.Context(), topology.Ring(128), descending(128), ascending(128), netsim.Virtual())
		testenv.WantError(t, err, want)
	}
}

func BenchmarkScale(b *testing.B) {
	for _, c := range []struct {
		entry
		n int
	}{{capture, 1000}, {capture, 10_000}, {hirschbergSinclair, 10_000}, {hirschbergSinclair, 100_000}} {
		b.Run(fmt.Sprintf("%s/nodes=%d", c.name, c.n), func(b *testing.B) {
			b.ReportAllocs()
			g, ids, starters := c.graph(c.n, 1), shuffled(c.n, 1), ascending(c.n)
			var sent int64
			for b.Loop() {
				stats, err := c.check(b.Context(), g, ids, starters)
				sent += stats.Sent
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(sent)/float64(b.N), "msgs/op")
		})
	}
}
