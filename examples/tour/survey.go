package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

// A distance offers its receiver a route of so many hops from the leader.
type distance int

func (d distance) String() string { return fmt.Sprint("distance ", int(d)) }

// survey runs two algorithms in one process: the nodes elect a leader, and then
// each learns how far it is from that leader. No node can tell by itself that
// its distance is final. Diffuse returns when that is so for all.
func survey(ctx context.Context, g *network, seed uint64, opts ...netsim.Option) ([]row, error) {
	nodes := g.Len()
	ids := shuffledIDs(nodes, seed)
	leaders, hops := make([]int, nodes), make([]int, nodes) // each node writes only its own

	stats, err := netsim.Run(ctx, g.Adjacency, func(ctx context.Context, n *netsim.Node) error {
		me := n.Index()
		n.Logf("%s", g.names[me]) // a diagram's lanes have only numbers
		won, err := election.Echo(ctx, n, ids[me])
		if err != nil {
			return err
		}
		leaders[me], hops[me] = won.Node, nodes // further than any route

		return termination.Diffuse(ctx, n, won.Node, 0, func(_ context.Context, t *termination.Task[distance], d distance) error {
			if int(d) >= hops[me] {
				return nil
			}
			hops[me] = int(d)
			for p := range topology.Port(g.Degree(me)) {
				if err := t.Send(p, d+1); err != nil {
					return err
				}
			}
			return nil
		})
	}, opts...)
	if err != nil {
		return nil, fmt.Errorf("surveying the general graph: %w", err)
	}
	leader := slices.Index(ids, nodes-1)
	if err := checkSurvey(g, leader, leaders, hops); err != nil {
		return nil, err
	}

	// A node's distance falls at most n−1 times (the leader's once), and each time
	// it uses all its links. Each offer gets an ack, and each other node a notice.
	n, links := int64(nodes), int64(g.edges)
	offers := max(n-1, 1) * 2 * links
	var diffusing int64
	for conn, sent := range stats.ByConn {
		if strings.HasPrefix(conn, "termination") {
			diffusing += sent
		}
	}
	return []row{
		{"Echo", "general", stats.Sent - diffusing, 2*n*links + n - 1, // each wave crosses a link once each way
			fmt.Sprintf("all agree on node %s, with the largest id", g.names[leader])},
		{"Diffuse", "general", diffusing, 2*offers + n - 1,
			fmt.Sprintf("all know their distance from it, of up to %s", count(slices.Max(hops), "hop"))},
	}, nil
}

// checkSurvey compares what the nodes learned with a plain breadth-first search.
func checkSurvey(g *network, leader int, leaders, hops []int) error {
	for node, want := range topology.Distances(g, leader) {
		if leaders[node] != leader {
			return fmt.Errorf("node %s follows node %s, but %s has the largest id", g.names[node], g.names[leaders[node]], g.names[leader])
		}
		if hops[node] != want {
			return fmt.Errorf("node %s found the leader %d hops away, not %d", g.names[node], hops[node], want)
		}
	}
	return nil
}
