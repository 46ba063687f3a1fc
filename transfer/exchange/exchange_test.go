package exchange_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/exchange"
)

func expects(key int, in time.Duration) role { return does(func(c *conn) { c.Expect(key, in) }) }
func forgets(key int) role                   { return does(func(c *conn) { c.Forget(key) }) }

// Each script gives what the consumer sends, and when. Offers arrive after 1 ms, and
// are numbered from 1.
func TestScripts(t *testing.T) {
	const second = time.Second
	policy, budget, oneStream := exchange.Policy, exchange.Budget(1), exchange.Streams(1)
	for name, c := range map[string]struct {
		opts     []exchange.Option
		producer role
		consumer []role
		want     string
		stats    exchange.Stats
	}{
		"Eager pulls two at once": {nil, offers(1, 2, 3), []role{sleeps(second), requests(3, 2, 1)},
			"1ms pull 1, 1ms pull 2, 3ms pull 3, 1s bye", exchange.Stats{Hits: 3, PeakHeld: 3}},
		"a miss takes one round trip": {[]exchange.Option{policy(transfer.OnDemand())}, offers(1), []role{sleeps(second), requests(1)},
			"1s pull 1, 1.002s bye", exchange.Stats{Stalls: 1, StallTime: 2 * delay}},
		"Static follows the node's clock": {[]exchange.Option{policy(transfer.Static(second))}, offers(1), []role{sleeps(time.Hour), requests(1)},
			"1.001s pull 1, 1h0m0s bye", exchange.Stats{Hits: 1, PeakHeld: 1}},
		"a request before its offer": {nil, inTurn(sleeps(second), offers(1)), []role{requests(1)},
			"1.001s pull 1, 1.003s bye", exchange.Stats{Stalls: 1, StallTime: second + 3*delay}},
		"Expect moves the alarm both ways": {[]exchange.Option{policy(transfer.JustInTime())}, offers(1),
			[]role{expects(1, 2*second), sleeps(second), expects(1, time.Hour), sleeps(2 * second), expects(1, second), sleeps(time.Hour)},
			"4s pull 1, 1h0m3s bye", exchange.Stats{PeakHeld: 1, Unused: 1}},
		"the expected go first, earliest first": {[]exchange.Option{oneStream}, offers(1, 2, 3, 4),
			[]role{expects(3, 2*second), sleeps(2 * delay), expects(4, second/2), sleeps(second)},
			"1ms pull 1, 3ms pull 4, 5ms pull 3, 7ms pull 2, 1.002s bye", exchange.Stats{PeakHeld: 4, Unused: 4}},
		"a request frees the budget": {[]exchange.Option{budget}, offers(1, 2), []role{sleeps(second), requests(1), sleeps(second), requests(2)},
			"1ms pull 1, 1s pull 2, 2s bye", exchange.Stats{Hits: 2, PeakHeld: 1}},
		"a request bypasses the budget": {[]exchange.Option{budget}, offers(1, 2), []role{sleeps(second), requests(2)},
			"1ms pull 1, 1s pull 2, 1.002s bye", exchange.Stats{Stalls: 1, StallTime: 2 * delay, PeakHeld: 1, Unused: 1}},
		"Forget frees the budget, or drops": {[]exchange.Option{budget}, offers(1, 2, 3), []role{sleeps(second), forgets(2), forgets(1), sleeps(second), requests(3)},
			"1ms pull 1, 1s drop 2, 1s pull 3, 2s bye", exchange.Stats{Hits: 1, PeakHeld: 1, Unused: 1}},
		"what is on its way counts until it arrives": {[]exchange.Option{budget}, offers(1, 2), []role{sleeps(2 * delay), forgets(1), sleeps(second), requests(2)},
			"1ms pull 1, 3ms pull 2, 1.002s bye", exchange.Stats{Hits: 1, PeakHeld: 1, Unused: 1}},
		"Forget before the offer takes only the first": {nil, offers(1, 1), []role{forgets(1), sleeps(second), requests(1)},
			"1ms drop 1, 1ms pull 2, 1s bye", exchange.Stats{Hits: 1, PeakHeld: 1}},
		"a cancelled request leaves its item": {[]exchange.Option{policy(transfer.OnDemand())}, offers(1, 1),
			[]role{sleeps(second), within(delay, requests(1), context.DeadlineExceeded, "waiting for node 1 to send key 1"), sleeps(second), requests(1)},
			"1s pull 1, 2.001s bye", exchange.Stats{Hits: 1, Stalls: 1, StallTime: delay}},
		"and so does one that had none yet": {nil, inTurn(sleeps(second), offers(1)),
			[]role{within(delay, requests(1), context.DeadlineExceeded, "waiting for an offer of key 1"), sleeps(2 * second), requests(1)},
			"1.001s pull 1, 2.001s bye", exchange.Stats{Hits: 1, Stalls: 1, StallTime: delay, PeakHeld: 1}},
		"a key that nobody offers": {nil, inTurn(offers(1), sleeps(second)),
			[]role{within(time.Hour, requests(2), transfer.ErrUnknown, "key 2"), within(time.Hour, requests(1, 1), transfer.ErrUnknown, "key 1")},
			"1ms pull 1, 1.001s bye", exchange.Stats{Hits: 1, Stalls: 1, StallTime: second + delay, PeakHeld: 1}},
		"offers to a node that has left": {nil, inTurn(offers(1), sleeps(second), offers(2)), nil, "0s bye", exchange.Stats{}},
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(t *testing.T, engine netsim.Option) {
				var log []string
				stats, _, err := scene{inTurn(c.consumer...), []role{c.producer}, c.opts}.play(t.Context(), engine, delayed, sent(0, &log))
				if diff := cmp.Diff(c.want, strings.Join(log, ", ")) + cmp.Diff(c.stats, stats); err != nil || diff != "" {
					t.Errorf("error %v; (-want +got):\n%s", err, diff)
				}
			})
		})
	}
}

