package explore_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
)

func TestSampleNeverHolds(t *testing.T) {
	t.Parallel()
	if diff := cmp.Diff(explore.Report{Runs: 30}, explore.Sample(t.Context(), counter(true), explore.MaxRuns(30)), sameReport); diff != "" {
		t.Error(diff)
	}
}

// With even odds, one message waits for forty others once in 2⁴⁰ runs.
func TestSampleFindsOneLinkSlowForLong(t *testing.T) {
	t.Parallel()
	many := strings.Repeat("B", testenv.Quick(16, 40))
	expect(t, explore.Sample(t.Context(), gather([]string{"A", many}, failsOn(many+"A")), explore.MaxRuns(50)), explore.Fails)
	// This order needs a priority to change in the middle of the run.
	expect(t, explore.Sample(t.Context(), gather([]string{"A", many}, failsOn(many[:len(many)*5/8]+"A"+many[len(many)*5/8:]))), explore.Fails)
}

func TestSampleInjectsFaults(t *testing.T) {
	t.Parallel()
	for _, opt := range []explore.Option{explore.MaxCrashes(1), explore.MaxDrops(1)} {
		expect(t, explore.Sample(t.Context(), gather([]string{"AB", "C"}, failsOn("")), opt), explore.Fails, "deadlock")
	}
	expect(t, explore.Sample(t.Context(), ping(2)), explore.Fails)
	expect(t, explore.Sample(t.Context(), ping(2), explore.MaxTimeouts(1), explore.MaxRuns(100)), explore.Incomplete)
}

func TestSeedDecidesTheSample(t *testing.T) {
	t.Parallel()
	orders := func(seed uint64) (all []string) {
		explore.Sample(t.Context(), gather([]string{"ABC", "DEF"}, func(order string) error {
			all = append(all, order)
			return nil
		}), explore.Seed(seed), explore.MaxRuns(20))
		return all
	}
	if !cmp.Equal(orders(1), orders(1)) || cmp.Equal(orders(1), orders(2)) {
		t.Errorf("seed 1 gave %v, and seed 2 %v", orders(1), orders(2))
	}
}

func TestScheduleCarriesTheSeed(t *testing.T) {
	t.Parallel()
	s := on(1, func(_ context.Context, n *netsim.Node) error { return fmt.Errorf("drew %d", n.Rand().Uint64()) })
	r := explore.Sample(t.Context(), s, explore.Seed(99))
	if err := s(t.Context(), explore.Replay(r.Schedule)); err == nil || err.Error() != r.Err.Error() {
		t.Errorf("the replay gave %v, and the search %v", err, r.Err)
	}
}

func TestSampleOfRunsThatEndBeforeAllHaveStarted(t *testing.T) {
	t.Parallel()
	limited := on(5, func(_ context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "two")
		return errors.Join(c.Send(0, 1), c.Send(0, 2))
	}, netsim.MaxMessages(1))
	r := explore.Sample(t.Context(), func(ctx context.Context, opt netsim.Option) error {
		if err := limited(ctx, opt); !errors.Is(err, netsim.ErrLimit) {
			return errors.Join(errBug, err)
		}
		return nil
	}, explore.MaxRuns(10))
	if diff := cmp.Diff(explore.Report{Runs: 10}, r, sameReport); diff != "" {
		t.Error(diff)
	}
}
