package router_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
)

// relay sends from node 0 of a one-way ring to the last node. If that one reads to
// the end, it must have got what is wanted.
func relay(nodes int, send, want []int, stalls bool) func(context.Context, netsim.Option) error {
	return func(ctx context.Context, opt netsim.Option) error {
		_, err := netsim.Run(ctx, oneWayRing(nodes), part[int](func(ctx context.Context, n *netsim.Node, c *router.Conn[int]) (err error) {
			for i := 0; n.Index() == 0 && i < len(send) && err == nil; i++ {
				err = c.Send(ctx, nodes-1, send[i])
			}
			if n.Index() < nodes-1 {
				return err
			}
			c.CloseSend()
			var got []int
			err = drain(ctx, c, func(m router.Message[int]) error { got = append(got, m.Body); return nil })
			if err == nil && !slices.Equal(got, want) {
				err = fmt.Errorf("got %v", got)
			}
			return err
		}).process(nil, router.Buffer(1)), opt)
		if _, stalled := errors.AsType[*netsim.DeadlockError](err); stalled && stalls {
			return nil
		}
		return err
	}
}

func TestEverySchedule(t *testing.T) {
	one, two := []int{1}, []int{1, 2}
	t.Run("two packets, one hop", func(t *testing.T) { everySchedule(t, relay(2, two, two, false)) })
	t.Run("a crash never ends it early", func(t *testing.T) { everySchedule(t, relay(2, one, one, true), explore.MaxCrashes(1)) })
	if testenv.Long() {
		t.Run("one packet, two hops", func(t *testing.T) { everySchedule(t, relay(3, one, one, false)) })
		t.Run("two packets, two hops", func(t *testing.T) { everySchedule(t, relay(3, two, two, false)) })
	}
	if r := explore.Exhaust(t.Context(), relay(2, two, []int{2, 1}, false)); r.Verdict != explore.Fails {
		t.Errorf("the wrong order: %v", r)
	}
}

func TestEveryScheduleOfGivingUp(t *testing.T) {
	boom := errors.New("boom")
	everySchedule(t, func(ctx context.Context, opt netsim.Option) error {
		_, err := netsim.Run(ctx, topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
			err := except(0, part[int](func(ctx context.Context, _ *netsim.Node, c *router.Conn[int]) error {
				return errors.Join(c.Send(ctx, 1, 0), boom)
			}).process(nil))(ctx, n)
			if !errors.Is(err, boom) {
				return errors.Join(errors.New("Join did not give the cause"), err)
			}
			return nil
		}, opt)
		return err
	})
}

func TestSampledSchedulesOfAFullRing(t *testing.T) {
	r := explore.Sample(t.Context(), func(ctx context.Context, opt netsim.Option) error {
		_, err := netsim.Run(ctx, oneWayRing(4), allToAll(2).process(nil, router.Buffer(1), router.Window(1)), opt)
		return err
	}, explore.MaxRuns(testenv.Size(testenv.Quick(8, 30), 5000)))
	if r.Err != nil {
		t.Error(r)
	}
}

// everySchedule is explore.Check. The race detector has little to find in a search, which
// runs one goroutine at a time, so under it a sample stands in.
func everySchedule(t *testing.T, scenario explore.Scenario, opts ...explore.Option) {
	t.Helper()
	if !testenv.Race || testenv.Long() {
		explore.Check(t, scenario, opts...)
	} else if r := explore.Sample(t.Context(), scenario, append(opts, explore.MaxRuns(20))...); r.Err != nil {
		t.Error(r)
	}
}
