package explore_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/machine"
)

// These tests are of broken programs that could easily pass, each beside a correct one.

type checkFunc = func(testing.TB, explore.Scenario, ...explore.Option)

var checks = map[string]checkFunc{"Check": explore.Check, "CheckSample": explore.CheckSample, "CheckSeeds": explore.CheckSeeds}

// fails requires a check to fail its test, with the given words.
func fails(t *testing.T, check checkFunc, s explore.Scenario, words ...string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { // or a busy machine could cut Check's sample short
		test := &spy{TB: t}
		check(test, s)
		if !test.Failed() {
			t.Fatalf("it passed: %s", &test.logs)
		}
		contains(t, test.errors.String(), words...)
	})
}

func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", file, line+1)
}

// ignoringErrors is a scenario that looks only at its own results.
func ignoringErrors(s explore.Scenario) explore.Scenario {
	return func(ctx context.Context, opt netsim.Option) error {
		_ = s(ctx, opt)
		return nil
	}
}

var few = explore.MaxRuns(20)

func TestErrorAfterStopFails(t *testing.T) {
	t.Parallel()
	stopWith := func(err error) explore.Scenario {
		return on(1, func(_ context.Context, n *netsim.Node) error {
			defer n.Stop()
			return err
		})
	}
	for _, check := range checks {
		fails(t, check, stopWith(errBug), errBug.Error())
	}
	explore.CheckSeeds(t, stopWith(nil), few)
}

func TestErrorAfterAnotherNodesStopFails(t *testing.T) {
	t.Parallel()
	// Node 0 serves until node 1 stops the run, and then has the last word.
	serveThen := func(result func(err error) error) explore.Scenario {
		return on(2, func(ctx context.Context, n *netsim.Node) error {
			if n.Index() == 1 {
				defer n.Stop()
				return n.Sleep(ctx, time.Second)
			}
			for c := netsim.Open[int](n, "requests"); ; {
				wait, cancel := n.WithTimeout(ctx, time.Second)
				_, err := c.Recv(wait)
				cancel()
				if ctx.Err() != nil {
					return result(err)
				}
			}
		})
	}
	broken := serveThen(func(error) error { return errBug })
	for _, check := range checks {
		fails(t, check, broken, "node 0: "+errBug.Error(), "Another node had called Stop")
	}
	testenv.WantError(t, broken(t.Context(), explore.Replay(explore.Sample(t.Context(), broken).Schedule)), errBug.Error())
	testenv.Check(t, broken(t.Context(), netsim.Virtual()))
	quoting := serveThen(func(err error) error { return fmt.Errorf("serving: %v", err) }) //nolint:errorlint // as some programs do
	explore.CheckSample(t, quoting, explore.MaxRuns(100))
	explore.CheckSeeds(t, quoting, few)
}

// An alarm is a machine that sets its timer once.
type alarm struct{}

func (alarm) Start(t *machine.Turn[int]) error {
	t.SetTimer(time.Second)
	return nil
}
func (alarm) Receive(*machine.Turn[int], netsim.Message[int]) error { return nil }
func (alarm) Timeout(*machine.Turn[int]) error                      { return nil }

func TestStopJustAfterAMachinesTimerPasses(t *testing.T) {
	t.Parallel()
	expect(t, explore.Exhaust(t.Context(), on(1, func(ctx context.Context, n *netsim.Node) error {
		n.Go(ctx, "machine", func(ctx context.Context, n *netsim.Node) error {
			return machine.Drive(ctx, n, netsim.Open[int](n, "alarm"), alarm{})
		})
		n.Stop()
		return nil
	})), explore.Holds)
}

