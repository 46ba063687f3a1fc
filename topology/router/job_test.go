package router_test

import (
	"context"
	"slices"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
)

// Each member makes its own tables, and has links both to its own nodes and to the other's.
func TestInAJob(t *testing.T) {
	const each = 4
	graph := func(_, side int) topology.Graph { return topology.Shuffle(testenv.Must(topology.NewMesh(side, 2)), 1) }
	route := func(ctx context.Context, n *netsim.Node, _ int) (int64, error) {
		stats, err := router.Join(ctx, n, func(ctx context.Context, c *router.Conn[int]) error { return allToAll(each)(ctx, n, c) })
		return stats.Received, err
	}
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		var received []int64
		_, err := netsim.Run(t.Context(), topology.Complete(2), func(ctx context.Context, n *netsim.Node) (err error) {
			j := job.Join(ctx, n, "route", graph, route, job.AtLeast(2))
			if n.Index() > 0 {
				return j.Wait(ctx)
			}
			received, err = j.Run(ctx, 3)
			return err
		}, engine)
		testenv.Check(t, err)
		testenv.Same(t, "the messages received", received, slices.Repeat([]int64{6 * each}, 6))
	})
}
