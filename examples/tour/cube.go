package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
)

// crossCube sends a packet from every node of a one-way k-ary cube to every
// other, through bounded buffers.
func crossCube(ctx context.Context, k, dimensions int, opts ...netsim.Option) ([]row, error) {
	cube, err := topology.NewCube(k, dimensions, topology.OneWay)
	if err != nil {
		return nil, err
	}
	nodes := cube.Len()
	longest := make([]int, nodes) // each node writes only its own

	stats, err := netsim.Run(ctx, cube, func(ctx context.Context, n *netsim.Node) error {
		here := n.Index()
		routed, err := router.Join(ctx, n, func(ctx context.Context, c *router.Conn[int]) error {
			for i := 1; i < nodes; i++ {
				to := (here + i) % nodes
				if err := c.Send(ctx, to, to); err != nil {
					return err
				}
			}
			c.CloseSend()
			for {
				m, err := c.Recv(ctx)
				if errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
				if want := cube.Distance(m.From, here); m.Body != here || m.Hops != want {
					return fmt.Errorf("the packet from node %d to node %d came here in %d hops, not %d", m.From, m.Body, m.Hops, want)
				}
				longest[here] = max(longest[here], m.Hops)
			}
		})
		if err == nil && routed.Received != int64(nodes-1) {
			err = fmt.Errorf("%d packets came, not %d", routed.Received, nodes-1)
		}
		return err
	}, opts...)
	if err != nil {
		return nil, fmt.Errorf("routing across a cube: %w", err)
	}

	// Over all pairs of nodes, each digit takes (k−1)/2 hops on average. A hop costs
	// at most a packet, a credit and a receipt, and the end two messages for each node.
	hops := nodes * nodes * dimensions * (k - 1) / 2
	return []row{{"Router", fmt.Sprintf("%d-ary %d-cube", k, dimensions), stats.Sent, int64(3*hops + 2*(nodes-1)),
		fmt.Sprintf("%d packets on shortest one-way routes, of up to %d hops", nodes*(nodes-1), slices.Max(longest))}}, nil
}
