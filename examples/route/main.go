// Route sends packets between the nodes of tori, meshes or a graph from a file, through
// package router. It steers them round failed arcs, and compares the networks. With
// -plot it measures how latency grows with load.
//
//	go run ./examples/route -shape 8x4 -orientation all,mesh -fail 0:0
//	go run ./examples/route -shape 8x8 -traffic tornado -plot latency.svg
//	go run ./examples/route -graph backbone.graphml
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"slices"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		log.Fatal("route: ", err)
	}
}

// A tally sums up the packets that were delivered.
type tally struct {
	delivered, hops, longest int
	busiest                  int64 // the most that crossed one arc
}

// deliver has each node send one packet to each of its destinations.
func deliver(ctx context.Context, g topology.Graph, to traffic, routes router.Option, opts ...netsim.Option) (tally, error) {
	var t tally
	_, err := netsim.Run(ctx, g, func(ctx context.Context, n *netsim.Node) error {
		stats, err := router.Join(ctx, n, func(ctx context.Context, c *router.Conn[string]) error {
			// Nodes that sent all before they read could wait for each other's windows.
			n.Go(ctx, "send", func(ctx context.Context, n *netsim.Node) error { return sendAll(ctx, c, to[n.Index()]) })
			return readAll(ctx, c, func(m router.Message[string]) {
				n.Shared(func() {
					t.delivered++
					t.hops += m.Hops
					t.longest = max(t.longest, m.Hops)
				})
			})
		}, routes)
		if err != nil {
			return err
		}
		n.Shared(func() { t.busiest = slices.Max(append(stats.ByPort, t.busiest)) })
		return nil
	}, opts...)
	return t, err
}

func sendAll(ctx context.Context, c *router.Conn[string], destinations []int) error {
	for _, to := range destinations {
		if err := c.Send(ctx, to, "hello"); err != nil {
			return err
		}
	}
	c.CloseSend()
	return nil
}

// readAll returns when every node has closed, and every message has been read.
func readAll[M any](ctx context.Context, c *router.Conn[M], use func(router.Message[M])) error {
	for {
		m, err := c.Recv(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		use(m)
	}
}
