package main

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

func TestSurvey(t *testing.T) {
	explore.CheckSeeds(t, func(ctx context.Context, opt netsim.Option) error {
		var found []int
		_, err := netsim.Run(ctx, topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
			return replica(ctx, n, func(hops []int, err error) {
				if err == nil {
					found = hops
					n.Stop()
				}
			})
		}, opt, netsim.Jitter(0, 50*time.Millisecond), netsim.Chaos(time.Second, 20*time.Second), netsim.MaxTime(time.Minute))
		if err == nil && !slices.Equal(found, []int{1, 2, 3, 2, 1, 0}) {
			return fmt.Errorf("wrong hops: %v", found)
		}
		return err
	}, explore.MaxRuns(100))
}
