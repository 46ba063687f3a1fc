package exchange_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/exchange"
)

// twoSenders offer a byte each to a consumer with some budget, which must hold at most one.
func twoSenders(budget int64) func(context.Context, netsim.Option) error {
	star, _ := topology.FromEdges(3, []topology.Edge{{From: 0, To: 1}, {From: 0, To: 2}}, false)
	return func(ctx context.Context, opt netsim.Option) error {
		m := newMeter()
		_, err := netsim.Run(ctx, star, func(ctx context.Context, n *netsim.Node) error {
			r := offers(n.Index())
			if n.Index() == 0 {
				r = inTurn(announces(1), announces(2))
			}
			_, err := r.join(ctx, n, exchange.Budget(budget))
			return err
		}, opt, netsim.Observe(m.observe))
		if err == nil && m.worst > 1 {
			err = fmt.Errorf("held %d bytes", m.worst)
		}
		return err
	}
}

func TestTheBudgetHoldsOnEverySchedule(t *testing.T) {
	if testenv.Long() {
		everySchedule(t, twoSenders(1))
	} else if r := explore.Sample(t.Context(), twoSenders(1), explore.MaxRuns(testenv.Quick(30, 200))); r.Err != nil {
		t.Error(r)
	}
	// A byte for each sender is what two schedulers, one at each, would allow.
	if r := explore.Exhaust(t.Context(), twoSenders(2)); r.Verdict != explore.Fails || mismatch(r.Err, nil, "held 2 bytes") != nil {
		t.Errorf("with a budget for each sender: %v", r)
	}
}

func playing(s scene, allowed func(error) bool) func(context.Context, netsim.Option) error {
	return func(ctx context.Context, opt netsim.Option) error {
		if _, _, err := s.play(ctx, opt); err != nil && (allowed == nil || !allowed(err)) {
			return err
		}
		return nil
	}
}

func TestEverySchedule(t *testing.T) {
	t.Run("the alarm races a request", func(t *testing.T) {
		everySchedule(t, playing(scene{inTurn(sleeps(delay), requests(1)), []role{offers(1)},
			[]exchange.Option{exchange.Policy(transfer.Static(delay))}}, nil))
	})
	t.Run("Forget races the pull", func(t *testing.T) {
		everySchedule(t, playing(scene{inTurn(forgets(1), requests(2)), []role{offers(1, 2)}, []exchange.Option{exchange.Budget(1)}}, nil))
	})
	t.Run("a time-out loses no item", func(t *testing.T) {
		impatient := func(ctx context.Context, n *netsim.Node, c *conn) error {
			soon, cancel := n.WithTimeout(ctx, delay)
			defer cancel()
			if err := requests(1)(soon, n, c); !errors.Is(err, context.DeadlineExceeded) {
				return err
			}
			return requests(1)(ctx, n, c)
		}
		everySchedule(t, playing(scene{consumer: impatient, producers: []role{offers(1)}}, nil))
	})
	t.Run("a crash is a stall, never a wrong answer", func(t *testing.T) {
		everySchedule(t, playing(scene{consumer: requests(1), producers: []role{offers(1)}}, func(err error) bool {
			_, stalled := errors.AsType[*netsim.DeadlockError](err)
			return stalled
		}), explore.MaxCrashes(testenv.Size(1, 2)))
	})
}

// everySchedule is explore.Check. The race detector has little to find in a search, which
// runs one goroutine at a time, so under it a sample stands in.
func everySchedule(t *testing.T, scenario explore.Scenario, opts ...explore.Option) {
	t.Helper()
	if !testenv.Race || testenv.Long() {
		explore.Check(t, scenario, opts...)
	} else if r := explore.Sample(t.Context(), scenario, append(opts, explore.MaxRuns(20))...); r.Err != nil {
		t.Error(r)
	}
}
