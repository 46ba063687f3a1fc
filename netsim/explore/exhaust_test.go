package explore_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

func TestEveryOrderIsSeenOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		opt  netsim.Option
		want []string
	}{
		"FIFO":    {want: []string{"ABC", "ACB", "CAB"}},
		"Reorder": {netsim.Reorder(), []string{"ABC", "ACB", "BAC", "BCA", "CAB", "CBA"}},
	} {
		t.Run(name, func(t *testing.T) {
			seen := map[string]bool{}
			s := gather([]string{"AB", "C"}, func(order string) error { seen[order] = true; return nil }, c.opt)
			if diff := cmp.Diff(explore.Report{Verdict: explore.Holds, Runs: len(c.want)}, explore.Exhaust(t.Context(), s), sameReport); diff != "" {
				t.Error(diff)
			}
			if diff := cmp.Diff(c.want, slices.Sorted(maps.Keys(seen))); diff != "" {
				t.Error(diff)
			}
			expect(t, explore.Exhaust(t.Context(), s, explore.MaxRuns(2)), explore.Incomplete, "MaxRuns(2)")
			expect(t, explore.Exhaust(t.Context(), s, explore.MaxRuns(len(c.want))), explore.Holds)
		})
	}
}

func TestSharedStateIsTriedInEveryOrder(t *testing.T) {
	t.Parallel()
	expect(t, explore.Exhaust(t.Context(), counter(true)), explore.Holds)
	expect(t, explore.Exhaust(t.Context(), counter(false)), explore.Fails, "the bug")
}

func TestTimeoutsAndDropsAreChoices(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		tries, timeouts, drops int
		want                   explore.Verdict
	}{
		{1, 0, 0, explore.Holds}, {1, 1, 0, explore.Fails}, {1, 0, 1, explore.Fails},
		{2, 1, 0, explore.Holds}, {2, 2, 0, explore.Fails},
		{2, 0, 1, explore.Holds}, {2, 0, 2, explore.Fails}, {2, 1, 1, explore.Fails}, {3, 1, 1, explore.Holds},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			r := explore.Exhaust(t.Context(), ping(c.tries), explore.MaxTimeouts(c.timeouts), explore.MaxDrops(c.drops))
			expect(t, r, c.want)
			if c.want == explore.Fails && !errors.Is(ping(c.tries)(t.Context(), explore.Replay(r.Schedule)), errBug) {
				t.Errorf("%q does not replay the failure", r.Schedule)
			}
		})
	}
	expect(t, explore.Exhaust(t.Context(), ping(3)), explore.Fails, "the bug")
}

func TestTimersOfOneNodeKeepTheirOrder(t *testing.T) {
	t.Parallel()
	expect(t, explore.Exhaust(t.Context(), on(1, func(ctx context.Context, n *netsim.Node) error {
		ctx, cancel := n.WithTimeout(ctx, time.Hour)
		defer cancel()
		return errors.Join(n.Sleep(ctx, time.Second), n.Sleep(ctx, time.Second))
	})), explore.Holds)

	// After an arrival, which may have taken 59m59.5s, the hour can run out first.
	expect(t, explore.Exhaust(t.Context(), on(2, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "late")
		limited, cancel := n.WithTimeout(ctx, time.Hour)
		defer cancel()
		err := c.Send(0, 0)
		if _, err2 := c.Recv(ctx); err != nil || err2 != nil || limited.Err() != nil {
			return errors.Join(err, err2)
		}
		return n.Sleep(limited, time.Second)
	})), explore.Fails, "deadline exceeded")
}

func TestCrashesComeAnywhere(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	r := explore.Exhaust(t.Context(), func(ctx context.Context, opt netsim.Option) error {
		decided := false
		stats, err := netsim.Run(ctx, topology.Ring(1), func(_ context.Context, n *netsim.Node) error {
			c := netsim.Open[int](n, "news")
			n.Shared(func() { decided = true })
			return errors.Join(c.Send(topology.Next, 1), c.Send(topology.Prev, 1))
		}, opt)
		seen[fmt.Sprint(decided, stats.Sent, stats.Crashed)] = true
		return err
	}, explore.MaxCrashes(1))
	expect(t, r, explore.Holds)
	want := []string{"false 0 [0]", "true 0 [0]", "true 1 [0]", "true 2 [0]", "true 2 []"}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(seen))); diff != "" {
		t.Error(diff)
	}
}

