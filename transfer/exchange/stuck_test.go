package exchange_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/exchange"
)

func span(first, end int) (keys []int) {
	for key := first; key < end; key++ {
		keys = append(keys, key)
	}
	return keys
}

func requestsFrom(from int, keys ...int) role {
	return func(ctx context.Context, _ *netsim.Node, c *conn) error {
		for _, key := range keys {
			if v, err := c.RequestFrom(ctx, from, key); err != nil {
				return err
			} else if v != valueOf(key) {
				return fmt.Errorf("key %d has %q", key, v)
			}
		}
		return nil
	}
}

// slowly uses one key each second.
func slowly(use func(...int) role, keys ...int) role {
	var steps []role
	for _, key := range keys {
		steps = append(steps, sleeps(time.Second), use(key))
	}
	return inTurn(steps...)
}

// throttled is offers, with a limit.
func throttled(limit int64, keys ...int) role {
	var steps []role
	for _, key := range keys {
		steps = append(steps, func(ctx context.Context, _ *netsim.Node, c *conn) error { return c.Throttle(ctx, limit) }, offers(key))
	}
	return inTurn(steps...)
}

// beside runs one role on a goroutine of its own while it runs another.
func beside(child, main role) role {
	return func(ctx context.Context, n *netsim.Node, c *conn) error {
		wait := n.Go(ctx, "produce", func(ctx context.Context, n *netsim.Node) error { return child(ctx, n, c) })
		return errors.Join(main(ctx, n, c), wait(ctx))
	}
}

// playAll returns the Stats of every node of a complete graph.
func playAll(ctx context.Context, roles []role, opt exchange.Option, opts ...netsim.Option) ([]exchange.Stats, error) {
	stats := make([]exchange.Stats, len(roles))
	_, err := netsim.Run(ctx, topology.Complete(len(roles)), func(ctx context.Context, n *netsim.Node) (err error) {
		stats[n.Index()], err = roles[n.Index()].join(ctx, n, opt)
		return err
	}, opts...)
	return stats, err
}

// Node 1 makes its offers and pauses for ten minutes, with two pulls unanswered.
func TestASilentProducerHoldsUpOnlyItsOwnItems(t *testing.T) {
	for budget, stalls := range map[int64]int64{
		0: 0,
		2: 10, // the two pulls have all of it, so nothing else can come early
		4: 1,  // the first request shows that node 1 is overdue
	} {
		stats, _, err := scene{slowly(requests, span(100, 110)...),
			[]role{offers(span(0, 50)...), inTurn(sleeps(10*delay), offers(span(100, 110)...))}, []exchange.Option{exchange.Budget(budget)}}.
			play(t.Context(), netsim.Virtual(), delayed, netsim.Pause(1, delay/2, 10*time.Minute))
		if err != nil || stats.Stalls != stalls || stats.StallTime != time.Duration(stalls)*2*delay || budget > 0 && stats.PeakHeld > budget {
			t.Errorf("a budget of %d: %+v, %v; want %d stalls of a round trip", budget, stats, err, stalls)
		}
	}
}

func TestASlowProducerKeepsItsPlaceInTheBudget(t *testing.T) {
	slow := netsim.Delay(func(from, to int, _ *rand.Rand) time.Duration {
		if from == 1 || to == 1 {
			return 100 * delay
		}
		return delay
	})
	var plan []role
	for key := range 20 {
		plan = append(plan, expects(key, time.Duration(key+1)*time.Second))
	}
	stats, _, err := scene{inTurn(append(plan, slowly(requests, span(0, 20)...))...),
		[]role{offers(span(0, 10)...), inTurn(sleeps(100*delay), offers(span(10, 20)...))}, []exchange.Option{exchange.Budget(4)}}.
		play(t.Context(), netsim.Virtual(), slow)
	if err != nil || stats.Stalls != 0 {
		t.Errorf("got %+v, %v", stats, err)
	}
}

