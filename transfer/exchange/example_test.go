package exchange_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer/exchange"
)

func Example() {
	_, err := netsim.Run(context.Background(), topology.Complete(4), func(ctx context.Context, n *netsim.Node) error {
		stats, err := exchange.Join(ctx, n, func(ctx context.Context, c *exchange.Conn[int, []byte]) error {
			if n.Index() > 0 { // nodes 1 to 3 each have a block for node 0
				block := make([]byte, 1000)
				return c.Offer(0, n.Index(), block, int64(len(block)))
			}
			for key := 1; key <= 3; key++ {
				if err := n.Sleep(ctx, time.Second); err != nil { // other work
					return err
				}
				if _, err := c.Request(ctx, key); err != nil {
					return err
				}
			}
			return nil
		}, exchange.Budget(2000))
		if n.Index() == 0 {
			fmt.Printf("%d blocks were early, and at most %d bytes were held\n", stats.Hits, stats.PeakHeld)
		}
		return err
	}, netsim.Virtual())
	if err != nil {
		log.Fatal(err)
	}
	// Output: 3 blocks were early, and at most 2000 bytes were held
}

// Each node makes a hundred blocks and spreads them over all three, itself included.
func ExampleConn_Throttle() {
	const nodes, blocks, size = 3, 300, 1000
	owner := func(key int) int { return key / 7 % nodes }
	_, err := netsim.Run(context.Background(), topology.Complete(nodes), func(ctx context.Context, n *netsim.Node) error {
		stats, err := exchange.Join(ctx, n, func(ctx context.Context, c *exchange.Conn[int, []byte]) error {
			produced := n.Go(ctx, "produce", func(ctx context.Context, n *netsim.Node) error {
				for key := n.Index(); key < blocks; key += nodes {
					if err := c.Throttle(ctx, 8*size); err != nil {
						return err
					}
					if err := c.Offer(owner(key), key, make([]byte, size), size); err != nil {
						return err
					}
				}
				return nil
			})
			for key := range blocks {
				if owner(key) != n.Index() {
					continue
				}
				if _, err := c.RequestFrom(ctx, key%nodes, key); err != nil {
					return err
				}
			}
			return produced(ctx)
		}, exchange.Budget(4*size))
		if n.Index() == 0 {
			fmt.Println("at most 10 blocks waited at node 0:", stats.PeakUnpulled <= 10*size)
		}
		return err
	}, netsim.Virtual(), netsim.Seed(1), netsim.Jitter(time.Millisecond, time.Millisecond))
	if err != nil {
		log.Fatal(err)
	}
	// Output: at most 10 blocks waited at node 0: true
}
