package suite

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

var faults = []behaviour{
	{"Faults tells what the links may do", 0, faultsReported},
	{"Reorder lets messages overtake, and loses none", 0, reorder},
	{"Drop and Duplicate keep to their rates", Loss, lossRates},
	{"Duplicate delivers twice, in order", Loss, duplicate},
	{"Self suffers no delay or fault", 0, selfIsSafe},
	{"a partition keeps messages, and their order", Partition, partitionKeepsOrder},
	{"partitions add up, and hold only what crosses them", Partition | ExactClock, partitionsAddUp},
	{"a crash silences one node", Crash, crashSilences},
	{"crashes add up, and spare a node that has returned", Crash, crashesAddUp},
	{"what a node sent before it crashed arrives", Crash | ExactClock, sentBeforeCrash},
	{"waiting for a crashed node is a deadlock", Crash | Deadlock, waitForCrashed},
}

func faultsReported(t tester) {
	check := func(want netsim.Faults, opts ...netsim.Option) {
		t.run(pair, func(_ context.Context, n *netsim.Node) error {
			equal(t, "Faults", n.Faults(), want)
			return nil
		}, opts...)
	}
	check(netsim.Faults{}, netsim.Jitter(0, time.Second), netsim.Drop(0), netsim.Duplicate(0))
	check(netsim.Faults{Reorder: true}, netsim.Reorder())
	if t.has(Loss) {
		check(netsim.Faults{Drop: true}, netsim.Drop(0.1))
		check(netsim.Faults{Duplicate: true}, netsim.Duplicate(0.1))
	}
	if t.has(Restart) {
		check(netsim.Faults{}, netsim.Crash(0, never))
		check(netsim.Faults{Restart: true}, netsim.Restart(0, 0))
	}
}

// flood sends 0 to count-1 from node 0 to node 1, which reads want messages.
func (t tester) flood(count, want int, opts ...netsim.Option) (got []int) {
	t.Helper()
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "flood")
		if n.Index() == 0 {
			send(c, 0, upTo(count)...)
		}
		meet(ctx, n)
		if n.Index() == 1 {
			got = bodies(ctx, c, want)
		}
		return nil
	}, opts...)
	return got
}

func reorder(t tester) {
	const count = 200
	for _, opt := range []netsim.Option{{}, netsim.Jitter(0, 2*time.Millisecond)} {
		got := t.flood(count, count, netsim.Reorder(), opt, netsim.Seed(1))
		if t.has(Delays) && slices.IsSorted(got) {
			t.Error("no message overtook another")
		}
		equal(t, "bodies", slices.Sorted(slices.Values(got)), upTo(count))
	}
}

func lossRates(t tester) {
	stats := t.run(pair, func(_ context.Context, n *netsim.Node) error {
		send(netsim.Open[int](n, "c"), 0, upTo(2000)...)
		return nil
	}, netsim.Drop(0.25), netsim.Duplicate(0.1), netsim.Seed(1))
	// Five standard deviations either way.
	if stats.Sent != 4000 || stats.Dropped < 860 || stats.Dropped > 1140 || stats.Duplicated < 215 || stats.Duplicated > 385 {
		t.Errorf("got %+v, want about 1000 of 4000 dropped and 300 duplicated", stats)
	}
}

func duplicate(t tester) {
	got := t.flood(3, 6, netsim.Duplicate(1), netsim.Jitter(0, time.Millisecond))
	equal(t, "bodies", got, []int{0, 0, 1, 1, 2, 2})
}

func selfIsSafe(t tester) {
	opts := []netsim.Option{netsim.Jitter(never, never), netsim.Reorder()}
	if t.has(Loss) {
		opts = append(opts, netsim.Drop(0.5), netsim.Duplicate(1))
	}
	if t.has(Partition) {
		opts = append(opts, netsim.Partition([]int{0}, 0, never))
	}
	stats := t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "c")
		send(c, netsim.Self, upTo(50)...)
		equal(t, "bodies", bodies(ctx, c, 50), upTo(50))
		t.took("the arrivals", n.Now(), 0)
		return nil
	}, opts...)
	equal(t, "Sent and Duplicated", stats.Sent+stats.Duplicated, 100)
}

