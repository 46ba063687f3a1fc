package termination_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

func ExampleWalk() {
	imports := map[string][]string{"app": {"http", "log"}, "http": {"io", "log"}, "log": {"io"}, "unused": {"io"}}
	visit := func(_ context.Context, _ *netsim.Node, name string) (int, []string, error) {
		return len(imports[name]), imports[name], nil
	}
	all := map[string]int{}
	_, err := netsim.Run(context.Background(), topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
		share, err := termination.Walk(ctx, n, nil, "", []string{"app"}, visit)
		n.Shared(func() { maps.Copy(all, share) })
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(all)
	// Output: map[app:2 http:2 io:0 log:1]
}

func TestWalkRefusals(t *testing.T) {
	t.Parallel()
	walking := func(g topology.Graph, visit func(context.Context, *netsim.Node, string) (int, []string, error)) error {
		_, err := netsim.Run(t.Context(), g, func(ctx context.Context, n *netsim.Node) error {
			_, err := termination.Walk(ctx, n, nil, "", []string{"key"}, visit)
			return err
		})
		return err
	}
	failing := func(context.Context, *netsim.Node, string) (int, []string, error) {
		return 0, nil, errors.New("no luck")
	}
	testenv.WantError(t, walking(topology.Complete(2), nil), "given to Walk is nil")
	testenv.WantError(t, walking(topology.Ring(4), failing), "needs a complete graph")
	testenv.WantError(t, walking(topology.Complete(2), failing), "aborted by node", "no luck")
}
