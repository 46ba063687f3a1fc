package netsim_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// These tests are of runs whose result would mislead, or not explain itself.

func TestVirtualTimeMustNotPassARealDeadline(t *testing.T) {
	// wait sleeps so often for so long, under a real deadline.
	wait := func(limit time.Duration, nested bool, times int, each time.Duration) (where string, err error) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour) // that of the whole run is no mistake
		defer cancel()
		_, err = runVirtual(ctx, topology.Ring(1), func(ctx context.Context, n *netsim.Node) error {
			limited, cancel := context.WithTimeout(ctx, limit)
			defer cancel()
			if nested {
				limited, _ = n.WithTimeout(limited, 1000*time.Hour)
			}
			for range times {
				where = nextLine()
				_ = n.Sleep(limited, each)
				_ = n.Sleep(ctx, each)
			}
			return nil
		})
		return where, err
	}
	for _, nested := range []bool{false, true} {
		for _, limit := range []time.Duration{10 * time.Minute, 10 * time.Hour} { // before the run's, and behind it
			for times, each := range map[int]time.Duration{1: 2 * limit, 2: limit * 2 / 3, 20: limit / 10} {
				where, err := wait(limit, nested, times, each)
				testenv.WantError(t, err, where, "Node.WithTimeout")
			}
			_, err := wait(limit, nested, 1, limit*2/3)
			testenv.Check(t, err)
		}
	}
}

func TestStopHidesNoErrorOfItsNode(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		stopping := func(p netsim.Process) error {
			_, err := netsim.Run(t.Context(), topology.Ring(2), func(ctx context.Context, n *netsim.Node) error {
				if n.Index() == 1 {
					return fmt.Errorf("a bystander: %v", listen(ctx, n)) //nolint:errorlint // it hides why
				}
				return p(ctx, n)
			}, engine)
			return err
		}
		for name, p := range map[string]netsim.Process{
			"deferred": func(_ context.Context, n *netsim.Node) error {
				defer n.Stop()
				return errGaveUp
			},
			"joined": func(ctx context.Context, n *netsim.Node) error {
				n.Stop()
				return errors.Join(listen(ctx, n), errGaveUp)
			},
			"a child stops": func(ctx context.Context, n *netsim.Node) error {
				_ = n.Go(ctx, "child", func(_ context.Context, n *netsim.Node) error { n.Stop(); return nil })(ctx)
				return errGaveUp
			},
			"a child fails": func(ctx context.Context, n *netsim.Node) error {
				n.Go(ctx, "child", func(ctx context.Context, n *netsim.Node) error { _ = listen(ctx, n); return errGaveUp })
				n.Stop()
				return nil
			},
		} {
			if err := stopping(p); !errors.Is(err, errGaveUp) || !strings.Contains(err.Error(), "node 0") {
				t.Errorf("%s: got %v", name, err)
			}
		}
		testenv.Check(t, stopping(func(ctx context.Context, n *netsim.Node) error {
			n.Stop()
			return errors.Join(fmt.Errorf("listening: %w", listen(context.Background(), n)), context.Cause(ctx))
		}))
	})
}

func TestARunThatIsCutOffListsItsWaiters(t *testing.T) {
	var where string
	p := func(ctx context.Context, n *netsim.Node) error {
		n.Go(ctx, "ticker", func(ctx context.Context, n *netsim.Node) (err error) {
			for err == nil {
				err = n.Sleep(ctx, 7*time.Millisecond)
			}
			return err
		})
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		where = nextLine()
		_, err := netsim.Open[int](n, "reply").Recv(ctx)
		return err
	}
	onExactClocks(t, func(t *testing.T, engine netsim.Option) {
		s, err := netsim.Run(t.Context(), topology.Ring(1), p, engine, netsim.MaxTime(second))
		testenv.WantError(t, err, "MaxTime is 1s", "node 0 waits at ", `node 0 waits on "reply" at `+where)
		testenv.Same(t, "ErrLimit", errors.Is(err, netsim.ErrLimit), true)
		testenv.Same(t, "Elapsed", s.Elapsed, second)

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err = netsim.Run(ctx, topology.Ring(1), p, engine, netsim.Observe(func(e netsim.Event) {
			if e.Time >= second {
				cancel()
			}
		}))
		testenv.WantError(t, err, "context canceled", `node 0 waits on "reply" at `+where)
	})
}

func TestMaxTimeHidesNoDeadlockAndEndsNoFinishedRun(t *testing.T) {
	onExactClocks(t, func(t *testing.T, engine netsim.Option) {
		s, err := netsim.Run(t.Context(), topology.Ring(30), listen, engine, netsim.MaxTime(time.Hour))
		testenv.WantError(t, err, "deadlock", "and 10 more")
		testenv.Same(t, "Elapsed", s.Elapsed, 0)
		testenv.Same(t, "Elapsed", mustRun(t, 2, countTo(2, func(*netsim.Node, int) {}), engine, netsim.MaxTime(time.Hour)).Elapsed, 2*second)
	})
}

func TestAPanicThatACrashHidesIsWarnedOf(t *testing.T) {
	onExactClocks(t, func(t *testing.T, engine netsim.Option) {
		s := mustRun(t, 1, func(ctx context.Context, n *netsim.Node) error {
			_ = n.Sleep(ctx, time.Hour)
			panic("a bug on the error path")
		}, engine, netsim.Crash(0, second))
		testenv.WantError(t, errors.New(s.Warning), "node 0 had crashed", "panic: a bug on the error path")
	})
}
