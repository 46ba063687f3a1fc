package exchange_test

import (
	"context"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/exchange"
)

// On these links an item of a megabyte takes 10 ms to send.
const megabyte, sending = 1_000_000, 10 * time.Millisecond

var limited = netsim.Bandwidth(100 * megabyte)

// large offers a megabyte under every step-th key, from the first up to the end.
func large(first, step, end int) role {
	return func(_ context.Context, _ *netsim.Node, c *conn) (err error) {
		for key := first; key < end && err == nil; key += step {
			err = c.Offer(0, key, valueOf(key), megabyte)
		}
		return err
	}
}

func TestOnlyTheValueTakesTimeOnALink(t *testing.T) {
	everywhere(t, func(t *testing.T, engine netsim.Option) {
		const roundTrip = 2 * delay
		for streams, want := range map[int]time.Duration{
			1: delay + 4*(roundTrip+sending), // the link is idle between two items
			2: delay + roundTrip + 4*sending,
		} {
			stats, _, err := scene{requests(0, 1, 2, 3), []role{large(0, 1, 4)}, []exchange.Option{exchange.Streams(streams)}}.
				play(t.Context(), engine, delayed, limited)
			if err != nil || stats.StallTime != want {
				t.Errorf("%d streams: waited %v, want %v; error %v", streams, stats.StallTime, want, err)
			}
		}
	})
}

// Three senders offer sixty items, and the consumer works for 50 ms on each.
func TestPoliciesTradeMemoryForStalls(t *testing.T) {
	const items, work = 60, 50 * time.Millisecond
	var plan, use []role
	for key := range items {
		plan, use = append(plan, expects(key, time.Duration(key)*work)), append(use, requests(key), sleeps(work))
	}
	const miss = 2*delay + sending
	type outcome struct {
		Stalled   time.Duration
		Megabytes int64
	}
	for name, c := range map[string]struct {
		opt  exchange.Option
		want outcome
	}{
		"Eager":           {exchange.Policy(transfer.Eager()), outcome{delay + miss, 56}},
		"Eager, a budget": {exchange.Budget(4 * megabyte), outcome{delay + miss, 4}},
		"Backlog":         {exchange.Policy(transfer.Backlog()), outcome{delay + miss, 1}},
		"OnDemand":        {exchange.Policy(transfer.OnDemand()), outcome{delay + items*miss, 0}},
	} {
		stats, _, err := scene{inTurn(inTurn(plan...), inTurn(use...)), []role{large(0, 3, items), large(1, 3, items), large(2, 3, items)},
			[]exchange.Option{c.opt}}.play(t.Context(), netsim.Virtual(), delayed, limited)
		if diff := cmp.Diff(c.want, outcome{stats.StallTime, stats.PeakHeld / megabyte}); err != nil || diff != "" {
			t.Errorf("%s: error %v; (-want +got):\n%s", name, err, diff)
		}
	}
}