func TestThrottle(t *testing.T) {
	const limit = 8
	keys := span(0, 40)
	for name, c := range map[string]struct {
		roles []role // the last is the producer
		want  int64  // the most bytes that it has unpulled
	}{
		"without it, all wait":               {[]role{slowly(requests, keys...), offers(keys...)}, 40},
		"a slow consumer":                    {[]role{slowly(requests, keys...), throttled(limit, keys...)}, limit + 1},
		"a request goes just far enough":     {[]role{inTurn(sleeps(time.Second), requests(30), slowly(requests, span(0, 30)...)), throttled(limit, keys...)}, 31 - 4},
		"a wait for another changes nothing": {[]role{inTurn(requestsFrom(1, 99), slowly(requests, keys...)), inTurn(sleeps(time.Hour), offers(99)), throttled(limit, keys...)}, limit + 1},
		"a consumer that leaves":             {[]role{sleeps(time.Hour), throttled(limit, keys...)}, limit + 1},
		"Forget makes room":                  {[]role{slowly(func(key ...int) role { return forgets(key[0]) }, keys...), throttled(limit, keys...)}, limit + 1},
		"a node's own items":                 {[]role{beside(throttled(limit, keys...), slowly(func(key ...int) role { return requestsFrom(0, key...) }, keys...))}, limit + 1},
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(t *testing.T, engine netsim.Option) {
				stats, err := playAll(t.Context(), c.roles, exchange.Budget(4), engine, delayed)
				testenv.Check(t, err)
				testenv.Same(t, "PeakUnpulled", stats[len(stats)-1].PeakUnpulled, c.want)
			})
		})
	}
}

func TestAThrottleThatCannotEndSaysWhy(t *testing.T) {
	everywhere(t, func(t *testing.T, engine netsim.Option) {
		var outlived func(context.Context) error
		producer := inTurn(within(time.Second, throttled(1, 1, 2, 3), context.DeadlineExceeded, "2 bytes unpulled and a limit of 1"),
			func(ctx context.Context, n *netsim.Node, c *conn) error {
				outlived = n.Go(context.WithoutCancel(ctx), "throttle", func(ctx context.Context, _ *netsim.Node) error {
					return mismatch(c.Throttle(ctx, 0), netsim.ErrClosed, "has returned")
				})
				return n.Sleep(ctx, time.Second)
			})
		onDemand := exchange.Policy(transfer.OnDemand())
		_, err := netsim.Run(t.Context(), topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
			_, err := []role{sleeps(time.Hour), producer}[n.Index()].join(ctx, n, onDemand)
			if n.Index() == 1 {
				err = errors.Join(err, outlived(ctx))
			}
			return err
		}, engine)
		testenv.Check(t, err)

		_, err = playAll(t.Context(), []role{throttled(0, 1, 2)}, onDemand, engine)
		testenv.WantError(t, err, "deadlock", `node 0 waits on "exchange/throttle"`)
	})
}

func TestRequestFromTakesOnlyThatNodesOffers(t *testing.T) {
	everywhere(t, func(t *testing.T, engine netsim.Option) {
		offer := func(ctx context.Context, n *netsim.Node, c *conn) error {
			return errors.Join(n.Sleep(ctx, time.Duration(n.Index())*time.Second), c.Offer(0, 7, fmt.Sprint(n.Index()), 1))
		}
		got := ""
		consumer := func(ctx context.Context, _ *netsim.Node, c *conn) error {
			for _, from := range []int{2, 0, 1} {
				v, err := c.RequestFrom(ctx, from, 7)
				if err != nil {
					return err
				}
				got += v
			}
			return nil
		}
		_, err := playAll(t.Context(), []role{
			inTurn(offer, consumer,
				within(time.Second, requestsFrom(3, 7), context.DeadlineExceeded, "waiting for node 3 to offer key 7"),
				within(time.Hour, requestsFrom(1, 7), transfer.ErrUnknown, "node 1 has left"),
				within(2*time.Minute, requestsFrom(3, 7), transfer.ErrUnknown, "node 3 has left")),
			offer, offer, sleeps(time.Minute), sleeps(time.Hour),
		}, exchange.Option{}, engine, delayed)
		testenv.Check(t, err)
		testenv.Same(t, "the values", got, "201")
	})
}

func TestAnOfferToItselfTakesNoMessageAndNoTime(t *testing.T) {
	everywhere(t, func(t *testing.T, engine netsim.Option) {
		consumer := inTurn(offers(1, 2, 3, 4), requests(3), forgets(2), requests(1), beside(inTurn(sleeps(time.Second), offers(5)), requestsFrom(0, 5)))
		stats, run, err := scene{consumer: consumer, opts: []exchange.Option{exchange.Budget(1)}}.play(t.Context(), engine, delayed)
		testenv.Check(t, err)
		testenv.Same(t, "the messages", run.Sent, 0)
		testenv.Same(t, "the Stats", stats, exchange.Stats{Hits: 2, Stalls: 1, StallTime: time.Second, PeakHeld: 1, Unused: 1, PeakUnpulled: 3})
	})
}

