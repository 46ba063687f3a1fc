package termination

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A Result counts what the nodes of a [Run] sent. Across hosts it counts this
// host's nodes, as Stats does.
type Result struct {
	// Messages are the sends of tasks. When the run succeeds, Acks equals Messages,
	// and there is one of the Notices for each other node that is joined to the
	// root, to tell it that the computation is over.
	Messages, Acks, Notices int64

	// Stats counts more than these three: aborts, the message that a node sends to
	// itself to start each Task.Go function, and those by which hosts compare roots.
	Stats netsim.Stats
}

// Run is [netsim.Run] with every node calling [Diffuse]. h serves all the nodes,
// so calls on different nodes overlap: keep a node's state at its own index of a
// slice. The Result is valid even with an error.
//
// It returns nil only if the computation finished. So a task that calls
// [netsim.Node.Stop] makes it fail: to end early, return an error of your own, and
// look for that with [errors.Is].
func Run[M any](ctx context.Context, g topology.Graph, root int, first M, h Handler[M], opts ...netsim.Option) (Result, error) {
	var mu sync.Mutex
	var sum Result
	var done bool
	var unfinished []int
	stats, err := netsim.Run(ctx, g, func(ctx context.Context, n *netsim.Node) error {
		c := open(n, h)
		defer func() { // a node that a search crashes may run only its deferred calls
			mu.Lock()
			defer mu.Unlock()
			sum.Messages += c.sent[kindWork].Load()
			sum.Acks += c.sent[kindAck].Load()
			sum.Notices += c.sent[kindDone].Load() + c.sent[kindAbort].Load()
		}()
		err := c.diffuse(ctx, root, first, nil)
		mu.Lock()
		defer mu.Unlock()
		done = done || n.Index() == root && err == nil
		if err != nil {
			unfinished = append(unfinished, n.Index())
		}
		return err
	}, opts...)
	mu.Lock()
	defer mu.Unlock()
	if err == nil && !done && slices.Contains(stats.Crashed, root) { // with no node left to wait for it
		err = fmt.Errorf("termination: the root, node %d, did not finish: %w", root, netsim.ErrCrashed)
	}
	unfinished = slices.DeleteFunc(unfinished, func(node int) bool {
		_, crashed := slices.BinarySearch(stats.Crashed, node)
		return crashed
	})
	if err == nil && len(unfinished) > 0 {
		err = fmt.Errorf("termination (seed %d): the run was stopped before node %d knew that all the work was done", stats.Seed, slices.Min(unfinished))
	}
	return Result{sum.Messages, sum.Acks, sum.Notices, stats}, err
}