func partitionKeepsOrder(t tester) {
	unit := t.long()
	t.run(pair, each(func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "c")
		send(c, 0, 1, 2, 3)
		must(n.Sleep(ctx, 3*unit/2))
		send(c, 0, 4)
		must(n.Sleep(ctx, unit/2))
		send(c, 0, 5)
		return nil
	}, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "c")
		for i, at := range []time.Duration{0, 0, 0, 2 * unit, 2 * unit} {
			equal(t, "body", recv(ctx, c).Body, i+1)
			t.took("its arrival", n.Now(), at)
		}
		return nil
	}), netsim.Partition([]int{0}, unit, 2*unit))
}

func partitionsAddUp(t tester) {
	const s = time.Second
	want := [4][4]time.Duration{{0, s, 5 * s, 9 * s}, {s, 0, 5 * s, 9 * s}, {5 * s, 5 * s, 0, s}, {9 * s, 9 * s, s, 0}}
	t.run(topology.Complete(4), func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "c")
		for p := range topology.Port(3) {
			send(c, p, 1)
		}
		for range 3 {
			msg := recv(ctx, c)
			t.took("an arrival", n.Now(), want[msg.From][n.Index()])
		}
		return nil
	}, netsim.Jitter(s, s), netsim.Partition([]int{3}, 4*s, 9*s), netsim.Partition([]int{0, 1}, s, 5*s))
}

func crashSilences(t tester) {
	var deferred atomic.Bool
	stats := t.run(pair, each(func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "c")
		defer func() {
			t.is("Send", c.Send(0, 1), nil)
			t.is("Send on a new Conn", netsim.Open[int](n, "d").Send(0, 1), nil)
			n.Shared(func() { t.Error("a crashed node called a Shared function") })
			n.Stop()
			deferred.Store(true)
		}()
		wait := n.Go(context.Background(), "child", func(ctx context.Context, n *netsim.Node) error {
			t.is("a child's Recv", listen(ctx, n), context.Canceled)
			return errBroken
		})
		t.is("Recv", listen(ctx, n), context.Canceled)
		t.is("Cause", context.Cause(ctx), netsim.ErrCrashed)
		return wait(context.Background())
	}, func(ctx context.Context, n *netsim.Node) error {
		must(n.Sleep(ctx, 2*t.long()))
		return netsim.Open[int](n, "c").Send(0, 1)
	}), netsim.Crash(0, t.long()))
	equal(t, "the deferred call ran", deferred.Load(), true)
	equal(t, "Crashed", stats.Crashed, []int{0})
	equal(t, "ByConn", stats.ByConn, map[string]int64{"c": 1})
	equal(t, "Discarded", stats.Discarded, 1)
}

func crashesAddUp(t tester) {
	stats := t.run(topology.Ring(4), each(listen, idle, func(ctx context.Context, n *netsim.Node) error {
		t.is("Cause at the start", context.Cause(ctx), netsim.ErrCrashed)
		return errors.Join(netsim.Open[int](n, "c").Send(0, 1), errBroken)
	}, listen), netsim.Crash(3, t.long()), netsim.Crash(1, never), netsim.Crash(2, 0),
		netsim.Crash(0, never), netsim.Crash(0, time.Millisecond))
	equal(t, "Crashed", stats.Crashed, []int{0, 2, 3})
	equal(t, "Sent", stats.Sent, 0)
	t.took("Elapsed", stats.Elapsed, t.long())
}

func sentBeforeCrash(t tester) {
	stats := t.run(pair, greet[int], netsim.Jitter(time.Hour, time.Hour), netsim.Crash(0, time.Minute))
	equal(t, "Received and Discarded", []int64{stats.Received, stats.Discarded}, []int64{1, 1})
}

func waitForCrashed(t tester) {
	_, err := t.try(topology.Ring(3), each(listen, listen, idle), netsim.Crash(0, t.long()), netsim.Crash(2, never))
	t.mentions(err, "deadlock after node 0 crashed:")
	equal(t, "nodes that wait", nodesOf(t.deadlocked(err)), []int{1})
}
