package suite

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

var deadlocks = []behaviour{
	{"a deadlock names each node, Conn and line", Deadlock, circularWait},
	{"a deadlock names the child that is waited for", Deadlock, stuckChild},
	{"a deadlock lists what the processes returned", Deadlock, deadlockExplained},
	{"what can wake nobody does not hide a deadlock", Deadlock, deadlockNotHidden},
	{"a slow link is no deadlock", 0, slowLink},
	{"a lost acknowledgement is a deadlock", Deadlock | Loss, lostAck},
	{"a wait's own deadline is no deadlock", Delays, ownDeadline},
	{"a deadlock is reported once KeepAlive is released", Deadlock, deadlockAfterKeepAlive},
	{"goroutines that wait for each other end with the run", Deadlock, mutualJoin},
}

// nextLine returns the file and line that follow the caller's.
func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", file, line+1)
}

// deadlocked returns who waits, and checks that the error's text says the same.
func (t tester) deadlocked(err error) []netsim.Waiter {
	t.Helper()
	got, ok := errors.AsType[*netsim.DeadlockError](err)
	if !ok {
		t.Fatalf("got the error %v, want a deadlock", err)
	}
	t.mentions(err, "seed")
	if strings.Contains(err.Error(), "deadlock after") == strings.Contains(err.Error(), "KeepAlive") {
		t.Errorf("got the error %v, want either the faults that came before or advice on KeepAlive", err)
	}
	for _, w := range got.Waiting {
		t.mentions(err, fmt.Sprintf("node %d ", w.Node), w.Conn, w.Child, w.Where)
	}
	return got.Waiting
}

func nodesOf(waiting []netsim.Waiter) (nodes []int) {
	for _, w := range waiting {
		nodes = append(nodes, w.Node)
	}
	return nodes
}

func circularWait(t tester) {
	want := make([]netsim.Waiter, 3)
	_, err := t.try(topology.Ring(3), func(ctx context.Context, n *netsim.Node) error {
		i := n.Index()
		name := fmt.Sprint("turn of ", i)
		c := netsim.Open[int](n, name)
		want[i] = netsim.Waiter{Node: i, Conn: name, Where: nextLine()}
		if _, err := c.Recv(ctx); err != nil {
			return err
		}
		return netsim.Open[int](n, fmt.Sprint("turn of ", (i+2)%3)).Send(topology.Prev, 1)
	})
	equal(t, "Waiting", t.deadlocked(err), want)
}

func stuckChild(t tester) {
	want := []netsim.Waiter{{Node: 1, Child: "helper"}, {Node: 1, Conn: "c"}}
	_, err := t.try(pair, each(idle, func(ctx context.Context, n *netsim.Node) error {
		wait := n.Go(ctx, "helper", func(ctx context.Context, n *netsim.Node) error {
			want[1].Where = nextLine()
			_, err := netsim.Open[int](n, "c").Recv(ctx)
			return err
		})
		want[0].Where = nextLine()
		return wait(ctx)
	}))
	equal(t, "Waiting", t.deadlocked(err), want)
}

func deadlockExplained(t tester) {
	_, err := t.try(topology.Ring(3), func(ctx context.Context, n *netsim.Node) error {
		t.is("Recv", listen(ctx, n), context.Canceled)
		if _, ok := errors.AsType[*netsim.DeadlockError](context.Cause(ctx)); !ok {
			t.Errorf("the cause is %v, want the deadlock", context.Cause(ctx))
		}
		return errBroken
	})
	t.deadlocked(err)
	t.endedBy(err, errBroken)
	t.mentions(err, "node 0 and 2 more")
}

func deadlockNotHidden(t tester) {
	limited, cancel := context.WithTimeout(t.Context(), never)
	defer cancel()
	_, err := t.tryIn(limited, topology.Ring(5), each(idle, func(ctx context.Context, n *netsim.Node) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		return listen(ctx, n)
	}, func(ctx context.Context, n *netsim.Node) error {
		_, cancel := n.WithTimeout(ctx, never)
		cancel()
		return listen(ctx, n)
	}, func(ctx context.Context, n *netsim.Node) error {
		send(netsim.Open[int](n, "unread"), topology.Next, 1)
		return listen(ctx, n)
	}, func(ctx context.Context, n *netsim.Node) error {
		n.Go(ctx, "deaf", func(ctx context.Context, n *netsim.Node) error { return listen(context.WithoutCancel(ctx), n) })
		return nil
	}))
	equal(t, "nodes that wait", nodesOf(t.deadlocked(err)), []int{1, 2, 3, 4})
}

// request sends a message from node 0 to node 1, and awaits its acknowledgement.
func request(ctx context.Context, n *netsim.Node) error {
	c := netsim.Open[string](n, "request")
	if n.Index() == 0 {
		send(c, 0, "work")
	}
	if _, err := c.Recv(ctx); err != nil || n.Index() == 0 {
		return err
	}
	return c.Send(0, "ack")
}

func slowLink(t tester) {
	stats := t.run(pair, request, netsim.Jitter(t.long(), t.long()))
	if t.has(Delays | OneHost) {
		t.took("Elapsed", stats.Elapsed, 2*t.long())
	}
}

func lostAck(t tester) {
	for seed := range uint64(100) {
		stats, err := t.try(pair, request, netsim.Drop(0.5), netsim.Seed(seed))
		if stats.Received == 1 {
			equal(t, "Dropped", stats.Dropped, 1)
			t.mentions(err, "deadlock after 1 message was lost:")
			equal(t, "nodes that wait", nodesOf(t.deadlocked(err)), []int{0})
			return
		}
	}
	t.Error("no seed lost just the acknowledgement")
}

func ownDeadline(t tester) {
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		ctx, cancel := context.WithTimeout(ctx, time.Duration(1+n.Index())*5*time.Millisecond)
		defer cancel()
		t.is("Recv", listen(ctx, n), context.DeadlineExceeded)
		return nil
	})
}

func deadlockAfterKeepAlive(t tester) {
	_, err := t.try(pair, func(ctx context.Context, n *netsim.Node) error {
		release := n.KeepAlive()
		n.Go(ctx, "releaser", func(ctx context.Context, n *netsim.Node) error {
			defer release()
			defer release() // a second call does nothing
			return n.Sleep(ctx, t.long())
		})
		return listen(ctx, n)
	})
	equal(t, "nodes that wait", nodesOf(t.deadlocked(err)), []int{0, 1})
}

func mutualJoin(t tester) {
	_, err := t.try(topology.Ring(1), func(ctx context.Context, n *netsim.Node) error {
		var waits [2]func(context.Context) error
		start := netsim.Open[int](n, "start")
		for i := range waits {
			waits[i] = n.Go(ctx, "twin", func(ctx context.Context, _ *netsim.Node) error {
				recv(ctx, start)
				return waits[1-i](context.Background())
			})
		}
		send(start, netsim.Self, 1, 1)
		return waits[0](ctx)
	})
	equal(t, "goroutines that wait", len(t.deadlocked(err)), 3)
}
