package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer"
)

var ctx = context.Background()

func Example_election() {
	names := []string{"oslo", "lima", "tokyo", "cairo"}
	won, err := election.Run(ctx, topology.Ring(4), names, election.Peterson, netsim.Jitter(0, time.Millisecond))
	fmt.Println(won.Leader, err) // tokyo <nil>
	// Output: tokyo <nil>
}

func Example_termination() {
	split := func(_ context.Context, t *termination.Task[int], depth int) error {
		if depth == 0 {
			return nil
		}
		return errors.Join(t.Send(topology.Next, depth-1), t.Send(topology.Prev, depth-1))
	}
	done, err := termination.Run(ctx, topology.Ring(6), 0, 5, split) // node 0 starts, at depth 5
	fmt.Println(done.Messages, done.Acks, err)                       // 62 62 <nil>
	// Output: 62 62 <nil>
}

func Example_cube() {
	cube, err := topology.NewCube(4, 2, topology.OneWay)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cube.Diameter(), cube.Route(cube.Node(0, 0), cube.Node(2, 1))) // 6 [0 1 2 6]
	// Output: 6 [0 1 2 6]
}

func Example_transfer() {
	s, err := transfer.New(transfer.Config[string]{Budget: 64 << 20, Send: func(_ context.Context, it transfer.Item[string]) error {
		fmt.Println("copying", it.Key) // only on request, since the table is over the budget
		return nil
	}})
	if err != nil {
		log.Fatal(err)
	}
	table := transfer.Item[string]{Key: "table", From: "store", To: "worker", Size: 1 << 30}
	fmt.Println(s.Ready(table), s.Request(ctx, "table", "worker"))
	// Output:
	// copying table
	// <nil> <nil>
}
