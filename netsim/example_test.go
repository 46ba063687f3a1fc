package netsim_test

import (
	"context"
	"fmt"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A token goes once round a ring, and each node adds its index.
func Example() {
	stats, err := netsim.Run(context.Background(), topology.Ring(5), func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "token")
		if n.Index() == 0 {
			if err := c.Send(topology.Next, 0); err != nil {
				return err
			}
		}
		msg, err := c.Recv(ctx)
		if err != nil {
			return err
		}
		if n.Index() == 0 {
			fmt.Println("sum:", msg.Body)
			return nil
		}
		return c.Send(topology.Next, msg.Body+n.Index())
	}, netsim.Jitter(0, time.Millisecond))
	fmt.Println("messages:", stats.Sent, "error:", err)
	// Output:
	// sum: 10
	// messages: 5 error: <nil>
}

// An hour of virtual time passes at once.
func ExampleVirtual() {
	stats, err := netsim.Run(context.Background(), topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[string](n, "heartbeat")
		if n.Index() == 1 {
			return c.SendTo(0, "alive")
		}
		ctx, cancel := n.WithTimeout(ctx, time.Hour)
		defer cancel()
		_, err := c.Recv(ctx)
		fmt.Println(err)
		return nil
	}, netsim.Virtual(), netsim.Drop(1))
	fmt.Println(stats.Elapsed, stats.Dropped, err)
	// Output:
	// context deadline exceeded
	// 1h0m0s 1 <nil>
}

// In the synchronous model, silence carries information: node 1 waits 1,000
// rounds to say "1,000" with an empty message.
func ExampleRounds() {
	_, err := netsim.Run(context.Background(), topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
		r := netsim.OpenRounds[struct{}](n, "clock")
		if n.Index() == 1 {
			if _, _, err := r.Wait(ctx, 1000); err != nil {
				return err
			}
			return r.Send(0, struct{}{})
		}
		round, _, err := r.Wait(ctx, netsim.Never)
		fmt.Println("heard", round-1)
		return err
	})
	fmt.Println(err)
	// Output:
	// heard 1000
	// <nil>
}
