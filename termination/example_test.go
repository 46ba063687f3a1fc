package termination_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

// Each node passes on the shortest distance that it has heard of. None can know
// whether a shorter one is still to come.
func ExampleRun() {
	g := topology.Ring(6)
	hops := []int{-1, -1, -1, -1, -1, -1}
	relax := func(_ context.Context, t *termination.Task[int], d int) error {
		here := t.Node().Index()
		if hops[here] >= 0 && hops[here] <= d {
			return nil
		}
		hops[here] = d
		return errors.Join(t.Send(topology.Next, d+1), t.Send(topology.Prev, d+1))
	}
	res, err := termination.Run(context.Background(), g, 0, 0, relax, netsim.Jitter(0, time.Millisecond))
	fmt.Println(hops, res.Acks == res.Messages, res.Notices, err)
	// Output: [0 1 2 3 2 1] true 5 <nil>
}

// An abort ends one computation, and leaves the nodes free for the next.
func ExampleDiffuse() {
	countDown := func(_ context.Context, t *termination.Task[int], left int) error {
		switch {
		case left < 0:
			return fmt.Errorf("cannot count down from %d", left)
		case left > 0:
			return t.Send(topology.Next, left-1)
		}
		return nil
	}
	_, err := netsim.Run(context.Background(), topology.Ring(3), func(ctx context.Context, n *netsim.Node) error {
		for _, first := range []int{-1, 10} {
			err := termination.Diffuse(ctx, n, 0, first, countDown)
			if _, aborted := errors.AsType[*termination.AbortError](err); err != nil && !aborted {
				return err
			}
			if n.Index() == 2 {
				fmt.Println(err)
			}
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// termination: aborted by node 0: cannot count down from -1
	// <nil>
	// <nil>
}

// Every node brings four jobs of a minute each, and does two at a time.
func ExampleDiffuseAll() {
	slow := func(_ context.Context, t *termination.Task[time.Duration], d time.Duration) error {
		return t.Go(func(ctx context.Context, t *termination.Task[time.Duration]) error {
			return t.Node().Sleep(ctx, d)
		})
	}
	stats, err := netsim.Run(context.Background(), topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
		jobs := []time.Duration{time.Minute, time.Minute, time.Minute, time.Minute}
		return termination.DiffuseAll(ctx, n, jobs, slow, termination.Limit(2))
	}, netsim.Virtual())
	fmt.Println(stats.Elapsed, err)
	// Output: 2m0s <nil>
}

// The error of a cancelled run says where the work was.
func ExampleRun_cancelled() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	stuck := func(ctx context.Context, t *termination.Task[string], m string) error {
		if t.Node().Index() < 2 {
			return t.Send(topology.Next, m)
		}
		cancel()
		return ctx.Err()
	}
	_, err := termination.Run(ctx, topology.Ring(100), 0, "job", stuck, netsim.Virtual(), netsim.Seed(1))
	unfinished, _, _ := strings.Cut(err.Error(), "\nwhen the run ended") // a list of the waiting goroutines follows
	fmt.Println(unfinished)
	// Output:
	// netsim (seed 1): context canceled
	// node 0: termination: node 0 was idle, but was owed 1 ack (1 by node 1): context canceled
	// node 1: termination: node 1 was idle, but was owed 1 ack (1 by node 2): context canceled
	// node 2: termination: node 2 was still working (a handler, on a message from node 1), and was owed no acks: context canceled
}