func TestWaitUnderARealDeadlineFails(t *testing.T) {
	t.Parallel()
	var where string
	sleepWithin := func(limit func(context.Context, *netsim.Node) (context.Context, context.CancelFunc)) explore.Scenario {
		return on(1, func(ctx context.Context, n *netsim.Node) error {
			ctx, cancel := limit(ctx, n)
			defer cancel()
			where = nextLine()
			return n.Sleep(ctx, time.Millisecond)
		})
	}
	// This deadline lies behind those of the test and of the search.
	broken := sleepWithin(func(ctx context.Context, _ *netsim.Node) (context.Context, context.CancelFunc) {
		return context.WithTimeout(ctx, 24*time.Hour)
	})
	correct := sleepWithin(func(ctx context.Context, n *netsim.Node) (context.Context, context.CancelFunc) {
		return n.WithTimeout(ctx, 24*time.Hour)
	})
	whole, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	underTheWhole := sleepWithin(func(context.Context, *netsim.Node) (context.Context, context.CancelFunc) {
		return context.WithCancel(whole)
	})
	for name, search := range searches {
		r := search(whole, ignoringErrors(broken))
		expect(t, r, explore.Fails, where, "Node.WithTimeout")
		testenv.WantError(t, broken(whole, explore.Replay(r.Schedule)), where)
		for _, s := range []explore.Scenario{correct, underTheWhole} {
			if r := search(whole, s, few); r.Err != nil {
				t.Errorf("%s: %v", name, r)
			}
		}
	}
}

func TestServiceThatCouldSendNothingFails(t *testing.T) {
	t.Parallel()
	announce := func(open func(*netsim.Node, string) *netsim.Conn[int]) explore.Scenario {
		return ignoringErrors(on(2, func(_ context.Context, n *netsim.Node) error {
			_ = open(n, "news").Send(0, 1)
			return nil
		}, chaos))
	}
	fails(t, explore.CheckSeeds, announce(netsim.Open[int]), `"news"`, "use Listen")
	explore.CheckSeeds(t, announce(netsim.Listen[int]), few)
}

func TestReceiverGetsItsOwnCopy(t *testing.T) {
	t.Parallel()
	type update struct {
		values []int
		table  map[string]*int
	}
	// The replica is right only if it shares its memory with the primary, or is sent the change.
	replicate := func(sendsAgain bool) explore.Scenario {
		return on(2, func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Open[update](n, "state")
			if n.Index() == 0 {
				u := update{[]int{1}, map[string]*int{"a": new(1)}}
				err := c.SendTo(1, u)
				u.values[0], *u.table["a"] = 2, 2
				if sendsAgain {
					err = errors.Join(err, c.SendTo(1, u))
				}
				return err
			}
			msg, err := c.Recv(ctx)
			if sendsAgain {
				msg, err = c.Recv(ctx)
			}
			if err == nil && msg.Body.values[0] == 1 && *msg.Body.table["a"] == 1 {
				return errBug
			}
			return err
		})
	}
	for name, search := range searches {
		r := search(t.Context(), replicate(false))
		expect(t, r, explore.Fails, errBug.Error())
		testenv.WantError(t, replicate(false)(t.Context(), explore.Replay(r.Schedule)), errBug.Error())
		if r := search(t.Context(), replicate(true), few); r.Err != nil {
			t.Errorf("%s: %v", name, r)
		}
	}
	testenv.Check(t, replicate(false)(t.Context(), netsim.Virtual())) // a plain run copies nothing
}

func TestRoundsCopyToo(t *testing.T) {
	t.Parallel()
	explore.Check(t, on(2, func(ctx context.Context, n *netsim.Node) error {
		rounds, v := netsim.OpenRounds[[]int](n, "state"), []int{1}
		err := rounds.Send(0, v)
		v[0] = 2
		_, in, errWait := rounds.Wait(ctx, netsim.Never)
		if errWait == nil && in[0].Body[0] != 1 {
			return errBug
		}
		return errors.Join(err, errWait)
	}))
}

func sendOne[M any]() explore.Scenario {
	return on(2, func(_ context.Context, n *netsim.Node) error {
		return netsim.Listen[M](n, "news").Send(0, *new(M))
	})
}

func TestReportSaysWhatServeWouldRefuse(t *testing.T) {
	t.Parallel()
	type hidden struct{ Term, vote int } //nolint:unused // gob would drop it
	for name, search := range searches {
		contains(t, search(t.Context(), sendOne[hidden](), few).String(), "Serve would refuse", `"news"`, "vote")
		testenv.Same(t, name+"'s warning", search(t.Context(), sendOne[struct{ Term, Vote int }](), few).Warning, "")
	}
}

