package job_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/topology"
)

// Three members share a sum. One crashes in the midst of it, and the others do it again.
func Example() {
	sum := func(ctx context.Context, n *netsim.Node, upTo int) (part int, err error) {
		for i := n.Index(); i <= upTo; i += n.Graph().Len() {
			part += i
		}
		return part, n.Sleep(ctx, time.Minute) // hard work
	}
	_, err := netsim.Run(context.Background(), topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
		j := job.Join(ctx, n, "sum", nil, sum)
		if n.Index() > 0 {
			_, err := n.Select(ctx) // it only takes part
			return err
		}
		defer n.Stop()
		for {
			parts, err := j.Run(ctx, 100)
			fmt.Println(parts, err)
			if !errors.Is(err, job.ErrUnavailable) {
				return err
			}
		}
	}, netsim.Virtual(), netsim.Crash(2, 10*time.Second))
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [] job "sum": member 2 has not answered member 0 for 3s
	// [2550 2500] <nil>
}
