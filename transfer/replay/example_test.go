package replay_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/replay"
)

func Example() {
	w, err := replay.Split(4, 3, 1) // or replay.ReadWfFormat(file)
	if err != nil {
		log.Fatal(err)
	}
	cluster := replay.Cluster{Nodes: 4, Bandwidth: 125e6, Latency: time.Millisecond}
	for _, policy := range []transfer.Policy{transfer.Eager(), transfer.Backlog(), transfer.OnDemand()} {
		r, err := replay.Run(context.Background(), w, cluster, replay.Strategy{Policy: policy, Ranks: true})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.0f s, %.0f GB·s\n", r.Makespan.Seconds(), r.ByteSeconds/1e9)
	}
	// Output:
	// 78 s, 47 GB·s
	// 79 s, 25 GB·s
	// 84 s, 10 GB·s
}