func TestChildMayRunBeforeItsParentGoesOn(t *testing.T) {
	t.Parallel()
	expect(t, explore.Exhaust(t.Context(), on(2, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[rune](n, "letters")
		if n.Index() == 0 {
			msg, err := c.Recv(ctx)
			return errors.Join(err, failsOn("A")(string(msg.Body)))
		}
		wait := n.Go(ctx, "child", func(context.Context, *netsim.Node) error { return c.Send(0, 'A') })
		return errors.Join(c.Send(0, 'B'), wait(ctx))
	})), explore.Fails, "the bug")
}

func TestDeadlockAndPanicAreFailures(t *testing.T) {
	t.Parallel()
	r := explore.Exhaust(t.Context(), gather([]string{"A", "B"}, failsOn("")), explore.MaxDrops(1))
	if deadlock := new(netsim.DeadlockError); r.Verdict != explore.Fails || !errors.As(r.Err, &deadlock) {
		t.Errorf("got %v, want a deadlock", r)
	}
	r = explore.Exhaust(t.Context(), gather([]string{"A", "B"}, func(order string) error {
		_ = order[map[string]int{"BA": 2}[order]]
		return nil
	}))
	expect(t, r, explore.Fails, "index out of range", "exhaust_test.go")
	r = explore.Exhaust(t.Context(), func(ctx context.Context, opt netsim.Option) error {
		if err := firstWins(ctx, opt); err != nil {
			panic(err)
		}
		return nil
	})
	expect(t, r, explore.Fails, "the scenario panicked: node 2 came first")
}

func TestMapOrderDiverges(t *testing.T) {
	t.Parallel()
	keys := map[int]bool{}
	for i := range 16 {
		keys[i] = true
	}
	for name, send := range map[string]func(*netsim.Conn[int], int) error{
		"as bodies": func(c *netsim.Conn[int], key int) error { return c.Send(0, key) },
		"as ports":  func(c *netsim.Conn[int], key int) error { return c.Send(topology.Port(key), 0) },
	} {
		s := on(17, func(_ context.Context, n *netsim.Node) (err error) {
			if c := netsim.Open[int](n, "keys"); n.Index() == 2 {
				for key := range maps.Collect(maps.All(keys)) { // a new map has an order of its own
					err = errors.Join(err, send(c, key))
				}
			}
			return err
		})
		t.Run(name, func(t *testing.T) {
			expect(t, explore.Exhaust(t.Context(), s), explore.Diverged, "step 3 (node 2 starts)", "ranging over a map")
			expect(t, explore.Sample(t.Context(), s), explore.Diverged, "step 3 (node 2 starts)")
		})
	}
}

func TestOneFaithfulRepeatIsNotEnough(t *testing.T) {
	t.Parallel()
	for _, search := range []func(context.Context, explore.Scenario, ...explore.Option) explore.Report{explore.Exhaust, explore.Sample} {
		calls := 0
		expect(t, search(t.Context(), func(ctx context.Context, opt netsim.Option) error {
			calls++
			return gather([]string{fmt.Sprint(calls > 3)}, failsOn(""))(ctx, opt)
		}), explore.Diverged, "node 1 starts")
	}
}

func TestStateKeptBetweenRunsDiverges(t *testing.T) {
	t.Parallel()
	calls := 0
	expect(t, explore.Exhaust(t.Context(), func(ctx context.Context, opt netsim.Option) error {
		calls++
		return gather([]string{"AB", "CDEFGH"[:min(calls, 6)]}, failsOn(""))(ctx, opt)
	}), explore.Diverged, "node 2 starts")
	calls = 0
	expect(t, explore.Exhaust(t.Context(), gather([]string{"A"}, func(string) error {
		calls++
		return failsOn("1")(fmt.Sprint(calls))
	})), explore.Diverged)
}

