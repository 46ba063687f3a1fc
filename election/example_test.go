package election_test

import (
	"context"
	"fmt"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// Each process calls the algorithm, and carries on knowing who leads.
func Example() {
	names := []string{"oslo", "lima", "tokyo", "cairo"}
	_, err := netsim.Run(context.Background(), topology.Ring(4), func(ctx context.Context, n *netsim.Node) error {
		won, err := election.HirschbergSinclair(ctx, n, names[n.Index()])
		if won.Elected {
			fmt.Println(won.Leader, "leads")
		}
		return err
	}, netsim.Jitter(0, time.Millisecond))
	fmt.Println(err)
	// Output:
	// tokyo leads
	// <nil>
}

func ExampleRun() {
	oneStarter := election.With(election.ChangRoberts[int], election.Starters(0))
	r, err := election.Run(context.Background(), topology.Ring(4), []int{40, 30, 20, 10}, oneStarter)
	fmt.Println(r.Leader, r.Node, r.Stats.Sent, err)
	// Output: 40 0 14 <nil>
}

// The leader crashes, and the next node takes over. A service runs the same process
// under netsim.Serve.
func ExampleLead() {
	_, err := netsim.Run(context.Background(), topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
		return election.Lead(ctx, n, "billing", func(ctx context.Context, term election.Term) error {
			fmt.Println("node", term.Node, "leads after", n.Now().Round(time.Second))
			if term.Node == 2 {
				n.Stop() // the end of this example
			}
			_, err := n.Select(ctx) // work until the term ends
			return err
		})
	}, netsim.Virtual(), netsim.Crash(1, time.Minute))
	fmt.Println(err)
	// Output:
	// node 1 leads after 5s
	// node 2 leads after 1m4s
	// <nil>
}
