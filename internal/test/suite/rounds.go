package suite

import (
	"context"
	"strings"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

var rounds = []behaviour{
	{"rounds agree with a naive twin", Rounds, roundsMatchTwin},
	{"idle rounds cost nothing, and no clock time", Rounds, idleRounds},
	{"a round waits for a node that has not opened its end", Rounds, roundAwaitsOpen},
	{"a cancelled Wait consumes nothing", Rounds, cancelledWait},
	{"closed Rounds give ErrClosed, and a bad port is named", Rounds, roundsRefuse},
	{"Rounds and a Conn under one name fail the run", Rounds, roundsClash},
	{"Rounds run side by side, and one after another", Rounds, manyRounds},
	{"rounds in which nobody will act are a deadlock", Rounds | Deadlock, roundsDeadlock},
	{"rounds go on without a crashed node", Rounds | Crash, roundsAfterCrash},
	{"Drop and Duplicate apply to Rounds", Rounds | Loss, lossyRounds},
}

// waitFor checks the round in which a Wait returns, and returns its input.
func waitFor(ctx context.Context, t tester, r *netsim.Rounds[int], until, want int64) []netsim.Message[int] {
	round, in, err := r.Wait(ctx, until)
	must(err)
	equal(t, "round", round, want)
	return in
}

func idleRounds(t tester) {
	const far = netsim.Never - 2
	stats := t.run(pair, each(func(ctx context.Context, n *netsim.Node) error {
		r := netsim.OpenRounds[int](n, "r")
		waitFor(ctx, t, r, -5, 2)
		waitFor(ctx, t, r, far, far)
		return r.Send(0, 1)
	}, func(ctx context.Context, n *netsim.Node) error {
		r := netsim.OpenRounds[int](n, "r")
		equal(t, "input", waitFor(ctx, t, r, netsim.Never, far+1), []netsim.Message[int]{{From: 0, Port: 0, Body: 1}})
		t.mentions(r.Send(0, 1), "last")
		return nil
	}), netsim.Jitter(never, never))
	t.took("Elapsed", stats.Elapsed, 0)
	equal(t, "a warning that Jitter was ignored", strings.Contains(stats.Warning, "ignore Jitter"), t.has(Delays))
}

func roundAwaitsOpen(t tester) {
	t.run(topology.Complete(3), each(func(ctx context.Context, n *netsim.Node) error {
		equal(t, "messages", len(waitFor(ctx, t, netsim.OpenRounds[int](n, "r"), 10, 2)), 1)
		return nil
	}, func(ctx context.Context, n *netsim.Node) error {
		must(n.Sleep(ctx, t.long()))
		return netsim.OpenRounds[int](n, "r").Send(0, 1)
	}, func(ctx context.Context, n *netsim.Node) error {
		return n.Sleep(ctx, t.long())
	}))
}

func cancelledWait(t tester) {
	t.run(pair, each(func(ctx context.Context, n *netsim.Node) error {
		r := netsim.OpenRounds[int](n, "r")
		brief, cancel := n.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		_, _, err := r.Wait(brief, 5)
		t.is("Wait", err, context.DeadlineExceeded)
		meet(ctx, n)
		must(r.Send(0, 1))
		equal(t, "messages", len(waitFor(ctx, t, r, 5, 2)), 1)
		return nil
	}, func(ctx context.Context, n *netsim.Node) error {
		r := netsim.OpenRounds[int](n, "r")
		must(r.Send(0, 1))
		meet(ctx, n)
		equal(t, "messages", len(waitFor(ctx, t, r, 5, 2)), 1)
		return nil
	}))
}

func roundsRefuse(t tester) {
	stats := t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		r := netsim.OpenRounds[int](n, "r")
		t.mentions(r.Send(1, 0), "no port 1")
		must(r.Send(0, 1))
		r.Close()
		r.Close()
		t.is("Send", r.Send(0, 1), netsim.ErrClosed)
		_, _, err := r.Wait(ctx, 2)
		t.is("Wait", err, netsim.ErrClosed)
		return nil
	})
	equal(t, "Discarded", stats.Discarded, 2)
}

func awaitRound[M any](ctx context.Context, n *netsim.Node) error {
	_, _, err := netsim.OpenRounds[M](n, "greeting").Wait(ctx, netsim.Never)
	return err
}

func roundsClash(t tester) {
	for _, p := range []netsim.Process{each(awaitRound[int], greet[int]), each(greet[int], awaitRound[int])} {
		_, err := t.try(pair, p)
		t.mentions(err, `"greeting"`, "Rounds[int]", "Conn[int]")
	}
	_, err := t.try(pair, each(awaitRound[int], awaitRound[string]))
	t.mentions(err, "Rounds[int]", "Rounds[string]")
}

func manyRounds(t tester) {
	job := func(base int) netsim.Process {
		return func(ctx context.Context, n *netsim.Node) error {
			for k := base; k < base+5; k++ {
				r := netsim.OpenRounds[int](n, "r")
				must(r.Send(0, k))
				equal(t, "input", waitFor(ctx, t, r, netsim.Never, 2), []netsim.Message[int]{{From: 1 - n.Index(), Body: k}})
				must(r.Send(0, -1))
				r.Close()
			}
			return nil
		}
	}
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		wait := n.Go(ctx, "job", job(100))
		must(job(0)(ctx, n))
		return wait(ctx)
	})
}

func roundsDeadlock(t tester) {
	want := []netsim.Waiter{{Node: 1, Conn: "r"}}
	_, err := t.try(pair, each(idle, func(ctx context.Context, n *netsim.Node) error {
		want[0].Where = nextLine()
		_, _, err := netsim.OpenRounds[int](n, "r").Wait(ctx, netsim.Never)
		return err
	}))
	equal(t, "Waiting", t.deadlocked(err), want)
}

func roundsAfterCrash(t tester) {
	t.run(pair, each(listen, func(ctx context.Context, n *netsim.Node) error {
		waitFor(ctx, t, netsim.OpenRounds[int](n, "r"), 3, 3)
		return nil
	}), netsim.Crash(0, t.long()))
}

func lossyRounds(t tester) {
	for want, opt := range map[int]netsim.Option{0: netsim.Drop(1), 2: netsim.Duplicate(1)} {
		t.run(pair, func(ctx context.Context, n *netsim.Node) error {
			r := netsim.OpenRounds[int](n, "r")
			must(r.Send(0, 1))
			equal(t, "messages", len(waitFor(ctx, t, r, 2, 2)), want)
			return nil
		}, opt)
	}
}