func TestEndlessRunsAreIncomplete(t *testing.T) {
	t.Parallel()
	expect(t, explore.Exhaust(t.Context(), endless, explore.MaxSteps(20)), explore.Incomplete, "MaxSteps(20)")
	expect(t, explore.Sample(t.Context(), endless, explore.MaxSteps(20), explore.MaxRuns(3)), explore.Incomplete, "MaxSteps(20)")
	if testenv.Race {
		return // a flood takes 100,000 messages to show, on one goroutine
	}
	expect(t, explore.Exhaust(t.Context(), on(1, func(ctx context.Context, n *netsim.Node) (err error) {
		for c := netsim.Open[int](n, "flood"); err == nil; {
			err = c.Send(netsim.Self, 0)
		}
		return err
	})), explore.Incomplete, "MaxSteps")
}

func TestEndlessRetriesSuggestMaxTimeouts(t *testing.T) {
	t.Parallel()
	retry := on(2, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "late")
		if n.Index() == 1 {
			return c.Send(0, 0)
		}
		for {
			patience, cancel := n.WithTimeout(ctx, time.Second)
			_, err := c.Recv(patience)
			cancel()
			if !errors.Is(err, context.DeadlineExceeded) {
				return err
			}
		}
	})
	expect(t, explore.Exhaust(t.Context(), retry, explore.MaxRuns(50)), explore.Incomplete, "MaxRuns(50)", "MaxTimeouts")
	expect(t, explore.Exhaust(t.Context(), retry, explore.MaxTimeouts(20)), explore.Holds)
	if r := explore.Exhaust(t.Context(), firstWins, explore.MaxRuns(1)); strings.Contains(r.String(), "MaxTimeouts") {
		t.Errorf("with no timer: %v", r)
	}
}

func TestCancelledSearchIsIncomplete(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	r := explore.Exhaust(ctx, gather([]string{"AB", "CD"}, func(order string) error {
		if order == "ACBD" {
			cancel()
		}
		return nil
	}))
	if r.Verdict != explore.Incomplete || !errors.Is(r.Err, context.Canceled) {
		t.Errorf("got %v", r)
	}
}

var impatient = door.Option(func(c *sim.Config, _ topology.Graph) error {
	c.Watchdog = 100 * time.Millisecond
	return nil
})

func TestBlockingOutsideNetsimFails(t *testing.T) {
	t.Parallel()
	s := func(ctx context.Context, opt netsim.Option) error {
		var mu sync.Mutex
		return on(2, func(ctx context.Context, n *netsim.Node) error {
			mu.Lock()
			defer mu.Unlock()
			return n.Sleep(ctx, time.Second)
		}, impatient)(ctx, opt)
	}
	for _, search := range []searchFunc{explore.Exhaust, explore.Seeds} {
		expect(t, search(t.Context(), s), explore.Fails, "blocked outside netsim", "exhaust_test.go")
	}
}

func TestMisuseIsNeverSuccess(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	expect(t, explore.Exhaust(ctx, nil), explore.Incomplete, "nil")
	for _, opt := range []explore.Option{
		explore.MaxRuns(0), explore.MaxSteps(0), explore.MaxTimeouts(-1), explore.MaxCrashes(-1), explore.MaxDrops(-1),
	} {
		expect(t, explore.Exhaust(ctx, counter(true), opt), explore.Incomplete, "want at least")
	}
	expect(t, explore.Exhaust(ctx, func(ctx context.Context, _ netsim.Option) error {
		return counter(true)(ctx, netsim.Virtual())
	}), explore.Fails, "started no run")
	expect(t, explore.Exhaust(ctx, func(ctx context.Context, opt netsim.Option) error {
		_, _ = counter(true)(ctx, opt), counter(true)(ctx, opt)
		return nil
	}), explore.Fails, "one run only")
	for _, fault := range []netsim.Option{
		netsim.Crash(0, 1), netsim.Partition([]int{0}, 0, 1), netsim.Drop(0.1), netsim.Duplicate(0.1),
	} {
		if r := explore.Exhaust(ctx, gather([]string{"A"}, failsOn(""), fault)); r.Verdict != explore.Fails || !errors.Is(r.Err, errors.ErrUnsupported) {
			t.Errorf("got %v, want the fault refused", r)
		}
	}
}
