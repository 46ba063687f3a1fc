package explore_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
)

var searches = map[string]searchFunc{"Exhaust": explore.Exhaust, "Sample": explore.Sample, "Seeds": explore.Seeds}

func TestSeedsRefusesWhatItCannotHonour(t *testing.T) {
	t.Parallel()
	for name, opt := range map[string]explore.Option{
		"MaxSteps": explore.MaxSteps(9), "MaxTimeouts": explore.MaxTimeouts(0), "MaxCrashes": explore.MaxCrashes(1),
		"MaxRestarts": explore.MaxRestarts(1), "MaxDrops": explore.MaxDrops(1), "MaxDuplicates": explore.MaxDuplicates(1),
		"CrashOnly": explore.CrashOnly(0), "Unreduced": explore.Unreduced(),
	} {
		r := explore.Seeds(t.Context(), counter(true), opt)
		expect(t, r, explore.Incomplete, name)
		if r.Runs > 0 || !errors.Is(r.Err, errors.ErrUnsupported) {
			t.Errorf("%s: got %v", name, r)
		}
		s := &spy{TB: t}
		explore.CheckSeeds(s, counter(true), opt)
		contains(t, s.errors.String(), name)
	}
	expect(t, explore.Seeds(t.Context(), tie(false, netsim.Seed(0))), explore.Fails, "would be the same")
}

func TestOptionsThatWouldDoNothingAreRefused(t *testing.T) {
	t.Parallel()
	for _, search := range []searchFunc{explore.Exhaust, explore.Sample} {
		for want, opts := range map[string][]explore.Option{
			"without MaxCrashes": {explore.MaxRestarts(1)},
			"do nothing":         {explore.CrashOnly(0)},
			"at least one node":  {explore.MaxCrashes(1), explore.CrashOnly()},
			"none below 0":       {explore.MaxCrashes(1), explore.CrashOnly(1, -1)},
			"MaxRestarts(-1)":    {explore.MaxCrashes(1), explore.MaxRestarts(-1)},
			"MaxDuplicates(-1)":  {explore.MaxDuplicates(-1)},
		} {
			expect(t, search(t.Context(), counter(true), opts...), explore.Incomplete, want)
		}
		expect(t, search(t.Context(), counter(true), explore.MaxCrashes(1), explore.CrashOnly(2)), explore.Fails, "the graph has 2 nodes")
	}
}

func TestARunFollowsOneSearchOrReplay(t *testing.T) {
	t.Parallel()
	chosen, timed := explore.Exhaust(t.Context(), firstWins).Schedule, explore.Seeds(t.Context(), tie(true)).Schedule
	for name, search := range searches {
		t.Run(name, func(t *testing.T) {
			for _, replay := range []netsim.Option{explore.Replay(chosen), explore.Replay(timed)} {
				for _, s := range []explore.Scenario{
					func(ctx context.Context, opt netsim.Option) error { return greet(ctx, opt, replay) },
					func(ctx context.Context, opt netsim.Option) error { return greet(ctx, replay, opt) },
					func(ctx context.Context, _ netsim.Option) error { return greet(ctx, replay, replay) },
				} {
					expect(t, search(t.Context(), s), explore.Fails, "only one Replay or one search")
				}
				expect(t, search(t.Context(), func(ctx context.Context, opt netsim.Option) error {
					_ = greet(ctx, replay, opt)
					return nil
				}), explore.Fails, "started no run")
			}
			expect(t, search(t.Context(), func(ctx context.Context, opt netsim.Option) error {
				return errors.Join(counter(true)(ctx, opt), counter(true)(ctx, opt))
			}), explore.Fails, "one run only")
		})
	}
}

func TestTimedFaultsAreRefusedEvenIfTheScenarioHidesIt(t *testing.T) {
	t.Parallel()
	for _, opt := range []netsim.Option{
		chaos, netsim.Restart(0, 1), netsim.Cut([]int{0}, []int{1}, 0, 1), netsim.Pause(0, 0, 1), netsim.Drift(0.1), netsim.MaxTime(1),
		netsim.StateDir(t.TempDir()),
	} {
		s := gather([]string{"A"}, failsOn(""), opt)
		r := explore.Exhaust(t.Context(), func(ctx context.Context, opt netsim.Option) error { _ = s(ctx, opt); return nil })
		if err := s(t.Context(), explore.Replay("v1:000000::")); r.Verdict != explore.Fails || !errors.Is(r.Err, errors.ErrUnsupported) || !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("the search gave %v, and a replay %v", r, err)
		}
	}
}

func TestWarningsAreShown(t *testing.T) {
	t.Parallel()
	const want = "a round takes no time"
	s := on(1, func(_ context.Context, n *netsim.Node) error {
		netsim.OpenRounds[int](n, "rounds")
		return nil
	}, netsim.Jitter(0, time.Second))
	if r := explore.Seeds(t.Context(), s, explore.MaxRuns(3)); r.Err != nil || !strings.Contains(r.Warning, want) || !strings.Contains(r.String(), r.Warning) {
		t.Errorf("want a warning with %q, got %v", want, r)
	}
	test := &spy{TB: t}
	explore.CheckSeeds(test, s, explore.MaxRuns(3))
	contains(t, fmt.Sprint(test.Failed(), &test.logs), "false", "Warning: ", want)
}

func TestRunThatIsCutShortSaysWhoWaits(t *testing.T) {
	t.Parallel()
	ticking := on(2, func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == 1 {
			return netsim.Open[int](n, "noise").SendTo(0, 0)
		}
		n.Go(ctx, "ticker", func(ctx context.Context, n *netsim.Node) (err error) {
			for err == nil {
				err = n.Sleep(ctx, time.Second)
			}
			return err
		})
		_, err := netsim.Open[int](n, "answer").Recv(ctx)
		return err
	})
	for _, search := range []searchFunc{explore.Exhaust, explore.Sample} {
		r := search(t.Context(), ticking, explore.MaxSteps(12), explore.MaxTimeouts(1), explore.MaxRuns(100))
		expect(t, r, explore.Incomplete, "MaxSteps(12)", `node 0 waits on "answer" at `, "honesty_test.go")
		if strings.Contains(r.String(), "MaxTimeouts") {
			t.Errorf("it advises an option that is set: %v", r)
		}
	}
}

// The report of a deadlock begins with its crashes and losses, which shrinking takes out.
func TestDeadlockShrinksPastItsFaults(t *testing.T) {
	t.Parallel()
	calls := 0
	s := func(ctx context.Context, opt netsim.Option) error {
		err := on(3, func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Open[int](n, "news")
			if n.Index() > 0 {
				return errors.Join(c.SendTo(3-n.Index(), 0), n.Sleep(ctx, time.Second))
			}
			_, err := c.Recv(ctx)
			return err
		})(ctx, opt)
		if calls == 0 && !strings.Contains(fmt.Sprint(err), " crashed and ") {
			return nil // wait for a run with both kinds of fault
		}
		calls++
		return err
	}
	r := explore.Sample(t.Context(), s, explore.MaxCrashes(2), explore.MaxDrops(2))
	expect(t, r, explore.Fails, "deadlock: every goroutine waits")
}
