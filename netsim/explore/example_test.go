package explore_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/trace"
	"github.com/parley/parley/topology"
)

func firstWins(ctx context.Context, opt netsim.Option) error { return greet(ctx, opt) }

// greet wrongly expects node 0 to hear from node 1 before node 2.
func greet(ctx context.Context, opts ...netsim.Option) error {
	var first int
	_, err := netsim.Run(ctx, topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[string](n, "greeting")
		if n.Index() > 0 {
			return c.SendTo(0, "hello")
		}
		msg, err := c.Recv(ctx)
		first = msg.From
		return err
	}, opts...)
	if err == nil && first != 1 {
		err = fmt.Errorf("node %d came first", first)
	}
	return err
}

func Example() {
	report := explore.Exhaust(context.Background(), firstWins)
	fmt.Println(report)
	fmt.Println(firstWins(context.Background(), explore.Replay(report.Schedule)))
	// Output:
	// Fails after 2 runs: node 2 came first
	// To run it again, pass this option to the scenario:
	// 	explore.Replay("v3:a7ef1c::m2-0,m1-0")
	// node 2 came first
}

// Code that takes any number of options can be replayed and traced at once.
func ExampleReplay() {
	var rec trace.Recorder
	fmt.Println(greet(context.Background(), explore.Replay("v1:058362::m2-0,m1-0"), rec.Option()))
	if err := rec.WriteText(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// node 2 came first
	// node 1  send     #1 to 0    greeting: "hello"
	// node 1  return
	// node 2  send     #2 to 0    greeting: "hello"
	// node 2  return
	// node 0  recv     #2 from 2  greeting: "hello"
	// node 0  discard  #1 from 1  greeting: "hello"
	// node 0  return
	// The run ended without an error.
}

func ExampleSample() {
	r := explore.Sample(context.Background(), firstWins, explore.MaxRuns(200), explore.Parallel(2))
	fmt.Println(r.Verdict, r.Err)
	// Output: Fails node 2 came first
}

// ticks wrongly expects a count that it stores, but never syncs, to survive a crash.
func ticks(ctx context.Context, opt netsim.Option) error {
	highest := 0
	_, err := netsim.Run(ctx, topology.Complete(1), func(ctx context.Context, n *netsim.Node) error {
		count := len(n.Load("ticks"))
		if count < highest {
			return fmt.Errorf("the count fell from %d to %d", highest, count)
		}
		for ; count < 50; count++ {
			n.Store("ticks", make([]byte, count+1))
			highest = count + 1
			if err := n.Sleep(ctx, 100*time.Millisecond); err != nil {
				return err
			}
		}
		return nil
	}, opt, netsim.Chaos(200*time.Millisecond, 5*time.Second))
	return err
}

func ExampleSeeds() {
	report := explore.Seeds(context.Background(), ticks)
	fmt.Println(report.Verdict)
	fmt.Println(ticks(context.Background(), explore.Replay(report.Schedule)) != nil)
	// Output:
	// Fails
	// true
}

// A schedule from Seeds holds a seed and the faults that matter: here, one short restart.
func ExampleReplay_faults() {
	fmt.Println(ticks(context.Background(), explore.Replay("v2:6569f0:s435501977,v:R0@115.865505ms-116.110016ms")))
	// Output: netsim (seed 435501977): node 0: the count fell from 2 to 1
}

// A crash in the middle of a broadcast leaves one node waiting for ever.
func ExampleMaxCrashes() {
	broadcast := func(ctx context.Context, opt netsim.Option) error {
		heard := make([]bool, 3)
		stats, _ := netsim.Run(ctx, topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Open[string](n, "news")
			if n.Index() > 0 {
				_, err := c.Recv(ctx)
				heard[n.Index()] = err == nil
				return err
			}
			if err := c.SendTo(1, "commit"); err != nil {
				return err
			}
			return c.SendTo(2, "commit")
		}, opt)
		if heard[1] != heard[2] && len(stats.Crashed) == 1 && stats.Crashed[0] == 0 {
			return fmt.Errorf("nodes 1 and 2 disagree: %v", heard[1:])
		}
		return nil
	}
	fmt.Println(explore.Exhaust(context.Background(), broadcast).Verdict)
	fmt.Println(explore.Exhaust(context.Background(), broadcast, explore.MaxCrashes(1)).Err)
	// Output:
	// Holds
	// nodes 1 and 2 disagree: [true false]
}
