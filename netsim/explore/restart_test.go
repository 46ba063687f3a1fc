package explore_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// seenBy returns all that a program can return under Exhaust, sorted.
func seenBy(t *testing.T, program func(context.Context, netsim.Option) string, opts ...explore.Option) []string {
	t.Helper()
	seen := map[string]bool{}
	expect(t, explore.Exhaust(t.Context(), func(ctx context.Context, opt netsim.Option) error {
		seen[program(ctx, opt)] = true
		return nil
	}, opts...), explore.Holds)
	return slices.Sorted(maps.Keys(seen))
}

// failsAndReplays requires both searches to find errBug, with a schedule that shows it.
func failsAndReplays(t *testing.T, s explore.Scenario, opts ...explore.Option) (schedules []string) {
	t.Helper()
	for _, search := range []searchFunc{explore.Exhaust, explore.Sample} {
		r := search(t.Context(), s, opts...)
		expect(t, r, explore.Fails, errBug.Error())
		if err := s(t.Context(), explore.Replay(r.Schedule)); !errors.Is(err, errBug) || !strings.HasPrefix(r.Schedule, "v3:") {
			t.Errorf("%q gives %v", r.Schedule, err)
		}
		schedules = append(schedules, r.Schedule[len("v3:123456:"):])
	}
	return schedules
}

func allowStall(err error) error {
	if _, stalled := errors.AsType[*netsim.DeadlockError](err); stalled {
		return nil
	}
	return err
}

// A node tells another, in one of two ways, that it has saved something.
func TestCrashedNodeRunsNoFurther(t *testing.T) {
	t.Parallel()
	acknowledge := func(saveFirst bool, tell func(n *netsim.Node, c *netsim.Conn[int], acked *bool) error) explore.Scenario {
		return func(ctx context.Context, opt netsim.Option) error {
			var saved, acked, cleanedUp bool
			err := on(2, func(ctx context.Context, n *netsim.Node) error {
				c := netsim.Open[int](n, "ack")
				if n.Index() == 1 {
					_, err := c.Recv(ctx)
					acked = acked || err == nil
					return err
				}
				defer func() { cleanedUp = true }()
				saved = saveFirst
				err := tell(n, c, &acked)
				saved = true
				return err
			})(ctx, opt)
			if acked && !cleanedUp {
				return errors.New("a deferred call did not run")
			} else if acked && !saved {
				return errBug
			}
			return allowStall(err)
		}
	}
	for name, tell := range map[string]func(*netsim.Node, *netsim.Conn[int], *bool) error{
		"Send": func(_ *netsim.Node, c *netsim.Conn[int], _ *bool) error { return c.SendTo(1, 0) },
		"Shared": func(n *netsim.Node, _ *netsim.Conn[int], acked *bool) error {
			n.Shared(func() { *acked = true })
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			failsAndReplays(t, acknowledge(false, tell), explore.MaxCrashes(1))
			expect(t, explore.Exhaust(t.Context(), acknowledge(true, tell), explore.MaxCrashes(1)), explore.Holds)
		})
	}
	got := seenBy(t, func(ctx context.Context, opt netsim.Option) string {
		ran := false
		stats, _ := netsim.Run(ctx, topology.Complete(1), func(context.Context, *netsim.Node) error { ran = true; return nil }, opt)
		return fmt.Sprint(ran, stats.Crashed)
	}, explore.MaxCrashes(1))
	if diff := cmp.Diff([]string{"false [0]", "true []"}, got); diff != "" {
		t.Error("a crash before the start:", diff)
	}
}

// voter has two candidates ask node 0, which must vote for one only.
func voter(syncs bool) explore.Scenario {
	return func(ctx context.Context, opt netsim.Option) error {
		var elected [3]bool
		err := on(3, func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Listen[string](n, "vote")
			if n.Index() > 0 {
				err := c.SendTo(0, "ask")
				if err == nil {
					_, err = c.Recv(ctx)
				}
				elected[n.Index()] = err == nil
				return err
			}
			for {
				msg, err := c.Recv(ctx)
				if err == nil && n.Load("vote") == nil {
					n.Store("vote", []byte{byte(msg.From)})
					if syncs {
						err = n.Sync(ctx)
					}
					err = errors.Join(err, c.SendTo(msg.From, "yes"))
				}
				if err != nil {
					return err
				}
			}
		})(ctx, opt)
		if elected[1] && elected[2] {
			return errBug
		}
		return allowStall(err)
	}
}

