package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/transfer/exchange"
)

// Node 0 is the worker. The others are stores, and have the blocks in turn.
const workerNode, stores = 0, 2

// work is how long the worker spends on a block. It comes in bursts, which the
// links can only keep up with by sending ahead.
func work(id int) time.Duration {
	if id%4 == 0 {
		return 24 * time.Millisecond
	}
	return 2 * time.Millisecond
}

// store offers all its blocks at once. Join returns when the worker has taken them.
func store(ctx context.Context, n *netsim.Node) error {
	_, err := exchange.Join(ctx, n, func(_ context.Context, c *exchange.Conn[int, []byte]) error {
		for id := n.Index() - 1; id < blocks; id += stores {
			if err := c.Offer(workerNode, id, bytes.Repeat([]byte{byte(id)}, blockSize), blockSize); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

// worker uses the blocks in order. Its options decide when each is fetched.
func worker(ctx context.Context, n *netsim.Node, opts ...exchange.Option) (exchange.Stats, error) {
	return exchange.Join(ctx, n, func(ctx context.Context, c *exchange.Conn[int, []byte]) error {
		var in time.Duration
		for id := range blocks {
			c.Expect(id, in)
			in += work(id)
		}
		for id := range blocks {
			block, err := c.Request(ctx, id)
			if err != nil {
				return err
			}
			if bytes.Count(block, []byte{byte(id)}) != blockSize {
				return fmt.Errorf("block %d is damaged", id)
			}
			if err := n.Sleep(ctx, work(id)); err != nil {
				return err
			}
		}
		return nil
	}, opts...)
}
