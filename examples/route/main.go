// Route sends packets between the nodes of a k-ary n-cube through package router,
// steers them round failed arcs, and compares the orientations. With -plot it
// measures how latency grows with load.
//
//	go run ./examples/route -k 4 -n 3 -fail 0:0,0:1
//	go run ./examples/route -k 8 -n 2 -plot latency.svg
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"os"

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

// destinations returns so many other nodes, spread evenly over the cube.
func destinations(cube topology.Cube, from, count int) []int {
	nodes, others := make([]int, count), cube.Len()-1
	for i := range nodes {
		nodes[i] = (from + 1 + (from+i*others/count)%others) % cube.Len()
	}
	return nodes
}

// A tally sums up the packets that were delivered.
type tally struct{ delivered, hops, formula, longest int }

// deliver has each node send a packet to so many others, if it has a route to them.
func deliver(ctx context.Context, cube topology.Cube, next routing, each int, opts ...netsim.Option) (tally, error) {
	var t tally
	_, err := netsim.Run(ctx, cube, func(ctx context.Context, n *netsim.Node) error {
		_, err := router.Join(ctx, n, func(ctx context.Context, c *router.Conn[string]) error {
			// One message for each pair fits its window, so a node may send all before it reads.
			for _, to := range destinations(cube, n.Index(), each) {
				if _, reachable := next(n.Index(), to); !reachable {
					continue
				}
				if err := c.Send(ctx, to, "hello"); err != nil {
					return err
				}
			}
			c.CloseSend()
			return readAll(ctx, c, func(m router.Message[string]) {
				n.Shared(func() {
					t.delivered++
					t.hops += m.Hops
					t.formula += cube.Distance(m.From, n.Index())
					t.longest = max(t.longest, m.Hops)
				})
			})
		}, router.NextPort(next))
		return err
	}, opts...)
	return t, err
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
