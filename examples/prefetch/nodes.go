package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/transfer"
)

const storeNode, workerNode = 0, 1

type block struct {
	ID   int
	Data []byte
}

// A note from the worker asks for a block, or says that it has arrived.
type note struct {
	ID      int
	Arrived bool
}

// work is how long the worker spends on a block. It comes in bursts, which the
// link can only keep up with by sending ahead.
func work(id int) time.Duration {
	if id%4 == 0 {
		return 24 * time.Millisecond
	}
	return 2 * time.Millisecond
}

// store has every block from the start, and lets a scheduler say when each goes.
func store(ctx context.Context, n *netsim.Node, policy transfer.Policy, budget int64) (err error) {
	data, notes := netsim.Open[block](n, "blocks"), netsim.Open[note](n, "notes")
	// Send runs on the scheduler's goroutines, which netsim did not start. They
	// may send on a Conn, given KeepAlive, but must wait on a plain channel.
	defer n.KeepAlive()()
	arrived := make(chan struct{}, 1) // there is one stream, so one send at a time
	s, err := transfer.New(transfer.Config[int]{Policy: policy, Budget: budget,
		Send: func(ctx context.Context, it transfer.Item[int]) error {
			if err := data.SendTo(workerNode, block{it.Key, bytes.Repeat([]byte{byte(it.Key)}, blockSize)}); err != nil {
				return err
			}
			select {
			case <-arrived:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}})
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, shutdownErr := s.Shutdown(ctx)
		err = cmp.Or(err, shutdownErr)
	}()

	needBy := time.Now()
	for id := range blocks {
		it := transfer.Item[int]{Key: id, From: "store", To: "worker", Size: blockSize, Rank: int64(id), NeedBy: needBy}
		if err := s.Ready(it); err != nil {
			return err
		}
		needBy = needBy.Add(work(id))
	}

	var requests []func(context.Context) error
	for range 2 * blocks { // a request and an arrival for each
		m, err := notes.Recv(ctx)
		if err != nil {
			return err
		}
		if m.Body.Arrived {
			arrived <- struct{}{}
			continue
		}
		requests = append(requests, n.Go(ctx, "request", func(ctx context.Context, _ *netsim.Node) error {
			defer s.Forget(m.Body.ID, "worker")
			return s.Request(ctx, m.Body.ID, "worker")
		}))
	}
	for _, wait := range requests {
		if err := wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

type usage struct {
	stalls  int
	stalled time.Duration
	peak    int64 // bytes
}

// worker uses the blocks in order, and keeps each only until it has done so.
func worker(ctx context.Context, n *netsim.Node, u *usage) error {
	data, notes := netsim.Open[block](n, "blocks"), netsim.Open[note](n, "notes")
	var held atomic.Int64
	var shelf [blocks]chan []byte
	for id := range shelf {
		shelf[id] = make(chan []byte, 1)
	}
	wait := n.Go(ctx, "receive", func(ctx context.Context, _ *netsim.Node) error {
		for range blocks {
			m, err := data.Recv(ctx)
			if err != nil {
				return err
			}
			u.peak = max(u.peak, held.Add(int64(len(m.Body.Data))))
			shelf[m.Body.ID] <- m.Body.Data
			if err := notes.SendTo(storeNode, note{ID: m.Body.ID, Arrived: true}); err != nil {
				return err
			}
		}
		return nil
	})

	for id := range blocks {
		// Ask even for a block that is here: that is what frees its budget.
		if err := notes.SendTo(storeNode, note{ID: id}); err != nil {
			return err
		}
		began, missing := time.Now(), len(shelf[id]) == 0
		select {
		case b := <-shelf[id]:
			if bytes.Count(b, []byte{byte(id)}) != blockSize {
				return fmt.Errorf("block %d is damaged", id)
			}
		case <-ctx.Done():
			return ctx.Err()
		}
		if missing {
			u.stalls++
			u.stalled += time.Since(began)
		}
		if err := n.Sleep(ctx, work(id)); err != nil {
			return err
		}
		held.Add(-blockSize)
	}
	return wait(ctx)
}
