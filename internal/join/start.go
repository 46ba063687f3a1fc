package join

import (
	"context"

	"github.com/parley/parley/netsim"
)

// Start is [netsim.Node.Go] for a protocol's own goroutine, and returns once that runs.
// Without the wait, explore would try its start between all the node's later steps.
func Start(ctx context.Context, n *netsim.Node, name string, f func(context.Context, *netsim.Node)) (wait func(context.Context) error) {
	starting, started := context.WithCancel(context.Background())
	defer started()
	wait = n.Go(ctx, name, func(ctx context.Context, n *netsim.Node) error {
		started()
		f(ctx, n)
		return nil
	})
	_ = wait(starting) // it is meant to be cancelled
	return wait
}

// RunHasEnded reports whether the run has ended, or n's node has crashed. The
// caller's context cannot tell: it may end alone, or not end at all.
func RunHasEnded(n *netsim.Node) bool { return n.Sleep(context.Background(), 0) != nil }