func TestRepeatedKeysAreTakenInOrderOfArrival(t *testing.T) {
	everywhere(t, func(t *testing.T, engine netsim.Option) {
		offer := func(at time.Duration, v string) role {
			return inTurn(sleeps(at), func(_ context.Context, _ *netsim.Node, c *conn) error { return c.Offer(0, 7, v, 1) })
		}
		got := make([]string, 4)
		_, _, err := scene{consumer: func(ctx context.Context, n *netsim.Node, c *conn) (err error) {
			var waits []func(context.Context) error
			for i := range got { // the first two wait for their offers, side by side
				waits = append(waits, n.Go(ctx, "request", func(ctx context.Context, n *netsim.Node) (err error) {
					if err = n.Sleep(ctx, time.Duration(i/2)*time.Hour+time.Duration(i)); err == nil {
						got[i], err = c.Request(ctx, 7)
					}
					return err
				}))
			}
			for _, wait := range waits {
				err = errors.Join(err, wait(ctx))
			}
			return err
		}, producers: []role{
			inTurn(offer(time.Second, "a"), offer(3*time.Second, "d")),
			inTurn(offer(2*time.Second, "b"), offer(time.Second, "c")),
		}}.play(t.Context(), engine, delayed)
		if err != nil || strings.Join(got, "") != "abcd" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

// Every node of a ring is both producer and consumer. Ring(2) has two links between its nodes, and Ring(1) a loop.
func TestBothWaysOnRings(t *testing.T) {
	for nodes := 1; nodes <= 4; nodes++ {
		_, err := netsim.Run(t.Context(), topology.Ring(nodes), func(ctx context.Context, n *netsim.Node) (err error) {
			for round := 0; round < 3 && err == nil; round++ {
				_, err = role(func(ctx context.Context, n *netsim.Node, c *conn) error {
					if nodes == 1 {
						return within(time.Hour, requests(0), transfer.ErrUnknown, "")(ctx, n, c)
					}
					return errors.Join(c.Offer((n.Index()+1)%nodes, round, valueOf(round), 1), requests(round)(ctx, n, c))
				}).join(ctx, n)
			}
			return err
		})
		check(t, err)
	}
}

// A meter works out a consumer's unrequested bytes from the trace alone.
type meter struct {
	sizes      map[[2]int]int64 // by producer and offer
	keys       map[[2]int]int
	held       map[int]int64 // by key
	requested  map[int]bool
	now, worst int64
}

func newMeter() *meter {
	return &meter{sizes: map[[2]int]int64{}, keys: map[[2]int]int{}, held: map[int]int64{}, requested: map[int]bool{}}
}

func (m *meter) observe(e netsim.Event) {
	var offer, key int
	var size int64
	scans := func(kind netsim.EventKind, format string, args ...any) bool {
		if e.Node != 0 || e.Kind != kind {
			return false
		}
		_, err := fmt.Sscanf(fmt.Sprint(e.Body), format, args...)
		return err == nil
	}
	switch {
	case scans(netsim.EventRecv, "offer %d: key %d, %d bytes", &offer, &key, &size):
		m.keys[[2]int{e.Peer, offer}], m.sizes[[2]int{e.Peer, offer}] = key, size
	case scans(netsim.EventNote, "request %d", &key):
		m.requested[key], m.now = true, m.now-m.held[key]
	case scans(netsim.EventSend, "pull %d", &offer):
		if key, size := m.keys[[2]int{e.Peer, offer}], m.sizes[[2]int{e.Peer, offer}]; !m.requested[key] {
			m.held[key], m.now = size, m.now+size
			m.worst = max(m.worst, m.now)
		}
	}
}

// announces is requests for a meter.
func announces(key int) role {
	return func(ctx context.Context, n *netsim.Node, c *conn) error {
		n.Logf("request %d", key)
		return requests(key)(ctx, n, c)
	}
}

func TestOneBudgetCoversAllSenders(t *testing.T) {
	policies := []transfer.Policy{transfer.Eager(), transfer.OnDemand(), transfer.Static(delay), transfer.Adaptive(nil), transfer.JustInTime(), transfer.Backlog()}
	reached := 0
	testenv.CostlyProperty(t, func(t *rapid.T) {
		pause := rapid.Map(rapid.Int64Range(0, 3), func(n int64) time.Duration { return time.Duration(n) * delay })
		budget, items := rapid.Int64Range(1, 8).Draw(t, "budget"), rapid.IntRange(0, 12).Draw(t, "items")
		producers, consumer := make([][]role, rapid.IntRange(1, 3).Draw(t, "producers")), []role{}
		for key := range items {
			p, size := rapid.IntRange(0, len(producers)-1).Draw(t, "from"), rapid.Int64Range(0, 5).Draw(t, "size")
			producers[p] = append(producers[p], sleeps(pause.Draw(t, "gap")), func(_ context.Context, _ *netsim.Node, c *conn) error {
				return c.Offer(0, key, valueOf(key), size)
			})
			consumer = slices.Insert(consumer, rapid.IntRange(0, key).Draw(t, "place"), inTurn(
				expects(rapid.IntRange(0, items).Draw(t, "expected"), 3*pause.Draw(t, "in")), sleeps(2*pause.Draw(t, "work")), announces(key)))
		}
		s := scene{consumer: inTurn(consumer...), opts: []exchange.Option{exchange.Budget(budget),
			exchange.Policy(rapid.SampledFrom(policies).Draw(t, "policy")), exchange.Streams(rapid.IntRange(1, 3).Draw(t, "streams"))}}
		for _, steps := range producers {
			s.producers = append(s.producers, inTurn(steps...))
		}
		m := newMeter()
		stats, run, err := s.play(context.Background(), netsim.Virtual(), netsim.Seed(1), netsim.Jitter(0, delay), netsim.Observe(m.observe))
		byes := len(producers) * (len(producers) + 1)
		if err != nil || m.worst > budget || stats.PeakHeld != m.worst || stats.Hits+stats.Stalls != int64(items) || run.Sent != int64(3*items+byes) {
			t.Fatalf("held %d bytes, in %d messages: %+v, %v", m.worst, run.Sent, stats, err)
		}
		if m.worst == budget {
			reached++
		}
	})
	if reached == 0 {
		t.Error("the budget never bit")
	}
}

// The core reviews only a batch of a long queue after each event.
func TestALongQueueIsStillInTime(t *testing.T) {
	const gap = 10 * delay
	items := testenv.Quick(200, 500)
	var keys []int
	var plan, use []role
	for key := range items {
		keys, plan, use = append(keys, key), append(plan, expects(key, time.Duration(key+1)*gap)), append(use, sleeps(gap), requests(key))
	}
	stats, _, err := scene{inTurn(append(plan, use...)...), []role{offers(keys...)}, []exchange.Option{exchange.Policy(transfer.Backlog())}}.
		play(t.Context(), netsim.Virtual(), delayed)
	if err != nil || stats.Stalls != 1 || stats.PeakHeld > 2 { // the first pull teaches it how long one takes
		t.Errorf("got %+v, %v", stats, err)
	}
}
