package main

import (
	"context"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

const (
	title = "Raft under Chaos"

	clients = 2
	think   = 100 * time.Millisecond // between a client's calls

	storm  = 8 * time.Second // all faults have healed by then
	length = 10 * time.Second
)

// Under Virtual, Node.Wall starts at this time. Node.Now would not do for ending
// the run, since it starts again with each life.
var start = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

var (
	jitter = netsim.Jitter(0, 30*time.Millisecond)
	chaos  = netsim.Chaos(200*time.Millisecond, storm)

	roles   = []string{"server", "server", "server", "client", "client"}
	caption = explore.Caption(title, roles...)
)

// scenario is the test: a cluster under Chaos must keep its promises, and serve
// again once the faults have healed.
func scenario(b bug, more ...netsim.Option) explore.Scenario {
	return func(ctx context.Context, opt netsim.Option) error {
		_, err := simulate(ctx, newChecker(), b, append([]netsim.Option{opt, chaos}, more...)...)
		return err
	}
}

// simulate runs the cluster until a client gets an answer after the tenth second.
// If none does, MaxTime fails the run.
func simulate(ctx context.Context, check *checker, b bug, opts ...netsim.Option) (netsim.Stats, error) {
	return netsim.Run(ctx, topology.Complete(servers+clients), func(ctx context.Context, n *netsim.Node) error {
		if n.Index() >= servers {
			return useCounter(ctx, n, check)
		}
		s, err := newServer(n, check, b)
		if err != nil {
			return err
		}
		return s.run(ctx)
	}, append([]netsim.Option{jitter, netsim.MaxTime(2 * length)}, opts...)...)
}

func useCounter(ctx context.Context, n *netsim.Node, check *checker) error {
	c := newClient(n)
	for {
		if err := check.increment(n, func() (int64, error) { return c.increment(ctx) }); err != nil {
			return err
		}
		if n.Wall().Sub(start) >= length {
			n.Stop()
			return nil
		}
		if err := n.Sleep(ctx, think); err != nil {
			return err
		}
	}
}