// shuffle has each node offer its keys, which are those that leave its number over, to
// their owners. It requests its own in the order given, while it produces.
func shuffle(nodes int, owners, order []int, limit int64, named bool) role {
	produce := func(ctx context.Context, n *netsim.Node, c *conn) error {
		for key := n.Index(); key < len(owners); key += nodes {
			if err := errors.Join(c.Throttle(ctx, limit), c.Offer(owners[key], key, valueOf(key), 1)); err != nil {
				return err
			}
		}
		return nil
	}
	return beside(produce, func(ctx context.Context, n *netsim.Node, c *conn) (err error) {
		for _, key := range order {
			switch from := key % nodes; {
			case owners[key] != n.Index():
			case named || from == n.Index():
				err = errors.Join(err, requestsFrom(from, key)(ctx, n, c))
			default:
				err = errors.Join(err, requests(key)(ctx, n, c))
			}
		}
		return err
	})
}

func TestAThrottledShuffleNeverDeadlocks(t *testing.T) {
	policies := []transfer.Policy{transfer.Eager(), transfer.OnDemand(), transfer.Static(delay)}
	testenv.CostlyProperty(t, func(t *rapid.T) {
		nodes := rapid.IntRange(1, 3).Draw(t, "nodes")
		owners := rapid.SliceOfN(rapid.IntRange(0, nodes-1), 0, 12).Draw(t, "owners")
		r := shuffle(nodes, owners, rapid.Permutation(span(0, len(owners))).Draw(t, "order"), rapid.Int64Range(0, 2).Draw(t, "limit"), rapid.Bool().Draw(t, "named"))
		budget, policy := rapid.Int64Range(1, 3).Draw(t, "budget"), rapid.SampledFrom(policies).Draw(t, "policy")
		_, err := netsim.Run(context.Background(), topology.Complete(nodes), func(ctx context.Context, n *netsim.Node) error {
			stats, err := r.join(ctx, n, exchange.Budget(budget), exchange.Policy(policy))
			if stats.PeakHeld > budget {
				return fmt.Errorf("held %d bytes", stats.PeakHeld)
			}
			return err
		}, netsim.Virtual(), netsim.Seed(rapid.Uint64().Draw(t, "seed")), netsim.Jitter(0, 2*delay))
		testenv.Check(t, err)
	})
}

func TestEveryScheduleOfThrottlingAndOwnOffers(t *testing.T) {
	t.Parallel()
	onDemand := []exchange.Option{exchange.Policy(transfer.OnDemand())}
	t.Run("a request for what a throttled producer has yet to make", func(t *testing.T) {
		everySchedule(t, playing(scene{requests(2), []role{throttled(0, 1, 2)}, onDemand}, nil))
	})
	t.Run("the same, on one node", func(t *testing.T) {
		everySchedule(t, playing(scene{beside(throttled(0, 1, 2), requestsFrom(0, 2, 1)), nil, onDemand}, nil))
	})
	t.Run("a request to the wrong node deadlocks", func(t *testing.T) {
		r := explore.Exhaust(t.Context(), playing(scene{requestsFrom(0, 2), []role{throttled(0, 1, 2)}, onDemand}, nil))
		testenv.WantError(t, r.Err, "deadlock", "exchange/throttle")
	})
	t.Run("a producer that crashes stalls no other's item", func(t *testing.T) {
		// Node 1's item may take the only stream, and never come.
		everySchedule(t, func(ctx context.Context, opt netsim.Option) error {
			served := false
			consumer := inTurn(offers(2), requestsFrom(0, 2), does(func(*conn) { served = true }))
			_, _, err := scene{inTurn(sleeps(delay), consumer), []role{offers(1)}, []exchange.Option{exchange.Streams(1)}}.play(ctx, opt)
			if stall, ok := errors.AsType[*netsim.DeadlockError](err); ok && (served || !waits(stall, 0)) {
				return nil
			}
			return err
		}, explore.MaxCrashes(1))
	})
}

func waits(stall *netsim.DeadlockError, node int) bool {
	return slices.ContainsFunc(stall.Waiting, func(w netsim.Waiter) bool { return w.Node == node })
}
