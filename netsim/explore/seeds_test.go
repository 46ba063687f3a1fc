package explore_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
)

var chaos = netsim.Chaos(200*time.Millisecond, 4*time.Second)

// tickets has node 0 hand out numbers to node 1 for five seconds. Node 1 fails if it
// gets one twice. The bug is that node 0 answers before it syncs.
func tickets(broken bool, opts ...netsim.Option) explore.Scenario {
	serve := func(ctx context.Context, n *netsim.Node, c *netsim.Conn[int]) error {
		for {
			if _, err := c.Recv(ctx); err != nil {
				return err
			}
			issued := append(n.Load("issued"), 0)
			n.Store("issued", issued)
			if !broken {
				if err := n.Sync(ctx); err != nil {
					return err
				}
			}
			if err := errors.Join(c.SendTo(1, len(issued)), n.Sync(ctx)); err != nil {
				return err
			}
		}
	}
	return on(2, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Listen[int](n, "tickets")
		if n.Index() == 0 {
			return serve(ctx, n, c)
		}
		for last := 0; n.Wall().Second() < 5; {
			if err := errors.Join(n.Sleep(ctx, patience), c.SendTo(0, 0)); err != nil {
				return err
			}
			if ticket, ok, err := recvWithin(ctx, n, c, patience); err != nil {
				return err
			} else if ok && ticket.Body <= last {
				return fmt.Errorf("%w: ticket %d again, after %v", errBug, ticket.Body, n.Now())
			} else if ok {
				last = ticket.Body
			}
		}
		n.Stop()
		return nil
	}, append(opts, netsim.Jitter(0, 10*time.Millisecond))...)
}

// ticketFailure is the search of the broken tickets under the default seed, which is made once.
var ticketFailure = sync.OnceValue(func() explore.Report { return explore.Seeds(context.Background(), tickets(true, chaos)) })

func TestSeedsShrinksToTheFaultThatMatters(t *testing.T) {
	t.Parallel()
	s := tickets(true, chaos)
	for seed := range uint64(testenv.Quick(1, 4)) {
		r := ticketFailure()
		if seed > 0 {
			r = explore.Seeds(t.Context(), s, explore.Seed(seed))
		}
		expect(t, r, explore.Fails, "the bug")
		if !regexp.MustCompile(`^Fails after \d+ runs?, with 1 fault:\n\tat \S+, node 0: down until \S+\n.*the bug`).MatchString(r.String()) {
			t.Errorf("got:\n%v", r)
		}
		if err := s(t.Context(), explore.Replay(r.Schedule)); fmt.Sprint(err) != r.Err.Error() {
			t.Errorf("%s gave %v, and the search %v", r.Schedule, err, r.Err)
		}
		course := regexp.MustCompile(`,h\d+=\w+`).FindString(r.Schedule)
		testenv.WantError(t, tickets(false, chaos)(t.Context(), explore.Replay(r.Schedule)), "messages or timers differ", course)
		if err := tickets(false, chaos)(t.Context(), explore.Replay(strings.Replace(r.Schedule, course, "", 1))); err != nil {
			t.Errorf("after the fix, the faults of %s gave %v", r.Schedule, err)
		}
		if many := explore.Seeds(t.Context(), s, explore.Seed(seed), explore.Parallel(3)); many.String() != r.String() {
			t.Errorf("one goroutine gave\n%v\nand three\n%v", r, many)
		}
		var page strings.Builder
		if err := r.WriteHTML(&page); err != nil {
			t.Fatal(err)
		}
		contains(t, page.String(), "the bug: ticket", "down until")
	}
}

func TestSeedsShrinksAFailureFoundAfterTheRun(t *testing.T) {
	t.Parallel()
	r := explore.Seeds(t.Context(), func(ctx context.Context, opt netsim.Option) error {
		restarts := 0
		err := tickets(false, chaos, netsim.Observe(func(e netsim.Event) {
			if e.Kind == netsim.EventRestart {
				restarts++
			}
		}))(ctx, opt)
		if err == nil && restarts > 0 {
			return errBug
		} else if err != nil {
			t.Errorf("the run was cut short: %v", err)
		}
		return nil
	})
	contains(t, r.String(), "with 1 fault:", ", node ", "the bug")
}

