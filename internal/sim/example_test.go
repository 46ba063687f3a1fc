package sim_test

import (
	"context"
	"fmt"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/live"
	"github.com/parley/parley/internal/sim/virtual"
	"github.com/parley/parley/topology"
)

// One Send and one Recv serve every scheduler.
func Example() {
	for _, engine := range []sim.Engine{live.Engine{}, virtual.Engine{}} {
		stats, err := sim.Config{Engine: engine}.Run(context.Background(), topology.Ring(3), func(ctx context.Context, t *sim.Task) error {
			e := sim.Open[string](t, "hello")
			if err := e.Send(topology.Next, "hello"); err != nil {
				return err
			}
			_, err := e.Recv(ctx)
			return err
		})
		fmt.Println(stats.Received, err)
	}
	// Output:
	// 3 <nil>
	// 3 <nil>
}
