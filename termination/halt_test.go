package termination_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

// Under a search, a goroutine whose node crashes at a Send runs only its deferred calls.

func TestCrashDuringAnAbortIsNoSuccess(t *testing.T) {
	holds(t, false, func(ctx context.Context, opt netsim.Option) error {
		succeeded := make([]bool, 2)
		_, _ = netsim.Run(ctx, topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
			succeeded[n.Index()] = termination.Diffuse(ctx, n, 0, 0, func(_ context.Context, t *termination.Task[int], _ int) error {
				return t.Go(func(context.Context, *termination.Task[int]) error { return errors.New("broken") })
			}) == nil
			return nil
		}, opt)
		if succeeded[0] || succeeded[1] {
			return fmt.Errorf("the work failed, but some calls returned nil: %v", succeeded)
		}
		return nil
	}, explore.MaxCrashes(1))
}

func TestResultCountsWhatACrashedNodeSent(t *testing.T) {
	holds(t, false, func(ctx context.Context, opt netsim.Option) error {
		r, _ := termination.Run(ctx, topology.Complete(2), 0, 2, func(_ context.Context, t *termination.Task[int], left int) error {
			if left == 0 {
				return nil
			}
			return t.SendTo(1-t.Node().Index(), left-1)
		}, opt)
		if counted := r.Messages + r.Acks + r.Notices; counted < r.Stats.Sent {
			return fmt.Errorf("%d messages were sent, and %d counted", r.Stats.Sent, counted)
		}
		return nil
	}, explore.MaxCrashes(1))
}