func TestCrashJustBeforeASendOrAStore(t *testing.T) {
	t.Parallel()
	// The bank keeps its charges through a crash, and the client asks again if it hears nothing.
	pay := func(idempotent bool) explore.Scenario {
		return func(ctx context.Context, opt netsim.Option) error {
			charges := 0
			err := on(2, func(ctx context.Context, n *netsim.Node) error {
				c := netsim.Listen[int](n, "pay")
				for n.Index() == 0 {
					if _, err := c.Recv(ctx); err != nil {
						return err
					}
					if charges == 0 || !idempotent {
						charges++
					}
					if err := c.SendTo(1, 0); err != nil {
						return err
					}
				}
				defer n.Stop()
				for range 2 {
					err := c.SendTo(0, 0)
					if _, acked, _ := recvWithin(ctx, n, c, patience); acked || err != nil {
						return err
					}
				}
				return nil
			})(ctx, opt)
			return errors.Join(err, failsOn("2")(fmt.Sprint(charges)))
		}
	}
	once := []explore.Option{explore.MaxCrashes(1), explore.MaxRestarts(1), explore.CrashOnly(0), explore.MaxTimeouts(0)}
	for _, schedule := range failsAndReplays(t, pay(false), once...) {
		contains(t, schedule, "a0.1")
	}
	expect(t, explore.Exhaust(t.Context(), pay(true), once...), explore.Holds)

	got := seenBy(t, func(ctx context.Context, opt netsim.Option) (found string) {
		wrote := false
		_ = on(1, func(_ context.Context, n *netsim.Node) error {
			wrote = true
			defer func() { found = fmt.Sprintf("%v %s", wrote, n.Load("key")) }()
			n.Store("key", []byte("stored"))
			return nil
		})(ctx, opt)
		return found
	}, explore.MaxCrashes(1))
	testenv.Same(t, "the outcomes of a write and a Store", got, []string{"", "true ", "true stored"})
}

func TestLongWaitsAreSampled(t *testing.T) {
	t.Parallel()
	waits := map[string]func(context.Context, *netsim.Node, *netsim.Conn[int]) error{
		"Recv": func(ctx context.Context, _ *netsim.Node, c *netsim.Conn[int]) error {
			_, err := c.Recv(ctx)
			return err
		},
		"Sync": func(ctx context.Context, n *netsim.Node, _ *netsim.Conn[int]) error { return n.Sync(ctx) },
	}
	clocks := map[string]func(*netsim.Node) time.Duration{
		"Now":  (*netsim.Node).Now,
		"Wall": func(n *netsim.Node) time.Duration { return time.Duration(n.Wall().UnixNano()) },
	}
	// hasty takes it that a wait is over within a second. A time-out can make that so.
	hasty := func(wait, clock string, timeout time.Duration) explore.Scenario {
		return on(2, func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Open[int](n, "reply")
			if n.Index() == 1 {
				return c.SendTo(0, 0)
			}
			limited, cancel := n.WithTimeout(ctx, timeout)
			defer cancel()
			began := clocks[clock](n)
			if waits[wait](limited, n, c) == nil && clocks[clock](n)-began >= time.Second {
				return errBug
			}
			return nil
		})
	}
	for wait := range waits {
		for clock := range clocks {
			for _, schedule := range failsAndReplays(t, hasty(wait, clock, time.Hour)) {
				contains(t, schedule[:1], "w")
			}
			contains(t, explore.Exhaust(t.Context(), hasty(wait, clock, time.Second), few).String(), "Holds", "long waits were only sampled, in 20 more runs")
		}
	}
	fails(t, explore.Check, hasty("Recv", "Now", time.Hour), errBug.Error(), "read their clocks")
}

func TestCheckFindsOneOrderIn120(t *testing.T) {
	t.Parallel()
	workers := func(sleep bool, bad ...int) explore.Scenario {
		return func(ctx context.Context, opt netsim.Option) error {
			var mu sync.Mutex
			var order []int
			err := on(5, func(ctx context.Context, n *netsim.Node) (err error) {
				if sleep {
					err = n.Sleep(ctx, time.Second)
				}
				mu.Lock()
				defer mu.Unlock()
				order = append(order, n.Index())
				return err
			})(ctx, opt)
			if slices.Equal(order, bad) {
				return errBug
			}
			return err
		}
	}
	for _, sleep := range []bool{false, true} {
		for _, bad := range [][]int{{3, 1, 4, 0, 2}, {4, 3, 2, 1, 0}, {0, 1, 2, 4, 3}}[:testenv.Quick(1, 3)] {
			fails(t, explore.Check, workers(sleep, bad...), errBug.Error(), "without Node.Shared")
		}
	}
	explore.Check(t, workers(false))
}

