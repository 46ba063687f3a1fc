package main

import (
	"context"
	"fmt"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

type packet struct{ From, To, Hops int }

// crossCube sends a packet from every node of a one-way k-ary cube to every
// other. Each node on the way decides the next hop, from the address alone.
func crossCube(ctx context.Context, k, dimensions int, opts ...netsim.Option) ([]row, error) {
	cube, err := topology.NewCube(k, dimensions, topology.OneWay)
	if err != nil {
		return nil, err
	}
	nodes := cube.Len()
	arrived, longest := make(map[[2]int]bool), 0

	stats, err := netsim.Run(ctx, cube, func(ctx context.Context, n *netsim.Node) error {
		conn, here := netsim.Open[packet](n, "packets"), n.Index()
		forward := func(p packet) error {
			if port, onward := cube.NextPort(here, p.To); onward {
				p.Hops++
				return conn.Send(port, p)
			}
			if want := cube.Distance(p.From, here); p.Hops != want {
				return fmt.Errorf("the packet from node %d took %d hops, not %d", p.From, p.Hops, want)
			}
			n.Shared(func() {
				arrived[[2]int{p.From, here}], longest = true, max(longest, p.Hops)
				if len(arrived) == nodes*(nodes-1) {
					n.Stop()
				}
			})
			return nil
		}

		for i := 1; i < nodes; i++ {
			if err := forward(packet{From: here, To: (here + i) % nodes}); err != nil {
				return err
			}
		}
		for { // a lost packet would end this with a deadlock report
			m, err := conn.Recv(ctx)
			if err != nil {
				return err
			}
			if err := forward(m.Body); err != nil {
				return err
			}
		}
	}, opts...)
	if err != nil {
		return nil, fmt.Errorf("routing across a cube: %w", err)
	}

	// Over all pairs of nodes, each digit takes (k−1)/2 hops on average.
	bound := nodes * nodes * dimensions * (k - 1) / 2
	return []row{{"NextPort", fmt.Sprintf("%d-ary %d-cube", k, dimensions), stats.Sent, int64(bound),
		fmt.Sprintf("%d packets on shortest one-way routes, of up to %d hops", len(arrived), longest)}}, nil
}
