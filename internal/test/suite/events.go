package suite

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

var events = []behaviour{
	{"events tell the story of each node", 0, story},
	{"every message is observed to meet one fate", 0, fates},
	{"observers add up, and are called one at a time", OneHost, observersAddUp},
	{"a crash is the last that is heard of a node", Crash, crashObserved},
	{"an observer that panics or exits fails the run", 0, brokenObserver},
}

// storyOf returns the events of one node, without their times and IDs.
func storyOf(node int, all []netsim.Event) (own []netsim.Event) {
	for _, e := range all {
		e.Time, e.ID = 0, 0
		if e.Node == node {
			own = append(own, e)
		}
	}
	return own
}

func story(t tester) {
	var log journal[netsim.Event]
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		n.Logf("I am %d", n.Index())
		must(request(ctx, n))
		brief, cancel := n.WithTimeout(ctx, time.Millisecond)
		_ = listen(brief, n)
		cancel()
		return n.Sleep(ctx, 2*time.Millisecond)
	}, netsim.Observe(log.add))
	equal(t, "the events of node 1", storyOf(1, log.all()), []netsim.Event{
		{Kind: netsim.EventNote, Node: 1, Peer: -1, Body: "I am 1"},
		{Kind: netsim.EventRecv, Node: 1, Peer: 0, Conn: "request", Body: "work"},
		{Kind: netsim.EventSend, Node: 1, Peer: 0, Conn: "request", Body: "ack"},
		{Kind: netsim.EventTimer, Node: 1, Peer: -1, Body: time.Millisecond},
		{Kind: netsim.EventTimer, Node: 1, Peer: -1, Body: 2 * time.Millisecond},
		{Kind: netsim.EventReturn, Node: 1, Peer: -1},
	})
}

// gossip sends to all, and reads only its own message and whatever comes first.
func gossip(ctx context.Context, n *netsim.Node) error {
	c := netsim.Open[int](n, "gossip")
	for p := range topology.Port(n.Graph().Degree(n.Index())) {
		send(c, p, upTo(10)...)
	}
	must(n.Sleep(ctx, time.Millisecond))
	send(c, netsim.Self, 1)
	for recv(ctx, c).Port != netsim.Self {
		n.Logf("another")
	}
	return nil
}

func fates(t tester) {
	var log journal[netsim.Event]
	opts := []netsim.Option{netsim.Observe(log.add), netsim.Jitter(0, 2*time.Millisecond)}
	if t.has(Loss) {
		opts = append(opts, netsim.Drop(0.2), netsim.Duplicate(0.2))
	}
	stats := t.run(topology.Complete(4), gossip, opts...)
	kinds, sends, open := map[netsim.EventKind]int64{}, map[uint64]netsim.Event{}, map[uint64]int{}
	clocks := map[int]time.Duration{}
	for _, e := range log.all() {
		kinds[e.Kind]++
		if e.Time < clocks[e.Node] {
			t.Errorf("%+v is earlier than the event before it", e)
		}
		clocks[e.Node] = e.Time
		switch e.Kind {
		case netsim.EventSend:
			sends[e.ID] = e
			open[e.ID]++
		case netsim.EventDuplicate:
			open[e.ID]++
		case netsim.EventDrop:
			open[e.ID]--
		case netsim.EventRecv, netsim.EventDiscard:
			open[e.ID]--
			if sent, ok := sends[e.ID]; !ok || sent.Node != e.Peer || sent.Peer != e.Node || sent.Conn != e.Conn {
				t.Errorf("%+v follows the send %+v", e, sent)
			}
		}
	}
	for id, copies := range open {
		if copies != 0 {
			t.Errorf("%d copies of %+v met no fate", copies, sends[id])
		}
	}
	equal(t, "distinct IDs, and the counts of events",
		[]int64{int64(len(sends)), kinds[netsim.EventRecv], kinds[netsim.EventDrop], kinds[netsim.EventDuplicate], kinds[netsim.EventDiscard]},
		[]int64{stats.Sent, stats.Received, stats.Dropped, stats.Duplicated, stats.Discarded})
}

func observersAddUp(t tester) {
	var first, second []netsim.Event // unguarded, for the race detector
	t.run(topology.Complete(4), gossip,
		netsim.Observe(func(e netsim.Event) { first = append(first, e) }),
		netsim.Observe(func(e netsim.Event) { second = append(second, e) }))
	if len(first) < 4*31 || !slices.Equal(first, second) {
		t.Errorf("the observers saw %d and %d events, want the same ones, every send among them", len(first), len(second))
	}
}

func crashObserved(t tester) {
	var log journal[netsim.Event]
	t.run(pair, each(idle, func(ctx context.Context, n *netsim.Node) error {
		defer n.Logf("from beyond")
		return listen(ctx, n)
	}), netsim.Observe(log.add), netsim.Crash(1, time.Millisecond))
	equal(t, "the events of node 1", storyOf(1, log.all()), []netsim.Event{{Kind: netsim.EventCrash, Node: 1, Peer: -1}})
}

func brokenObserver(t tester) {
	p := func(ctx context.Context, n *netsim.Node) error {
		send(netsim.Open[int](n, "a"), netsim.Self, 1, 2)
		send(netsim.Open[int](n, "b"), netsim.Self, 1, 2)
		return errors.Join(request(ctx, n), n.Sleep(ctx, time.Millisecond))
	}
	kinds := []netsim.EventKind{netsim.EventSend, netsim.EventRecv, netsim.EventDiscard, netsim.EventTimer, netsim.EventReturn}
	for word, breakDown := range map[string]func(){"broke": func() { panic(errBroken) }, "Goexit": runtime.Goexit} {
		for _, kind := range kinds {
			_, err := t.engine.Run(t.Context(), pair, p, netsim.Observe(func(e netsim.Event) {
				if e.Kind == kind {
					breakDown()
				}
			}))
			t.mentions(err, word)
		}
	}
}