// A probe is a message of Safra's detector: the token, or else a piece of work.
type probe struct {
	Token, Black bool
	Sum          int  // of the token: messages sent less those received
	Spreads      bool // of work: it makes more
}

// safra detects the end of a little work on three nodes. Without its colour rule it may do
// so too soon. The order that puts the work off for ever gives ever longer runs.
func safra(colours bool) explore.Scenario {
	return func(ctx context.Context, opt netsim.Option) error {
		unfinished := 0
		return on(3, func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Open[probe](n, "safra")
			count, black := 0, false
			give := func(to int, work probe) {
				count++
				n.Shared(func() { unfinished++ })
				_ = c.SendTo(to, work)
			}
			if n.Index() < 2 {
				give(2, probe{Spreads: n.Index() == 1})
			}
			if n.Index() == 0 {
				_ = c.SendTo(2, probe{Token: true})
			}
			for {
				msg, err := c.Recv(ctx)
				switch m := msg.Body; {
				case err != nil:
					return err
				case !m.Token:
					count, black = count-1, colours
					if m.Spreads {
						give(1, probe{})
						give(0, probe{})
					}
					n.Shared(func() { unfinished-- })
				case n.Index() > 0:
					_ = c.SendTo(n.Index()-1, probe{Token: true, Black: m.Black || black, Sum: m.Sum + count})
					black = false
				case m.Black || black || m.Sum+count != 0:
					_ = c.SendTo(2, probe{Token: true})
					black = false
				default:
					n.Shared(func() {
						if unfinished > 0 {
							err = errBug
						}
					})
					n.Stop()
					return err
				}
			}
		})(ctx, opt)
	}
}

func TestCheckSamplesBeforeItsRunsGrow(t *testing.T) {
	t.Parallel()
	expect(t, explore.Exhaust(t.Context(), safra(false), explore.MaxRuns(60)), explore.Incomplete, "the runs keep growing")
	explore.CheckSample(t, safra(true), few)
	test := &spy{TB: t}
	explore.Check(test, safra(false), explore.MaxRuns(60))
	contains(t, test.errors.String(), errBug.Error())
	if strings.Contains(test.errors.String(), "Node.Shared") {
		t.Errorf("Check blames sharing:\n%s", &test.errors)
	}
	if r := explore.Exhaust(t.Context(), capture(4), explore.MaxRuns(100)); strings.Contains(r.String(), "growing") {
		t.Errorf("a search with an end: %v", r)
	}
}

func TestRunsThatNoSeedWouldRepeatDiverge(t *testing.T) {
	t.Parallel()
	broadcast := func(send func(context.Context, *netsim.Node, *netsim.Conn[int])) explore.Scenario {
		return on(3, func(ctx context.Context, n *netsim.Node) error {
			if c := netsim.Open[int](n, "news"); n.Index() == 0 {
				send(ctx, n, c)
			}
			return nil
		})
	}
	byMap := broadcast(func(_ context.Context, _ *netsim.Node, c *netsim.Conn[int]) {
		for range 3 { // a small map often keeps its order
			for key := range map[int]bool{1: true, 2: true, 3: true} {
				_ = c.SendTo(1, key)
			}
		}
	})
	byGoroutines := broadcast(func(_ context.Context, _ *netsim.Node, c *netsim.Conn[int]) {
		var wg sync.WaitGroup
		wg.Go(func() { _ = c.SendTo(1, 0) })
		wg.Go(func() { _ = c.SendTo(2, 0) })
		wg.Wait()
	})
	byChildren := broadcast(func(ctx context.Context, n *netsim.Node, c *netsim.Conn[int]) {
		_ = n.Go(ctx, "sender", func(context.Context, *netsim.Node) error { return c.SendTo(1, 0) })(ctx)
	})
	fails(t, explore.CheckSeeds, byMap, "Diverged", `node 0 had sent on "news"`, "ranging over a map")
	fails(t, explore.Check, byMap, "Diverged", "ranging over a map")
	for _, check := range checks {
		fails(t, check, byGoroutines, "Diverged")
	}
	fails(t, explore.CheckSeeds, byGoroutines, "passes_test.go", "use Node.Go")
	explore.CheckSeeds(t, byChildren, few)
}

