package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/netsim/tcpnet"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

func ring(members, size int) topology.Graph { return topology.Ring(size) }

// survey runs at each node of the ring. They elect a root, and count their hops from it.
func survey(ctx context.Context, n *netsim.Node, size int) (hops int, err error) {
	won, err := election.Peterson(ctx, n, n.Index())
	if err != nil {
		return 0, err
	}
	hops = size
	err = termination.Diffuse(ctx, n, won.Node, 0, func(_ context.Context, t *termination.Task[int], d int) error {
		if d >= hops {
			return nil
		}
		hops = d
		return errors.Join(t.Send(topology.Next, d+1), t.Send(topology.Prev, d+1))
	})
	return hops, err
}

func replica(ctx context.Context, n *netsim.Node, report func(hops []int, err error)) error {
	j := job.Join(ctx, n, "survey", ring, survey)
	return election.Lead(ctx, n, "surveyor", func(ctx context.Context, term election.Term) error {
		for { // only the leader gets here, and ctx ends when its term does
			report(j.Run(ctx, 6))
			if err := n.Sleep(ctx, time.Second); err != nil {
				return err
			}
		}
	})
}

func main() {
	self := flag.Int("self", 0, "this replica's index among the addresses")
	flag.Parse()
	config, err := tcpnet.Secret(os.Getenv("SECRET"))
	if err != nil {
		log.Fatal(err)
	}
	t, err := tcpnet.Listen(flag.Args(), *self, config)
	if err != nil {
		log.Fatal(err)
	}
	defer t.Close()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err = netsim.Serve(ctx, t, func(ctx context.Context, n *netsim.Node) error {
		return replica(ctx, n, func(hops []int, err error) { log.Println(hops, err) })
	}, netsim.StateDir("state"))
	if err != nil {
		log.Fatal(err)
	}
}
