package live_test

import (
	"context"
	"fmt"
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/live"
	"github.com/parley/parley/topology"
)

func ExampleEngine() {
	config := sim.Config{Engine: live.Engine{}}
	stats, err := config.Run(context.Background(), topology.Ring(3), func(ctx context.Context, t *sim.Task) error {
		return t.Sleep(ctx, time.Millisecond)
	})
	fmt.Println(stats.Elapsed >= time.Millisecond, err)
	// Output: true <nil>
}
