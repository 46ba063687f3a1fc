package suite

import (
	"context"
	"errors"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

var listening = []behaviour{
	{"a message waits for a node's first Listen", 0, lateListener},
	{"a name is the same in every goroutine of a node", 0, listenerInChild},
	{"a message for a name that is no longer listened to is discarded", 0, listenerGone},
	{"two listeners of one name fail the run", 0, twoListeners},
	{"two types for one listened name fail the run", 0, listenersClash},
	{"Listen and Open do not meet", 0, listenAndOpen},
	{"Select takes the oldest message, and consumes nothing", 0, selectOldest},
	{"Select wakes for any of its Conns", 0, selectWakes},
	{"a queued message wins over a time-out in Select", 0, selectPolls},
	{"Select with no Conn waits for its context", 0, selectNothing},
	{"Select refuses a nil or closed Conn", 0, selectRefuses},
	{"a deadlock in Select names its Conns", Deadlock, selectDeadlocks},
	{"Choose stays in range, and refuses an empty one", 0, chooses},
	{"the disk copies, deletes, and is each node's own", 0, diskBasics},
}

func lateListener(t tester) {
	t.run(pair, each(func(ctx context.Context, n *netsim.Node) error {
		send(netsim.Listen[int](n, "box"), 0, 1, 2, 3)
		meet(ctx, n)
		return nil
	}, func(ctx context.Context, n *netsim.Node) error {
		meet(ctx, n)
		equal(t, "bodies", bodies(ctx, netsim.Listen[int](n, "box"), 3), []int{1, 2, 3})
		return nil
	}))
}

func listenerInChild(t tester) {
	t.run(pair, each(func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Listen[string](n, "box")
		send(c, 0, "ping")
		equal(t, "reply", recv(ctx, c), netsim.Message[string]{From: 1, Port: 0, Body: "pong"})
		return nil
	}, func(ctx context.Context, n *netsim.Node) error {
		return n.Go(ctx, "server", func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Listen[string](n, "box")
			return c.Send(recv(ctx, c).Port, "pong")
		})(ctx)
	}))
}

func listenerGone(t tester) {
	stats := t.run(pair, each(func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Listen[int](n, "box")
		meet(ctx, n)
		send(c, 0, 1)
		must(n.Sleep(ctx, t.long()))
		meet(ctx, n)
		meet(ctx, n)
		return c.Send(0, 2)
	}, func(ctx context.Context, n *netsim.Node) error {
		netsim.Listen[int](n, "box").Close()
		meet(ctx, n)
		meet(ctx, n)
		c := netsim.Listen[int](n, "box")
		meet(ctx, n)
		equal(t, "the first body", recv(ctx, c).Body, 2)
		return nil
	}))
	equal(t, "Discarded", stats.Discarded, 1)
}

func twoListeners(t tester) {
	_, err := t.try(pair, func(ctx context.Context, n *netsim.Node) error {
		netsim.Listen[int](n, "box")
		_, err := netsim.Listen[int](n, "box").Recv(ctx)
		return err
	})
	t.mentions(err, `"box"`, "already listens")
}

func listenersClash(t tester) {
	_, err := t.try(pair, each(func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Listen[int](n, "box")
		if err := c.Send(0, 1); err != nil {
			return err
		}
		_, err := c.Recv(ctx)
		return err
	}, func(ctx context.Context, n *netsim.Node) error {
		_, err := netsim.Listen[string](n, "box").Recv(ctx)
		return err
	}))
	t.mentions(err, "Conn[int]", "Conn[string]")
}

func listenAndOpen(t tester) {
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		box, opened := netsim.Listen[int](n, "c"), netsim.Open[string](n, "c")
		send(box, 0, 7)
		send(opened, 0, "seven")
		equal(t, "opened", recv(ctx, opened).Body, "seven")
		equal(t, "listened", recv(ctx, box).Body, 7)
		return nil
	})
}

func selected(ctx context.Context, n *netsim.Node, conns ...netsim.Inbox) int {
	i, err := n.Select(ctx, conns...)
	must(err)
	return i
}

