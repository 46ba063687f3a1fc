package exchange_test

import (
	"context"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/exchange"
)

// inAJob is playAll inside a job, with a member for each role.
func inAJob(t *testing.T, roles []role, opt exchange.Option, opts ...netsim.Option) (stats []exchange.Stats) {
	t.Helper()
	_, err := netsim.Run(t.Context(), topology.Complete(len(roles)), func(ctx context.Context, n *netsim.Node) (err error) {
		j := job.Join(ctx, n, "trade", nil, func(ctx context.Context, n *netsim.Node, _ int) (exchange.Stats, error) {
			return roles[n.Index()].join(ctx, n, opt)
		}, job.AtLeast(len(roles)), job.Timeout(time.Minute))
		if n.Index() > 0 {
			return j.Wait(ctx)
		}
		stats, err = j.Run(ctx, 0)
		return err
	}, opts...)
	testenv.Check(t, err)
	return stats
}

func TestAThrottledShuffleInAJob(t *testing.T) {
	const nodes, limit = 3, 2
	keys := span(0, 45)
	var owners []int
	for _, key := range keys {
		owners = append(owners, key/4%nodes)
	}
	r := shuffle(nodes, owners, keys, limit, true)
	everywhere(t, func(t *testing.T, engine netsim.Option) {
		for node, s := range inAJob(t, []role{r, r, r}, exchange.Budget(1), engine, delayed) {
			if s.PeakUnpulled <= limit || s.PeakUnpulled > limit+3 || s.PeakHeld > 1 {
				t.Errorf("node %d: %+v", node, s)
			}
		}
	})
}

// Node 1's member pauses before the policy lets node 0 pull, for less than the job's time-out.
func TestASilentProducerInAJob(t *testing.T) {
	var served time.Duration
	note := func(_ context.Context, n *netsim.Node, _ *conn) error {
		served = n.Now()
		return nil
	}
	roles := []role{
		inTurn(sleeps(4*time.Second), requests(100), note, requests(1, 2)),
		offers(1, 2),
		inTurn(sleeps(3500*time.Millisecond), offers(100)),
	}
	stats := inAJob(t, roles, exchange.Policy(transfer.Static(3*time.Second)), netsim.Virtual(), delayed, netsim.Pause(1, 2500*time.Millisecond, 20*time.Second))
	if served > 6*time.Second || stats[0].StallTime < 10*time.Second {
		t.Errorf("node 2's item came at %v, and should not wait for node 1's: %+v", served, stats[0])
	}
}
