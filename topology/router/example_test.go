package router_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
)

func Example() {
	cube, err := topology.NewCube(4, 2, topology.OneWay)
	if err != nil {
		log.Fatal(err)
	}
	_, err = netsim.Run(context.Background(), cube, func(ctx context.Context, n *netsim.Node) error {
		_, err := router.Join(ctx, n, func(ctx context.Context, c *router.Conn[string]) error {
			if n.Index() == 0 {
				return c.Send(ctx, 15, "hello")
			}
			c.CloseSend()
			for {
				m, err := c.Recv(ctx)
				if errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
				fmt.Printf("node %d got %q from node %d in %d hops\n", n.Index(), m.Body, m.From, m.Hops)
			}
		})
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: node 15 got "hello" from node 0 in 6 hops
}
