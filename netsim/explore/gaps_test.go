package explore_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
)

// These tests are of failures that fit in a gap which a search could overlook.

func TestSyncTakesAnUnknownTime(t *testing.T) {
	t.Parallel()
	s := on(1, func(ctx context.Context, n *netsim.Node) error {
		lease, cancel := n.WithTimeout(ctx, 10*time.Millisecond)
		defer cancel()
		if n.Sync(lease) == nil && n.Sleep(lease, 8*time.Millisecond) != nil {
			return errBug
		}
		return nil
	})
	expect(t, explore.Seeds(t.Context(), s), explore.Fails, errBug.Error())
	expect(t, explore.Sample(t.Context(), s), explore.Fails, errBug.Error())
	r := explore.Exhaust(t.Context(), s)
	expect(t, r, explore.Fails, errBug.Error())
	contains(t, fmt.Sprint(s(t.Context(), explore.Replay(r.Schedule))), errBug.Error())
}

func TestWaitThatAnotherNodeCancelsTakesAnUnknownTime(t *testing.T) {
	t.Parallel()
	s := func(ctx context.Context, opt netsim.Option) error {
		wake := func() {}
		return on(2, func(ctx context.Context, n *netsim.Node) error {
			if n.Index() == 1 {
				err := n.Sleep(ctx, 5*time.Millisecond)
				n.Shared(func() { wake() })
				return err
			}
			lease, cancel := n.WithTimeout(ctx, 10*time.Millisecond)
			defer cancel()
			waiting, stop := context.WithCancel(lease)
			defer stop()
			n.Shared(func() { wake = stop })
			if _, _ = n.Select(waiting); lease.Err() == nil && n.Sleep(lease, 8*time.Millisecond) != nil {
				return errBug
			}
			return nil
		})(ctx, opt)
	}
	expect(t, explore.Seeds(t.Context(), s), explore.Fails, errBug.Error())
	failsAndReplays(t, s)
}

func TestMessageIsLostBetweenTwoListeners(t *testing.T) {
	t.Parallel()
	serveTwo := func(listensAgain bool) explore.Scenario {
		return on(2, func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Listen[int](n, "work")
			if n.Index() == 1 {
				return errors.Join(c.SendTo(0, 1), c.SendTo(0, 2))
			}
			if _, err := c.Recv(ctx); err != nil {
				return err
			}
			if listensAgain {
				c.Close()
				c = netsim.Listen[int](n, "work")
			}
			_, err := c.Recv(ctx)
			return err
		})
	}
	r := explore.Exhaust(t.Context(), serveTwo(true))
	expect(t, r, explore.Fails, "deadlock")
	contains(t, fmt.Sprint(serveTwo(true)(t.Context(), explore.Replay(r.Schedule))), r.Err.Error())
	explore.Check(t, serveTwo(false))
}

func TestCrashBetweenASharedWriteAndASend(t *testing.T) {
	t.Parallel()
	failsAndReplays(t, func(ctx context.Context, opt netsim.Option) error {
		var decided, told bool
		err := allowStall(on(2, func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Open[string](n, "decision")
			if n.Index() == 0 {
				n.Shared(func() { decided = true })
				return c.SendTo(1, "commit")
			}
			_, err := c.Recv(ctx)
			told = err == nil
			return err
		})(ctx, opt))
		if err == nil && decided && !told {
			err = errBug
		}
		return err
	}, explore.MaxCrashes(1), explore.CrashOnly(0))
}

func TestCheckSeedsFailsOnARunThatNeverEnds(t *testing.T) {
	t.Parallel()
	for _, workers := range []int{1, 2} {
		for _, endless := range []bool{true, false} {
			synctest.Test(t, func(t *testing.T) {
				s := &spy{TB: t, deadline: time.Now().Add(time.Minute)}
				explore.CheckSeeds(s, func(ctx context.Context, opt netsim.Option) error {
					var stuck bool
					err := on(1, func(_ context.Context, n *netsim.Node) error {
						stuck = endless && n.Choose(8) == 0
						return nil
					})(ctx, opt)
					time.Sleep(time.Second)
					if stuck { // on the bubble's clock
						<-ctx.Done()
					}
					return err
				}, explore.Parallel(workers))
				if endless {
					contains(t, s.errors.String(), "the run with seed ", "netsim.MaxTime")
				} else if s.Failed() {
					t.Errorf("a search that only ran out of time failed: %s", &s.errors)
				}
			})
		}
	}
}
