package suite

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

var endings = []behaviour{
	{"the first error cancels every node", 0, firstError},
	{"a panic keeps its value and its stack", 0, panics},
	{"Goexit fails the run", 0, goexit},
	{"the end of the run ends a wait whatever its context", 0, endReachesAll},
	{"Stop ends the run successfully", 0, stop},
	{"a panic after Stop is not lost", OneHost, panicAfterStop},
	{"cancelling ends the run", 0, cancelRun},
	{"a cancelled run lists what the processes returned", OneHost, remarks},
	{"a cancelled context starts nothing", 0, cancelledBefore},
	{"MaxMessages ends a run that never would", MaxMessages, messageLimit},
}

func firstError(t tester) {
	var causes journal[error]
	_, err := t.try(topology.Ring(4), func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == 2 {
			return errBroken
		}
		t.is("Recv", listen(ctx, n), context.Canceled)
		causes.add(context.Cause(ctx))
		return errors.New("a consequence")
	}, netsim.Seed(4711))
	equal(t, "nodes cancelled", len(causes.all()), 3)
	for _, err := range append(causes.all(), err) {
		t.endedBy(err, errBroken)
		t.mentions(err, "node 2", "4711")
		if t.has(OneHost) && strings.Contains(fmt.Sprint(err), "consequence") {
			t.Errorf("a later error is part of %q", err)
		}
	}
}

func explode(context.Context, *netsim.Node) error { panic(errBroken) }

// inChild runs p in a goroutine started by Go.
func inChild(p netsim.Process) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error { return n.Go(ctx, "child", p)(ctx) }
}

func panics(t tester) {
	for _, p := range []netsim.Process{explode, inChild(explode)} {
		_, err := t.try(pair, each(listen, p))
		t.endedBy(err, errBroken)
		t.mentions(err, "node 1", "panic", "suite.explode")
		if !t.has(OneHost) {
			continue
		}
		got, ok := errors.AsType[*netsim.PanicError](err)
		if !ok || got.Node != 1 || got.Value != any(errBroken) || !strings.Contains(string(got.Stack), "suite.explode") {
			t.Errorf("got %#v, want the PanicError of node 1", got)
		}
	}
}

func goexit(t tester) {
	exit := func(ctx context.Context, n *netsim.Node) error {
		n.Go(ctx, "left behind", listen)
		send(netsim.Open[int](n, "c"), 0, 1)
		runtime.Goexit()
		return nil
	}
	for _, p := range []netsim.Process{exit, inChild(exit)} {
		_, err := t.try(pair, each(listen, p))
		t.mentions(err, "node 1", "Goexit")
	}
}

func endReachesAll(t tester) {
	detached := context.Background()
	_, err := t.try(topology.Ring(4), each(func(_ context.Context, n *netsim.Node) error {
		t.is("Recv", listen(detached, n), context.Canceled)
		return nil
	}, func(_ context.Context, n *netsim.Node) error {
		t.is("Sleep", n.Sleep(detached, never), context.Canceled)
		return nil
	}, func(_ context.Context, n *netsim.Node) error {
		return n.Go(detached, "child", func(ctx context.Context, n *netsim.Node) error {
			t.is("a child's Recv", listen(ctx, n), context.Canceled)
			return nil
		})(detached)
	}, func(ctx context.Context, n *netsim.Node) error {
		must(n.Sleep(ctx, time.Millisecond))
		return errBroken
	}))
	t.endedBy(err, errBroken)
}

// chatter passes a message back and forth for ever, and calls f on each receipt.
func chatter(f func(n *netsim.Node, count int)) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "chatter")
		for count := 1; ; count++ {
			if err := c.Send(0, count); err != nil {
				return err
			}
			if _, err := c.Recv(ctx); err != nil {
				return err
			}
			f(n, count)
		}
	}
}

func stop(t tester) {
	_, err := t.try(pair, func(ctx context.Context, n *netsim.Node) error {
		t.is("Recv", chatter(func(n *netsim.Node, count int) {
			if n.Index() == 1 && count == 10 {
				n.Stop()
			}
		})(ctx, n), context.Canceled)
		if n.Index() == 1 {
			return ctx.Err()
		}
		return errBroken
	})
	t.is("Run", err, nil)
}

func panicAfterStop(t tester) {
	_, err := t.try(pair, each(listen, func(ctx context.Context, n *netsim.Node) error {
		n.Stop()
		return explode(ctx, n)
	}))
	t.endedBy(err, errBroken)
}

func cancelRun(t tester) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := t.tryIn(ctx, pair, chatter(func(_ *netsim.Node, count int) {
		if count == 10 {
			cancel()
		}
	}))
	t.endedBy(err, context.Canceled)
}

// A list is an error that == cannot compare.
type list []string

func (l list) Error() string { return strings.Join(l, " and ") }

func remarks(t tester) {
	for _, cause := range []error{errBroken, list{"this", "that"}} {
		ctx, cancel := context.WithCancelCause(t.Context())
		_, err := t.tryIn(ctx, topology.Ring(3), each(listen, func(ctx context.Context, n *netsim.Node) error {
			return fmt.Errorf("two votes short: %w", listen(ctx, n))
		}, func(ctx context.Context, _ *netsim.Node) error {
			cancel(cause)
			return context.Cause(ctx)
		}))
		cancel(nil)
		t.endedBy(err, context.Canceled)
		t.mentions(err, cause.Error(), "node 1: two votes short")
		if strings.Contains(fmt.Sprint(err), "node 0:") {
			t.Errorf("node 0 had nothing to add to %q", err)
		}
	}
}

func cancelledBefore(t tester) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := t.tryIn(ctx, pair, t.unreached)
	t.is("Run", err, context.Canceled)
}

func (t tester) unreached(context.Context, *netsim.Node) error {
	t.Error("a process started")
	return nil
}

func messageLimit(t tester) {
	stats, err := t.try(pair, chatter(func(*netsim.Node, int) {}), netsim.MaxMessages(100))
	t.is("Run", err, netsim.ErrLimit)
	t.mentions(err, "too many messages")
	equal(t, "Sent", stats.Sent, 100)

	var refused atomic.Int32
	_, err = t.try(pair, func(_ context.Context, n *netsim.Node) error {
		if errors.Is(netsim.Open[int](n, "c").Send(0, 1), netsim.ErrLimit) {
			refused.Add(1)
		}
		return nil
	}, netsim.MaxMessages(0))
	t.is("Run", err, netsim.ErrLimit)
	t.mentions(err, "too many messages")
	equal(t, "sends refused", refused.Load(), 2)

	t.run(pair, greet[int], netsim.MaxMessages(2))
}
