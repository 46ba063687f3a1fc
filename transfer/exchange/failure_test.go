package exchange_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/exchange"
)

// allFail checks that p gives an error that matches on every node, and leaves none waiting.
func allFail(t *testing.T, g topology.Graph, p netsim.Process, target error, pattern string, opts ...netsim.Option) {
	t.Helper()
	_, err := netsim.Run(t.Context(), g, func(ctx context.Context, n *netsim.Node) error { return mismatch(p(ctx, n), target, pattern) }, opts...)
	check(t, err)
}

func TestBadOptionsOnOneNodeStopAll(t *testing.T) {
	for pattern, opt := range map[string]exchange.Option{
		`Budget\(-1\)`:                  exchange.Budget(-1),
		`Streams\(0\)`:                  exchange.Streams(0),
		`Policy: the function is nil`:   exchange.Policy(nil),
		`exchange: the function is nil`: {},
	} {
		allFail(t, topology.Ring(5), func(ctx context.Context, n *netsim.Node) (err error) {
			if n.Index() == 0 && pattern == `exchange: the function is nil` {
				_, err = exchange.Join[int, string](ctx, n, nil)
			} else if n.Index() == 0 {
				_, err = requests().join(ctx, n, opt)
			} else {
				_, err = requests(1).join(ctx, n, exchange.Option{})
			}
			return err
		}, nil, pattern)
	}
}

func TestFaultyLinksAreRefused(t *testing.T) {
	for _, fault := range []netsim.Option{netsim.Reorder(), netsim.Drop(0.1), netsim.Duplicate(0.1),
		netsim.Cut([]int{0}, []int{1}, 0, time.Second), netsim.Restart(1, time.Second)} {
		allFail(t, topology.Ring(2), func(ctx context.Context, n *netsim.Node) error {
			_, err := requests().join(ctx, n)
			return err
		}, errors.ErrUnsupported, "^exchange: (links must|.* nodes may restart)", netsim.Virtual(), fault)
	}
}

// An alarm is set on the node's clock, whose times need not be whole on the run's.
func TestPoliciesFollowADriftingClock(t *testing.T) {
	for seed := range uint64(4) {
		stats, _, err := scene{inTurn(sleeps(time.Second+10*delay), requests(1, 2)), []role{offers(1, 2)}, []exchange.Option{exchange.Policy(transfer.Static(time.Second))}}.
			play(t.Context(), netsim.Virtual(), delayed, netsim.Seed(seed), netsim.Drift(0.7))
		if err != nil || stats.Hits != 2 {
			t.Errorf("seed %d: %+v, %v", seed, stats, err)
		}
	}
}

// The graph is in two parts, 0–1 and 2. That is no error until an offer would cross.
func TestBadCalls(t *testing.T) {
	g, err := topology.FromEdges(3, []topology.Edge{{From: 0, To: 1}}, true)
	check(t, err)
	var kept *exchange.Conn[float64, int]
	_, err = netsim.Run(t.Context(), g, func(ctx context.Context, n *netsim.Node) error {
		_, err := exchange.Join(ctx, n, func(ctx context.Context, c *exchange.Conn[float64, int]) error {
			if n.Index() != 1 {
				_, err := c.Request(ctx, 1)
				if n.Index() == 2 {
					return mismatch(err, transfer.ErrUnknown, "key 1")
				}
				return err
			}
			kept = c
			_, stranger := c.RequestFrom(ctx, 2, 1)
			_, nan := c.Request(ctx, math.NaN())
			return errors.Join(
				mismatch(stranger, nil, "from node 2, which is not a neighbour of node 1"),
				mismatch(c.Throttle(ctx, -1), nil, "negative"),
				mismatch(c.Offer(2, 1, 0, 0), nil, "node 2, which is not a neighbour of node 1"),
				mismatch(c.Offer(-1, 1, 0, 0), nil, "node -1"),
				mismatch(c.Offer(0, 1, 0, -1), nil, "negative"),
				mismatch(c.Offer(0, math.NaN(), 0, 0), nil, "NaN is not equal to itself"),
				mismatch(nan, nil, "NaN"),
				c.Offer(0, 1, 0, math.MaxInt64)) // against the arc
		})
		return err
	})
	kept.Expect(1, 0)
	kept.Forget(1)
	_, late := kept.Request(t.Context(), 1)
	check(t, err, mismatch(late, netsim.ErrClosed, "has returned"), mismatch(kept.Offer(0, 1, 0, 0), netsim.ErrClosed, "has returned"),
		mismatch(kept.Throttle(t.Context(), 0), netsim.ErrClosed, "has returned"))
}

func TestRequestsThatOutliveTheFunctionFail(t *testing.T) {
	everywhere(t, func(t *testing.T, engine netsim.Option) {
		var waits []func(context.Context) error
		_, err := netsim.Run(t.Context(), topology.Complete(2), func(outer context.Context, n *netsim.Node) error {
			if n.Index() == 1 {
				_, err := inTurn(offers(1), sleeps(time.Hour)).join(outer, n)
				return err
			}
			_, err := role(func(ctx context.Context, n *netsim.Node, c *conn) error {
				for key := range 2 { // one without an offer, and one on its way
					waits = append(waits, n.Go(outer, "request", func(ctx context.Context, n *netsim.Node) error {
						return mismatch(requests(key)(ctx, n, c), netsim.ErrClosed, "has returned")
					}))
				}
				return n.Sleep(ctx, 2*delay)
			}).join(outer, n)
			return errors.Join(err, waits[0](outer), waits[1](outer))
		}, engine, delayed)
		check(t, err)
	})
}

