package suite

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

var clocks = []behaviour{
	{"Sleep moves the clock", 0, sleep},
	{"WithTimeout ends a wait, and the contexts under it", 0, timeouts},
	{"WithTimeout ends with its parent, or when cancelled", 0, timeoutCancelled},
	{"a time-out consumes nothing", Delays | ExactClock, timeoutConsumesNothing},
	{"Jitter keeps to its bounds", Delays | ExactClock, jitterBounds},
	{"Delay is asked about each link", Delays | ExactClock, delayByLink},
	{"a negative delay fails the run", Delays, negativeDelay},
	{"the longest delay does not wrap round", Delays, endlessDelay},
}

func sleep(t tester) {
	stats := t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		began := n.Now()
		for _, d := range []time.Duration{0, -time.Hour, t.long()} {
			must(n.Sleep(ctx, d))
		}
		t.took("Sleep", n.Now()-began, t.long())
		ended, cancel := context.WithCancel(ctx)
		cancel()
		t.is("a cancelled Sleep", n.Sleep(ended, never), context.Canceled)
		t.is("a cancelled Sleep of no length", n.Sleep(ended, 0), context.Canceled)
		return nil
	})
	if t.has(OneHost) {
		t.took("Elapsed", stats.Elapsed, t.long())
	}
}

func timeouts(t tester) {
	type key struct{}
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		began := n.Now()
		outer, cancel := n.WithTimeout(context.WithValue(ctx, key{}, 7), t.long())
		defer cancel()
		standard, cancel := context.WithCancel(outer)
		defer cancel()
		inner, cancel := n.WithTimeout(standard, never)
		defer cancel()
		t.is("Recv", listen(inner, n), context.DeadlineExceeded)
		t.took("the time-out", n.Now()-began, t.long())
		equal(t, "a value of the parent", inner.Value(key{}), 7)

		spent, cancel := n.WithTimeout(ctx, 0)
		defer cancel()
		for _, ctx := range []context.Context{outer, standard, inner, spent} {
			<-ctx.Done()
			t.is("Err", ctx.Err(), context.DeadlineExceeded)
			t.is("Cause", context.Cause(ctx), context.DeadlineExceeded)
		}
		return nil
	})
}

func timeoutCancelled(t tester) {
	stats := t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		parent, end := context.WithCancelCause(ctx)
		first, cancel := n.WithTimeout(parent, never)
		defer cancel()
		end(errBroken)
		second, cancel := n.WithTimeout(parent, never)
		defer cancel()
		for _, ctx := range []context.Context{first, second} {
			t.is("Cause", context.Cause(ctx), errBroken)
			t.is("Recv", listen(ctx, n), context.Canceled)
		}
		third, cancel := n.WithTimeout(ctx, never)
		cancel()
		t.is("Sleep", n.Sleep(third, never), context.Canceled)
		return nil
	})
	if stats.Elapsed >= never {
		t.Errorf("Elapsed is %v: a cancelled timer moved the clock", stats.Elapsed)
	}
}

func timeoutConsumesNothing(t tester) {
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "c")
		send(c, 0, 1)
		brief, cancel := n.WithTimeout(ctx, time.Minute)
		defer cancel()
		_, err := c.Recv(brief)
		t.is("Recv", err, context.DeadlineExceeded)
		equal(t, "body", recv(ctx, c).Body, 1)
		t.took("the arrival", n.Now(), time.Hour)
		return nil
	}, netsim.Jitter(time.Hour, time.Hour))
}

func jitterBounds(t tester) {
	var times journal[time.Duration]
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "c")
		send(c, 0, upTo(100)...)
		for range 100 {
			recv(ctx, c)
			times.add(n.Now())
		}
		return nil
	}, netsim.Jitter(5, 8), netsim.Reorder(), netsim.Seed(1))
	equal(t, "times of arrival", slices.Compact(slices.Sorted(slices.Values(times.all()))), []time.Duration{5, 6, 7, 8})
}

func delayByLink(t tester) {
	delay := func(from, to int, _ *rand.Rand) time.Duration { return time.Duration(10*from+to) * time.Second }
	t.run(topology.Complete(4), func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "c")
		for p := range topology.Port(3) {
			send(c, p, 1)
		}
		for range 3 {
			msg := recv(ctx, c)
			t.took("an arrival", n.Now(), delay(msg.From, n.Index(), nil))
		}
		return nil
	}, netsim.Delay(delay))
}

func negativeDelay(t tester) {
	_, err := t.try(pair, request, netsim.Delay(func(int, int, *rand.Rand) time.Duration { return -time.Second }))
	t.mentions(err, "Delay", "-1s")
}

func endlessDelay(t tester) {
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		must(n.Sleep(ctx, time.Millisecond))
		c := netsim.Open[int](n, "c")
		send(c, 0, 1)
		brief, cancel := n.WithTimeout(ctx, t.long())
		defer cancel()
		_, err := c.Recv(brief)
		t.is("Recv", err, context.DeadlineExceeded)
		return nil
	}, netsim.Jitter(math.MaxInt64, math.MaxInt64))
}