func TestSeedsVaryTheOrderWithoutJitter(t *testing.T) {
	t.Parallel()
	r := explore.Seeds(t.Context(), firstWins)
	expect(t, r, explore.Fails, "node 2 came first")
	testenv.WantError(t, firstWins(t.Context(), explore.Replay(r.Schedule)), "node 2 came first")
	explore.CheckSeeds(t, gather([]string{"ABCD", "x"}, func(order string) error {
		return failsOn("false")(fmt.Sprint(strings.Replace(order, "x", "", 1) == "ABCD"))
	}), explore.MaxRuns(100))
}

// The clock of synctest tells how long a user would wait.
func TestWaitingForDoneIsNamedSoon(t *testing.T) {
	t.Parallel()
	for name, check := range checks {
		for _, left := range []time.Duration{time.Hour, 5 * time.Second} {
			synctest.Test(t, func(t *testing.T) {
				var where string
				began := time.Now()
				test := &spy{TB: t, deadline: began.Add(left)}
				check(test, ignoringErrors(on(1, func(ctx context.Context, _ *netsim.Node) error {
					where = nextLine()
					<-ctx.Done()
					return nil
				})))
				contains(t, test.errors.String(), "Fails", "blocked outside netsim", where)
				if took := time.Since(began); took > 15*time.Second {
					t.Errorf("%s took %v", name, took)
				}
			})
		}
	}
}

func TestOnlyAFailureNamesTheLinesOfItsDeadlock(t *testing.T) {
	t.Parallel()
	var where string
	stuck := on(1, func(ctx context.Context, n *netsim.Node) error {
		where = nextLine()
		_, err := netsim.Open[int](n, "silence").Recv(ctx)
		return err
	})
	r := explore.Exhaust(t.Context(), stuck)
	expect(t, r, explore.Fails, "deadlock", where)
	var seen error
	explore.Exhaust(t.Context(), func(ctx context.Context, opt netsim.Option) error {
		seen = stuck(ctx, opt)
		return nil
	})
	testenv.WantError(t, seen, "a line that a replay will name")
	expect(t, explore.Exhaust(t.Context(), func(ctx context.Context, opt netsim.Option) error {
		err := stuck(ctx, opt)
		if strings.Contains(err.Error(), where) { // a stall there is allowed
			return nil
		}
		return err
	}), explore.Holds)
}

func TestSkewFindsTrustInWallClocks(t *testing.T) {
	t.Parallel()
	const skew = time.Second
	// Node 1 takes it that a stamp from node 0 is at most slack ahead of its own clock.
	stamp := func(slack time.Duration, opts ...netsim.Option) explore.Scenario {
		return on(2, func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Listen[time.Time](n, "stamp")
			if n.Index() == 0 {
				return c.SendTo(1, n.Wall())
			}
			msg, err := c.Recv(ctx)
			if err == nil && msg.Body.Sub(n.Wall()) > slack {
				return errBug
			}
			return err
		}, opts...)
	}
	explore.CheckSeeds(t, stamp(0), few)
	fails(t, explore.CheckSeeds, stamp(2*skew-1, netsim.Skew(skew)), errBug.Error(), "node 0: wall clock is off by 1s")
	explore.CheckSeeds(t, stamp(2*skew, netsim.Skew(skew)), explore.MaxRuns(100))

	// The wall clock goes back at a restart.
	fails(t, explore.CheckSeeds, func(ctx context.Context, opt netsim.Option) error {
		var latest time.Time
		return on(1, func(ctx context.Context, n *netsim.Node) error {
			if n.Wall().Before(latest) {
				return errBug
			}
			latest = n.Wall()
			return n.Sleep(ctx, skew)
		}, netsim.Skew(skew), netsim.Restart(0, skew/2))(ctx, opt)
	}, errBug.Error())
}
