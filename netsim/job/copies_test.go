package job_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/topology"
)

// Whether two nodes share memory must not depend on where they run, or on an observer.
func TestASearchCopiesMessagesWithinAMember(t *testing.T) {
	t.Parallel()
	reuseBuffer := func(ctx context.Context, n *netsim.Node, _ int) (int, error) {
		c, buffer := netsim.Open[[]int](n, "c"), []int{1}
		if err := c.Send(0, buffer); err != nil {
			return 0, err
		}
		buffer[0] = 2
		m, err := c.Recv(ctx)
		if err == nil && m.Body[0] != 1 {
			err = fmt.Errorf("got %v, which is the sender's own slice", m.Body)
		}
		return 0, err
	}
	pair := func(int, int) topology.Graph { return topology.Complete(2) }
	member := func(ctx context.Context, n *netsim.Node) error {
		defer n.Stop()
		_, err := job.Join(ctx, n, "j", pair, reuseBuffer).Run(ctx, 0)
		return err
	}
	explore.CheckSeeds(t, func(ctx context.Context, opt netsim.Option) error {
		_, err := netsim.Run(ctx, topology.Complete(1), member, opt)
		return err
	}, explore.MaxRuns(3))
}