func TestRestartLosesWhatWasNotSynced(t *testing.T) {
	t.Parallel()
	for _, schedule := range failsAndReplays(t, voter(false), explore.MaxCrashes(2), explore.MaxRestarts(2), explore.MaxDuplicates(1), explore.CrashOnly(0)) {
		if settings, _, _ := strings.Cut(schedule, ":"); strings.Count(settings, "b") != 1 || strings.Contains(settings, "e") {
			t.Errorf("%q is not shrunk to one restart", schedule)
		}
	}
	once := []explore.Option{explore.MaxCrashes(1), explore.MaxRestarts(1)}
	expect(t, explore.Exhaust(t.Context(), voter(true), once...), explore.Holds)
	expect(t, explore.Exhaust(t.Context(), voter(false), explore.MaxCrashes(1)), explore.Holds)
	expect(t, explore.Exhaust(t.Context(), voter(false), append(once, explore.CrashOnly(2, 1))...), explore.Holds)
	explore.CheckSample(t, voter(false), append(once, explore.CrashOnly(2, 1), explore.MaxRuns(100))...)
}

func TestEveryPrefixOfTheStoresSurvives(t *testing.T) {
	t.Parallel()
	got := seenBy(t, func(ctx context.Context, opt netsim.Option) (found string) {
		lives, finished := 0, false
		_ = on(1, func(ctx context.Context, n *netsim.Node) error {
			lives++
			if lives > 1 {
				found = fmt.Sprintf("%v %s%s%s", finished, n.Load("a"), n.Load("b"), n.Load("c"))
				return nil
			}
			n.Store("a", []byte("a"))
			if err := n.Sync(ctx); err != nil {
				return err
			}
			n.Store("b", []byte("b"))
			n.Store("c", []byte("c"))
			finished = true
			return n.Sleep(ctx, time.Second)
		})(ctx, opt)
		return found
	}, explore.MaxCrashes(1), explore.MaxRestarts(1))
	if diff := cmp.Diff([]string{"", "false ", "false a", "false ab", "false abc", "true a", "true ab", "true abc"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestBudgetsOfCrashesAndRestarts(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ crashes, restarts, lives, ends int }{{1, 0, 1, 1}, {1, 5, 2, 1}, {2, 1, 2, 2}, {2, 2, 3, 2}, {3, 2, 3, 3}} {
		var lives, ends int
		seenBy(t, func(ctx context.Context, opt netsim.Option) string {
			count := map[netsim.EventKind]int{}
			_ = on(1, func(ctx context.Context, n *netsim.Node) error { return n.Sleep(ctx, time.Second) },
				netsim.Observe(func(e netsim.Event) { count[e.Kind]++ }))(ctx, opt)
			lives, ends = max(lives, 1+count[netsim.EventRestart]), max(ends, count[netsim.EventCrash])
			return ""
		}, explore.MaxCrashes(c.crashes), explore.MaxRestarts(c.restarts))
		if lives != c.lives || ends != c.ends {
			t.Errorf("%+v: got up to %d lives and %d crashes", c, lives, ends)
		}
	}
}

// In any other engine a message to Self has arrived when Send returns.
func TestMessageToSelfIsNeverLate(t *testing.T) {
	t.Parallel()
	explore.Check(t, func(ctx context.Context, opt netsim.Option) error {
		lives := 0
		return on(1, func(ctx context.Context, n *netsim.Node) error {
			lives++
			c := netsim.Listen[int](n, "events")
			if err := c.Send(netsim.Self, lives); err != nil {
				return err
			}
			now, cancel := n.WithTimeout(ctx, 0)
			defer cancel()
			if _, err := n.Select(now, c); err != nil {
				return err
			}
			msg, err := c.Recv(ctx)
			if err == nil && msg.Body != lives {
				return errors.New("an event of the last life")
			}
			return err
		})(ctx, opt)
	}, explore.MaxCrashes(1), explore.MaxRestarts(1))
}

func TestDuplicatesAreChoices(t *testing.T) {
	t.Parallel()
	heard := func(ctx context.Context, opts ...netsim.Option) (order string) {
		_ = on(2, func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Open[string](n, "letters")
			for n.Index() == 0 {
				msg, err := c.Recv(ctx)
				order += msg.Body
				if err != nil {
					return err
				}
			}
			return errors.Join(c.SendTo(0, "A"), c.SendTo(0, "B"))
		}, opts[1:]...)(ctx, opts[0])
		return order
	}
	for want, opt := range map[string]netsim.Option{"AAB AB ABB": {}, "AAB AB ABA ABB BA BAA BAB BBA": netsim.Reorder()} {
		got := seenBy(t, func(ctx context.Context, search netsim.Option) string { return heard(ctx, search, opt) }, explore.MaxDuplicates(1))
		if diff := cmp.Diff(strings.Fields(want), got); diff != "" {
			t.Error(diff)
		}
	}
	failsAndReplays(t, func(ctx context.Context, opt netsim.Option) error { return failsOn("AABB")(heard(ctx, opt)) }, explore.MaxDuplicates(2))
}

func TestChooseIsABranch(t *testing.T) {
	t.Parallel()
	got := seenBy(t, func(ctx context.Context, opt netsim.Option) string {
		var picks [2]int
		_ = on(2, func(_ context.Context, n *netsim.Node) error { picks[n.Index()] = n.Choose(2 + n.Index()); return nil })(ctx, opt)
		return fmt.Sprint(picks[0], picks[1])
	})
	if diff := cmp.Diff([]string{"0 0", "0 1", "0 2", "1 0", "1 1", "1 2"}, got); diff != "" {
		t.Error(diff)
	}
	large := on(1, func(_ context.Context, n *netsim.Node) error {
		if _, second := n.Choose(3), n.Choose(100); second >= 37 {
			return errBug
		}
		return nil
	})
	if diff := cmp.Diff([]string{"n0.2=37:g0", "n0.2=37:g0"}, failsAndReplays(t, large)); diff != "" {
		t.Error("the least number that fails:", diff)
	}
	small := on(1, func(_ context.Context, n *netsim.Node) error { n.Choose(3); n.Choose(10); return nil })
	contains(t, fmt.Sprint(small(t.Context(), explore.Replay(explore.Exhaust(t.Context(), large).Schedule))), "only 10 to choose from")
}

// tie has two nodes draw, and both lead if they draw the same.
func tie(broken bool, opts ...netsim.Option) explore.Scenario {
	return func(ctx context.Context, opt netsim.Option) error {
		var drew [2]int
		err := on(2, func(_ context.Context, n *netsim.Node) error { drew[n.Index()] = n.Rand().IntN(4); return nil }, opts...)(ctx, opt)
		if broken && drew[0] == drew[1] {
			return errBug
		}
		return err
	}
}

func TestDrawsFromRandAreSampled(t *testing.T) {
	t.Parallel()
	failsAndReplays(t, tie(true))
	contains(t, explore.Exhaust(t.Context(), tie(true)).String(), "other seeds", "Node.Choose")
	r := explore.Exhaust(t.Context(), tie(false), explore.MaxRuns(50))
	contains(t, r.String(), "Holds after 1 run", "only sampled, in 50 more runs", "Node.Choose")
	contains(t, explore.Exhaust(t.Context(), tie(true, netsim.Seed(0))).String(), "Holds", "only the scenario's own seed")

	s := &spy{TB: t}
	explore.Check(s, tie(true))
	if strings.Contains(s.errors.String(), "Node.Shared") {
		t.Errorf("Check blames sharing:\n%s", &s.errors)
	}
	contains(t, s.errors.String(), "the bug", "Node.Choose")
}

func TestHaltThatLeavesALockHeldIsExplained(t *testing.T) {
	t.Parallel()
	over := make(chan struct{})
	defer close(over)
	r := explore.Exhaust(t.Context(), on(1, func(_ context.Context, n *netsim.Node) error {
		lock := make(chan struct{}, 1) // a mutex whose waiter the test can free
		defer func() {
			select {
			case lock <- struct{}{}:
			case <-over:
			}
		}()
		lock <- struct{}{}
		n.Store("key", []byte("value"))
		<-lock
		return nil
	}, impatient), explore.MaxCrashes(1))
	contains(t, r.String(), "Fails", "blocked outside netsim", "unlock that with defer")
}

// Many programs end every run in a deadlock that their test accepts, as this one does.
func BenchmarkExhaustStalls(b *testing.B) {
	s := on(4, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "news")
		err := errors.Join(c.Send(0, 0), c.Send(1, 0), c.Send(2, 0))
		for err == nil {
			_, err = c.Recv(ctx)
		}
		return err
	})
	for b.Loop() {
		if r := explore.Exhaust(b.Context(), func(ctx context.Context, opt netsim.Option) error { return allowStall(s(ctx, opt)) }); r.Verdict != explore.Holds {
			b.Fatal(r)
		}
	}
}
