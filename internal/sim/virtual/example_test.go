package virtual_test

import (
	"context"
	"fmt"
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/virtual"
	"github.com/parley/parley/topology"
)

func ExampleEngine() {
	config := sim.Config{Engine: virtual.Engine{}}
	stats, err := config.Run(context.Background(), topology.Ring(3), func(ctx context.Context, t *sim.Task) error {
		return t.Sleep(ctx, time.Hour)
	})
	fmt.Println(stats.Elapsed, err)
	// Output: 1h0m0s <nil>
}
