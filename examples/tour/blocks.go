package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer/exchange"
)

// Node 0 uses the blocks. Block b is on node 1 + b%producers.
const (
	producers = 3
	blocks    = 12 * producers
	blockSize = 64 << 10
	budget    = 2 * blockSize // what node 0 may hold and not have asked for
	workTime  = 4 * time.Millisecond
)

func contents(block int, seed uint64) []byte {
	data := make([]byte, blockSize)
	r := rand.New(rand.NewPCG(seed, uint64(block)))
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

// moveBlocks has a consumer fetch blocks ahead of need, from several producers
// and within one budget.
func moveBlocks(ctx context.Context, seed uint64, opts ...netsim.Option) ([]row, error) {
	const nodes = 1 + producers
	var used exchange.Stats
	stats, err := netsim.Run(ctx, topology.Complete(nodes), func(ctx context.Context, n *netsim.Node) (err error) {
		if n.Index() == 0 {
			used, err = exchange.Join(ctx, n, func(ctx context.Context, c *exchange.Conn[int, []byte]) error {
				return consume(ctx, n, c, seed)
			}, exchange.Budget(budget))
			return err
		}
		_, err = exchange.Join(ctx, n, func(_ context.Context, c *exchange.Conn[int, []byte]) error {
			for b := n.Index() - 1; b < blocks; b += producers {
				if err := c.Offer(0, b, contents(b, seed), blockSize); err != nil {
					return err
				}
			}
			return nil
		})
		return err
	}, opts...)
	if err != nil {
		return nil, fmt.Errorf("moving blocks: %w", err)
	}
	if used.PeakHeld > budget {
		return nil, fmt.Errorf("the consumer held %d bytes unasked, past its budget of %d", used.PeakHeld, budget)
	}
	// A block costs an offer, a pull and itself, and each node says "bye" to each other.
	return []row{{"Exchange", fmt.Sprintf("Complete(%d)", nodes), stats.Sent, 3*blocks + nodes*(nodes-1),
		fmt.Sprintf("%d KiB intact; %d of %d blocks early; held %d KiB of %d",
			blocks*blockSize>>10, used.Hits, used.Hits+used.Stalls, used.PeakHeld>>10, budget>>10)}}, nil
}

// consume says when it will need each block, and then uses them in order.
func consume(ctx context.Context, n *netsim.Node, c *exchange.Conn[int, []byte], seed uint64) error {
	for b := range blocks {
		c.Expect(b, time.Duration(b)*workTime)
	}
	for b := range blocks {
		data, err := c.Request(ctx, b)
		if err != nil {
			return err
		}
		if !bytes.Equal(data, contents(b, seed)) {
			return fmt.Errorf("block %d arrived damaged", b)
		}
		if err := n.Sleep(ctx, workTime); err != nil {
			return err
		}
	}
	return nil
}
