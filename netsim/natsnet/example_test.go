package natsnet_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/parley/parley/election"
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