func TestANodeThatGivesUpReleasesItsNeighbours(t *testing.T) {
	boom := errors.New("boom")
	fails := func(context.Context, *netsim.Node, *conn) error { return boom }
	for name, c := range map[string]struct {
		roles  [2]role // node 1 gives up, at the latest after a minute
		target error
	}{
		"a producer fails":              {[2]role{inTurn(sleeps(time.Second), requests(1)), inTurn(offers(1), sleeps(time.Second+delay/2), fails)}, boom},
		"a producer's context ends":     {[2]role{inTurn(sleeps(time.Hour), requests(1)), offers(1)}, context.DeadlineExceeded},
		"a consumer fails":              {[2]role{does(func(c *conn) { _ = c.Offer(1, 1, "", 1) }), inTurn(sleeps(time.Second), fails)}, boom},
		"a consumer's context ends":     {[2]role{requests(1), requests(2)}, context.DeadlineExceeded},
		"it ends while f is in a sleep": {[2]role{requests(1), sleeps(time.Hour)}, context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(t *testing.T, engine netsim.Option) {
				allFail(t, topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
					if n.Index() == 0 {
						_, err := c.roles[0].join(ctx, n, exchange.Policy(transfer.OnDemand()))
						check(t, mismatch(err, nil, "node 1 gave up"))
						return err
					}
					ctx, cancel := n.WithTimeout(ctx, time.Minute)
					defer cancel()
					_, err := c.roles[1].join(ctx, n, exchange.Policy(transfer.OnDemand()))
					return err
				}, c.target, "", engine, delayed)
			})
		})
	}
}

func TestGivingUpWithErrUnknownDoesNotSayThatOffersHaveEnded(t *testing.T) {
	everywhere(t, func(t *testing.T, engine netsim.Option) {
		consumer := func(ctx context.Context, _ *netsim.Node, c *conn) (err error) {
			for _, when := range []string{"while it waits", "afterwards"} {
				if _, err = c.Request(ctx, 1); err == nil || errors.Is(err, transfer.ErrUnknown) {
					t.Errorf("%s, Request gave %v, which should be an error that does not match ErrUnknown", when, err)
				}
			}
			return err
		}
		fails := func(context.Context, *netsim.Node, *conn) error { return transfer.ErrUnknown }
		allFail(t, topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
			_, err := []role{consumer, inTurn(sleeps(time.Second), fails)}[n.Index()].join(ctx, n)
			return err
		}, transfer.ErrUnknown, "", engine)
	})
}

func TestKeysThatCannotBeCompared(t *testing.T) {
	_, err := netsim.Run(t.Context(), topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
		_, err := exchange.Join(ctx, n, func(ctx context.Context, c *exchange.Conn[any, int]) error {
			for _, key := range []any{[]int{1}, [1]any{map[int]int{}}} {
				c.Expect(key, 0)
				c.Forget(key)
				_, err := c.Request(ctx, key)
				check(t, mismatch(err, nil, "not equal to itself"), mismatch(c.Offer(1-n.Index(), key, 0, 0), nil, "not equal to itself"))
			}
			return nil
		})
		return err
	})
	check(t, err)
}

func TestAConsumerThatNeverAsksKeepsItsProducerWaiting(t *testing.T) {
	everywhere(t, func(t *testing.T, engine netsim.Option) {
		stuck := func(ctx context.Context, n *netsim.Node, _ *conn) error {
			_, err := netsim.Open[int](n, "never").Recv(ctx)
			return err
		}
		stats, _, err := scene{stuck, []role{offers(1, 2, 3)}, []exchange.Option{exchange.Budget(1)}}.play(t.Context(), engine)
		if _, ok := errors.AsType[*netsim.DeadlockError](err); !ok || stats.PeakHeld != 1 {
			t.Errorf("got %+v, %v", stats, err)
		}
		check(t, mismatch(err, nil, "waiting for 2 of its offers to be pulled or dropped"))
	})
}

func TestACrashStallsARequest(t *testing.T) {
	everywhere(t, func(t *testing.T, engine netsim.Option) {
		_, _, err := scene{inTurn(sleeps(time.Minute), requests(1)), []role{offers(1)}, []exchange.Option{exchange.Policy(transfer.OnDemand())}}.
			play(t.Context(), engine, netsim.Crash(1, time.Second))
		check(t, mismatch(err, nil, `(?s)deadlock.*node 0 waits on "exchange/request".*waiting for node 1 to send key 1`))
	})
}

func TestAPolicyThatPanics(t *testing.T) {
	everywhere(t, func(t *testing.T, engine netsim.Option) {
		policy := exchange.Policy(func(transfer.View) time.Duration { panic("in the policy") })
		_, _, err := scene{inTurn(sleeps(time.Second), requests(1)), []role{offers(1)}, []exchange.Option{policy}}.play(t.Context(), engine)
		if p, ok := errors.AsType[*netsim.PanicError](err); !ok || p.Value != "in the policy" {
			t.Errorf("got %v", err)
		}
	})
}

func TestCancellingTheRunMidway(t *testing.T) {
	s := scene{inTurn(sleeps(time.Second), requests(1, 2, 3)), []role{offers(1, 3), offers(2)},
		[]exchange.Option{exchange.Policy(transfer.Static(delay)), exchange.Budget(1)}}
	everywhere(t, func(t *testing.T, engine netsim.Option) {
		for events := range 25 {
			ctx, cancel := context.WithCancel(t.Context())
			_, _, err := s.play(ctx, engine, delayed, netsim.Observe(func(netsim.Event) {
				events--
				if events < 0 {
					cancel()
				}
			}))
			cancel()
			check(t, mismatch(err, context.Canceled, ""))
		}
	})
}
