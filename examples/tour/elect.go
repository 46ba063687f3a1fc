package main

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// shuffledIDs deals the ids 0 to nodes-1.
func shuffledIDs(nodes int, seed uint64) []int {
	return rand.New(rand.NewPCG(seed, 0)).Perm(nodes)
}

// onComplete elects a leader among nodes that are all linked, and do not know
// which port leads where. Any node may win; election.Run checks that all agree.
func onComplete(ctx context.Context, nodes int, seed uint64, opts ...netsim.Option) ([]row, error) {
	g := topology.Shuffle(topology.Complete(nodes), seed)
	won, err := election.Run(ctx, g, shuffledIDs(nodes, seed), election.Capture[int], opts...)
	if err != nil {
		return nil, fmt.Errorf("electing on a complete graph: %w", err)
	}
	bound := 1 - nodes // 4·Σ⌊N/j⌋ − (N−1)
	for j := 1; j < nodes; j++ {
		bound += 4 * (nodes / j)
	}
	return []row{{"Capture", fmt.Sprintf("Complete(%d)", nodes), won.Stats.Sent, int64(bound),
		fmt.Sprintf("all agree on node %d, with id %d", won.Node, won.Leader)}}, nil
}

// onRing elects the largest id on a ring.
func onRing(ctx context.Context, nodes int, seed uint64, opts ...netsim.Option) ([]row, error) {
	won, err := election.Run(ctx, topology.Ring(nodes), shuffledIDs(nodes, seed), election.ChangRoberts[int], opts...)
	if err != nil {
		return nil, fmt.Errorf("electing on a ring: %w", err)
	}
	if won.Leader != nodes-1 {
		return nil, fmt.Errorf("the ring elected id %d, not the largest, %d", won.Leader, nodes-1)
	}
	return []row{{"ChangRoberts", fmt.Sprintf("Ring(%d)", nodes), won.Stats.Sent, int64(nodes*(nodes+1)/2 + nodes),
		fmt.Sprintf("all agree on node %d, with the largest id", won.Node)}}, nil
}
