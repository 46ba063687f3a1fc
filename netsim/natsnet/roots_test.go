package natsnet_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

func TestHostsThatNameDifferentRootsBothFail(t *testing.T) {
	t.Parallel()
	work := func(context.Context, *termination.Task[int], int) error { return errors.New("work began") }
	_, err := cluster{nc: fresh(t), hosts: 2}.run(t.Context(), topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
		for _, root := range []int{n.Index(), 1 - n.Index()} { // each names itself, and then the other
			text := fmt.Sprint(termination.Diffuse(ctx, n, root, 0, work))
			if !strings.Contains(text, "the root 0") || !strings.Contains(text, "the root 1") {
				return fmt.Errorf("want an error that names both roots, got: %s", text)
			}
		}
		return termination.DiffuseAll(ctx, n, nil, work)
	})
	if err != nil {
		t.Error(err)
	}
}
