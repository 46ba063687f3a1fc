package job_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

func TestDifferentRootsFailEveryCallOfDiffuse(t *testing.T) {
	t.Parallel()
	work := func(context.Context, *termination.Task[int], int) error { return errors.New("work began") }
	call := func(ctx context.Context, n *netsim.Node, roots []int) (string, error) {
		return fmt.Sprint(termination.Diffuse(ctx, n, roots[n.Index()], 0, work)), nil
	}
	ring := func(_ int, roots []int) topology.Graph { return topology.Ring(len(roots)) }
	_, err := netsim.Run(t.Context(), topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
		j := job.Join(ctx, n, "roots", ring, call, job.AtLeast(2))
		if n.Index() > 0 {
			_, err := n.Select(ctx)
			return err
		}
		defer n.Stop()
		for _, roots := range [][]int{{0, 1}, {1, 0}, {0, 0, 1, 1}, {1, 1, 1, 0}} {
			texts, err := j.Run(ctx, roots)
			if err != nil {
				return err
			}
			for node, text := range texts {
				if !strings.Contains(text, "the root 0") || !strings.Contains(text, "the root 1") {
					t.Errorf("with the roots %v, node %d got %s", roots, node, text)
				}
			}
		}
		return nil
	}, netsim.Virtual())
	if err != nil {
		t.Error(err)
	}
}
