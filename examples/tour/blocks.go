package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer"
)

// Node 0 has the blocks. Block b is for node 1 + b%consumers.
const (
	consumers = 3
	blocks    = 12 * consumers
	blockSize = 64 << 10
	budget    = 2 * blockSize // what a consumer may hold and not have asked for
	workTime  = 10 * time.Millisecond
)

// A parcel is a consumer's request for a block, the block, or its receipt.
type parcel struct {
	Block   int
	Request bool
	Data    []byte
}

func consumerOf(block int) int { return 1 + block%consumers }

func contents(block int, seed uint64) []byte {
	data := make([]byte, blockSize)
	r := rand.New(rand.NewPCG(seed, uint64(block)))
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

// moveBlocks has a scheduler send blocks ahead of need, within a budget. The
// scheduler has a real clock and goroutines of its own, so the run must be live.
func moveBlocks(ctx context.Context, seed uint64, opts ...netsim.Option) ([]row, error) {
	var scheduled transfer.Stats
	var intact atomic.Int64
	stats, err := netsim.Run(ctx, topology.Complete(1+consumers), func(ctx context.Context, n *netsim.Node) (err error) {
		conn := netsim.Open[parcel](n, "blocks")
		if n.Index() == 0 {
			scheduled, err = produce(ctx, n, conn, seed)
			return err
		}
		return consume(ctx, n, conn, func(block int, data []byte) error {
			if !bytes.Equal(data, contents(block, seed)) {
				return fmt.Errorf("block %d arrived damaged", block)
			}
			intact.Add(int64(len(data)))
			return n.Sleep(ctx, workTime)
		})
	}, opts...)
	if err != nil {
		return nil, fmt.Errorf("moving blocks: %w", err)
	}
	if scheduled.PeakHeld > budget {
		return nil, fmt.Errorf("a consumer held %d bytes unasked, past its budget of %d", scheduled.PeakHeld, budget)
	}
	return []row{{"Scheduler", fmt.Sprintf("Complete(%d)", 1+consumers), stats.Sent, 3 * blocks,
		fmt.Sprintf("%d KiB intact; %d of %d blocks early; held %d KiB of %d",
			intact.Load()>>10, scheduled.Hits, scheduled.Hits+scheduled.Stalls, scheduled.PeakHeld>>10, budget>>10)}}, nil
}

// produce serves the blocks, and returns when each has been asked for and delivered.
func produce(ctx context.Context, n *netsim.Node, conn *netsim.Conn[parcel], seed uint64) (_ transfer.Stats, err error) {
	defer n.KeepAlive()() // the scheduler sends from outside the run
	receipts := make([]chan struct{}, blocks)
	s, err := transfer.New(transfer.Config[int]{
		Policy:  transfer.Adaptive(nil),
		Budget:  budget,
		Streams: consumers,
		Send: func(ctx context.Context, it transfer.Item[int]) error {
			if err := conn.SendTo(consumerOf(it.Key), parcel{Block: it.Key, Data: contents(it.Key, seed)}); err != nil {
				return err
			}
			select {
			case <-receipts[it.Key]:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		},
	})
	if err != nil {
		return transfer.Stats{}, err
	}
	defer func() {
		_, stopErr := s.Shutdown(ctx)
		err = errors.Join(err, stopErr)
	}()

	for b := range blocks {
		receipts[b] = make(chan struct{})
		it := transfer.Item[int]{Key: b, From: "0", To: strconv.Itoa(consumerOf(b)), Size: blockSize, Rank: int64(b)}
		if err := s.Ready(it); err != nil {
			return transfer.Stats{}, err
		}
	}
	var requests []func(context.Context) error
	for range 2 * blocks { // a request and a receipt for each
		m, err := conn.Recv(ctx)
		if err != nil {
			return transfer.Stats{}, err
		}
		if !m.Body.Request {
			close(receipts[m.Body.Block])
			continue
		}
		// Request waits for the receipt, which this loop must be free to read.
		requests = append(requests, n.Go(ctx, "request", func(ctx context.Context, _ *netsim.Node) error {
			defer s.Forget(m.Body.Block, strconv.Itoa(m.From))
			return s.Request(ctx, m.Body.Block, strconv.Itoa(m.From))
		}))
	}
	for _, wait := range requests {
		if err := wait(ctx); err != nil {
			return transfer.Stats{}, err
		}
	}
	return s.Stats(), nil
}

// consume asks for this node's blocks one at a time, and uses each. Meanwhile a
// second goroutine takes in whatever comes, asked for or not.
func consume(ctx context.Context, n *netsim.Node, conn *netsim.Conn[parcel], use func(block int, data []byte) error) error {
	inbox := make(map[int]chan []byte)
	for b := n.Index() - 1; b < blocks; b += consumers {
		inbox[b] = make(chan []byte, 1)
	}
	wait := n.Go(ctx, "receive", func(ctx context.Context, _ *netsim.Node) error {
		for range len(inbox) {
			m, err := conn.Recv(ctx)
			if err != nil {
				return err
			}
			inbox[m.Body.Block] <- m.Body.Data
			if err := conn.Send(m.Port, parcel{Block: m.Body.Block}); err != nil {
				return err
			}
		}
		return nil
	})
	for b := n.Index() - 1; b < blocks; b += consumers {
		if err := conn.SendTo(0, parcel{Block: b, Request: true}); err != nil {
			return err
		}
		select {
		case data := <-inbox[b]:
			if err := use(b, data); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return wait(ctx)
}