func TestCheckSeedsSaysWhatStruck(t *testing.T) {
	t.Parallel()
	for want, opts := range map[string][]netsim.Option{
		`no failure in 20 runs; no fault struck`:        {netsim.Crash(0, time.Hour)},
		`\d+ lost messages, .*\d+ pauses, \d+ restarts`: {chaos},
		`20 crashes, .*20 partitions`:                   {netsim.Crash(0, time.Second), netsim.Partition([]int{0}, 0, 1)},
	} {
		s := &spy{TB: t}
		explore.CheckSeeds(s, tickets(false, opts...), explore.MaxRuns(20))
		if s.Failed() || !regexp.MustCompile(want).MatchString(s.logs.String()) {
			t.Errorf("want a pass with %q, got:\n%s%s", want, &s.logs, &s.errors)
		}
	}
	s := &spy{TB: t}
	explore.CheckSeeds(s, tie(true))
	contains(t, s.errors.String(), "the bug", "node 1  return", "The diagram is in", `explore.Replay("v3:`)
}

func TestSeedsAreAllDifferent(t *testing.T) {
	t.Parallel()
	drawn := map[uint64]bool{}
	s := on(1, func(_ context.Context, n *netsim.Node) error { drawn[n.Rand().Uint64()] = true; return nil })
	for _, seed := range []uint64{0, 1, 1, 2} {
		if r := explore.Seeds(t.Context(), s, explore.Seed(seed), explore.MaxRuns(30)); r != (explore.Report{Runs: 30}) {
			t.Error(r)
		}
	}
	if len(drawn) != 90 {
		t.Errorf("three searches of 30 runs drew %d numbers", len(drawn))
	}
}

func TestSeedsReportsAFailureThatDoesNotRepeat(t *testing.T) {
	t.Parallel()
	calls := 0
	expect(t, explore.Seeds(t.Context(), gather([]string{"A"}, func(string) error {
		calls++
		return failsOn("3")(fmt.Sprint(calls))
	})), explore.Diverged, "seed 1 failed, but a repeat had no error", "the bug")
}

func TestSeedsStopsWithItsContext(t *testing.T) {
	t.Parallel()
	for _, workers := range []int{1, 3} {
		ctx, cancel := context.WithCancel(t.Context())
		var calls atomic.Int32
		r := explore.Seeds(ctx, func(ctx context.Context, opt netsim.Option) error {
			if calls.Add(1) == 10 {
				cancel()
			}
			return counter(true)(ctx, opt)
		}, explore.Parallel(workers))
		cancel()
		if r.Verdict != explore.Incomplete || !errors.Is(r.Err, context.Canceled) || r.Runs > 9 {
			t.Errorf("got %v", r)
		}
	}
}

func TestTimedSchedulesAreNotBent(t *testing.T) {
	t.Parallel()
	good := ticketFailure().Schedule
	for _, c := range []struct {
		s              explore.Scenario
		schedule, want string
	}{
		{tickets(true), good, "the run lacks that option"},
		{tickets(true, netsim.Chaos(time.Second, 1)), good, "Chaos ends at 1ns"},
		{tickets(true, chaos, netsim.Seed(1<<60)), good, "was given Seed("},
		{tickets(true, chaos), good[:strings.LastIndex(good, ":")+1], "cut short in copying"},
		{tickets(true, chaos), strings.Replace(good, ":R0", ":R7", 1), "it names node 7"},
		{gather([]string{"A", "B"}, failsOn(""), chaos), good, "the size of the graph differs"},
	} {
		contains(t, fmt.Sprint(c.s(t.Context(), explore.Replay(c.schedule))), c.want)
	}
}