func selectOldest(t tester) {
	t.run(topology.Ring(1), func(ctx context.Context, n *netsim.Node) error {
		numbers, words, marker := netsim.Open[int](n, "n"), netsim.Listen[string](n, "w"), netsim.Open[int](n, "m")
		send(words, netsim.Self, "a")
		send(numbers, netsim.Self, 1, 2)
		send(words, netsim.Self, "b")
		send(marker, netsim.Self, 0)
		recv(ctx, marker)
		var order []int
		for range 4 {
			i := selected(ctx, n, numbers, words)
			equal(t, "a second Select", selected(ctx, n, numbers, words), i)
			order = append(order, i)
			if i == 0 {
				recv(ctx, numbers)
			} else {
				recv(ctx, words)
			}
		}
		equal(t, "order", order, []int{1, 0, 0, 1})
		return nil
	})
}

func selectWakes(t tester) {
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		conns := []*netsim.Conn[int]{netsim.Open[int](n, "a"), netsim.Listen[int](n, "b")}
		for turn := range 8 {
			if want := turn / 2 % 2; turn%2 == n.Index() {
				send(conns[want], 0, turn)
			} else {
				equal(t, "index", selected(ctx, n, conns[0], conns[1]), want)
				equal(t, "body", recv(ctx, conns[want]).Body, turn)
			}
		}
		return nil
	})
}

func selectPolls(t tester) {
	t.run(topology.Ring(1), func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "c")
		passed, cancel := n.WithTimeout(ctx, 0)
		defer cancel()
		_, err := n.Select(passed, c)
		t.is("an empty poll", err, context.DeadlineExceeded)
		send(c, netsim.Self, 1)
		equal(t, "a poll", selected(passed, n, c), 0)
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		_, err = n.Select(cancelled, c)
		t.is("a cancelled Select", err, context.Canceled)
		return nil
	})
}

func selectNothing(t tester) {
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		ctx, cancel := n.WithTimeout(ctx, t.long())
		defer cancel()
		i, err := n.Select(ctx)
		t.is("Select", err, context.DeadlineExceeded)
		equal(t, "index", i, -1)
		t.took("Now", n.Now(), t.long())
		return nil
	})
}

func selectRefuses(t tester) {
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		open, closed := netsim.Open[int](n, "open"), netsim.Open[int](n, "closed")
		for _, bad := range []netsim.Inbox{nil, (*netsim.Conn[int])(nil)} {
			_, err := n.Select(ctx, open, bad)
			t.mentions(err, "Conn 1", "nil")
		}
		n.Go(ctx, "closer", func(context.Context, *netsim.Node) error { closed.Close(); return nil })
		i, err := n.Select(ctx, open, closed)
		equal(t, "the closed Conn", i == 1 && errors.Is(err, netsim.ErrClosed), true)
		return nil
	})
}

func selectDeadlocks(t tester) {
	_, err := t.try(topology.Ring(1), func(ctx context.Context, n *netsim.Node) error {
		_, err := n.Select(ctx, netsim.Open[int](n, "a"), netsim.Listen[int](n, "b"))
		return err
	})
	equal(t, "conversations", t.deadlocked(err)[0].Conn, "a, b")
}

func chooses(t tester) {
	_, err := t.try(pair, func(ctx context.Context, n *netsim.Node) error {
		for count := 1; count < 50; count++ {
			if got := n.Choose(count); got < 0 || got >= count {
				t.Errorf("Choose(%d) = %d", count, got)
			}
		}
		n.Choose(0)
		return listen(ctx, n)
	})
	t.mentions(err, "Choose(0)")
}

func diskBasics(t tester) {
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		value := []byte{byte(n.Index())}
		n.Store("../k", value)
		n.Store("empty", []byte{})
		n.Store("gone", value)
		n.Store("gone", nil)
		value[0] = 9
		n.Load("../k")[0] = 9
		must(n.Sync(ctx))
		meet(ctx, n)
		equal(t, "the value", n.Load("../k"), []byte{byte(n.Index())})
		equal(t, "which are nil", []bool{n.Load("empty") == nil, n.Load("gone") == nil, n.Load("never") == nil}, []bool{false, true, true})
		return nil
	})
}
