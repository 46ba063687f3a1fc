package natsnet_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
	"github.com/parley/parley/topology"
)

// Two hosts hold one election. Here they are goroutines beside an embedded
// broker; in a deployment each is a program with a connection of its own.
func Example() {
	store, err := os.MkdirTemp("", "broker")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(store)
	broker, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: store})
	if err != nil {
		log.Fatal(err)
	}
	broker.Start()
	defer broker.Shutdown()
	nc, err := nats.Connect("", nats.InProcessServer(broker))
	if err != nil {
		log.Fatal(err)
	}
	defer nc.Close()

	names := []string{"oslo", "lima", "tokyo", "cairo"}
	var hosts sync.WaitGroup
	for _, nodes := range [][]int{{0, 1}, {2, 3}} {
		hosts.Go(func() {
			here := natsnet.Host(nc, "election-1", nodes)
			won, err := election.Run(context.Background(), topology.Ring(4), names, election.Peterson[string], here)
			fmt.Println(nodes, won.Leader, err)
		})
	}
	hosts.Wait()
	// Unordered output:
	// [0 1] tokyo <nil>
	// [2 3] tokyo <nil>
}

// serve runs one of the three members of a service.
func serve(ctx context.Context, nc *nats.Conn, self int, process netsim.Process) error {
	t, err := natsnet.Transport(nc, "billing", self, 3)
	if err != nil {
		return err
	}
	return netsim.Serve(ctx, t, process)
}

// Two members of a service talk, although the third is down. The broker has no JetStream.
func ExampleTransport() {
	broker, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true})
	if err != nil {
		log.Fatal(err)
	}
	broker.Start()
	defer broker.Shutdown()
	nc, err := nats.Connect("", nats.InProcessServer(broker))
	if err != nil {
		log.Fatal(err)
	}
	defer nc.Close()

	ctx, stop := context.WithCancel(context.Background())
	var sender sync.WaitGroup
	sender.Go(func() {
		fmt.Println("member 0:", serve(ctx, nc, 0, func(ctx context.Context, n *netsim.Node) error {
			for c := netsim.Listen[string](n, "news"); ; { // a message may be lost, so repeat it
				if err := c.SendTo(1, "hello"); err != nil {
					return err
				}
				if err := n.Sleep(ctx, 10*time.Millisecond); err != nil {
					return err
				}
			}
		}))
	})
	fmt.Println("member 1:", serve(ctx, nc, 1, func(ctx context.Context, n *netsim.Node) error {
		msg, err := netsim.Listen[string](n, "news").Recv(ctx)
		fmt.Println(msg.Body, "from member", msg.From)
		return err
	}))
	stop()
	sender.Wait()
	// Output:
	// hello from member 0
	// member 1: <nil>
	// member 0: <nil>
}
