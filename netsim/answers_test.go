package netsim_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// These tests are of runs whose result would mislead, or not explain itself.

func TestARealDeadlineInVirtualTimeIsWarnedOf(t *testing.T) {
	var where string
	waitUnder := func(wrap func(context.Context, *netsim.Node) (context.Context, context.CancelFunc)) string {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour) // that of the whole run is no mistake
		defer cancel()
		s, err := runVirtual(ctx, topology.Ring(1), func(ctx context.Context, n *netsim.Node) error {
			ctx, cancel := wrap(ctx, n)
			defer cancel()
			where = nextLine()
			return n.Sleep(ctx, time.Hour)
		})
		if err != nil {
			t.Error(err)
		}
		return s.Warning
	}
	for _, nested := range []bool{false, true} {
		warning := waitUnder(func(ctx context.Context, n *netsim.Node) (context.Context, context.CancelFunc) {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			if nested {
				ctx, _ = n.WithTimeout(ctx, 2*time.Hour)
			}
			return ctx, cancel
		})
		wantError(t, errors.New(warning), where, "Node.WithTimeout")
	}
	same(t, "the warning of a plain cancellation", waitUnder(func(ctx context.Context, _ *netsim.Node) (context.Context, context.CancelFunc) {
		return context.WithCancel(ctx)
	}), "")
}

func TestAnErrorThatStopHidesIsWarnedOf(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		stopping := func(result func(context.Context) error) string {
			return mustRun(t, 2, func(ctx context.Context, n *netsim.Node) error {
				if n.Index() == 1 {
					return fmt.Errorf("a bystander: %v", listen(ctx, n)) //nolint:errorlint // it hides why
				}
				defer n.Stop()
				return result(ctx)
			}, engine).Warning
		}
		warning := stopping(func(context.Context) error { return errGaveUp })
		wantError(t, errors.New(warning), "node 0", "Stop", errGaveUp.Error())
		same(t, "lines", strings.Count(warning, "\n"), 0)
		same(t, "the warning of a clean Stop", stopping(func(context.Context) error { return nil }), "")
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
		wantError(t, err, "MaxTime is 1s", "node 0 waits at ", `node 0 waits on "reply" at `+where)
		same(t, "ErrLimit", errors.Is(err, netsim.ErrLimit), true)
		same(t, "Elapsed", s.Elapsed, second)

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err = netsim.Run(ctx, topology.Ring(1), p, engine, netsim.Observe(func(e netsim.Event) {
			if e.Time >= second {
				cancel()
			}
		}))
		wantError(t, err, "context canceled", `node 0 waits on "reply" at `+where)
	})
}

func TestMaxTimeHidesNoDeadlockAndEndsNoFinishedRun(t *testing.T) {
	onExactClocks(t, func(t *testing.T, engine netsim.Option) {
		s, err := netsim.Run(t.Context(), topology.Ring(30), listen, engine, netsim.MaxTime(time.Hour))
		wantError(t, err, "deadlock", "and 10 more")
		same(t, "Elapsed", s.Elapsed, 0)
		same(t, "Elapsed", mustRun(t, 2, countTo(2, func(*netsim.Node, int) {}), engine, netsim.MaxTime(time.Hour)).Elapsed, 2*second)
	})
}

func TestAPanicThatACrashHidesIsWarnedOf(t *testing.T) {
	onExactClocks(t, func(t *testing.T, engine netsim.Option) {
		s := mustRun(t, 1, func(ctx context.Context, n *netsim.Node) error {
			_ = n.Sleep(ctx, time.Hour)
			panic("a bug on the error path")
		}, engine, netsim.Crash(0, second))
		wantError(t, errors.New(s.Warning), "node 0 had crashed", "panic: a bug on the error path")
	})
}
