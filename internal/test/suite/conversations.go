package suite

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

var conversations = []behaviour{
	{"every port leads to its peer and back", 0, portsLeadBack},
	{"links are FIFO", 0, linksAreFIFO},
	{"SendTo reaches neighbours and the node itself", 0, sendTo},
	{"a port that does not exist is named", 0, badPort},
	{"Send never blocks, and messages wait for Open", 0, messagesWait},
	{"names keep conversations apart", 0, namesKeepApart},
	{"late messages never reach the next conversation", 0, lateMessages},
	{"a node may run many conversations ahead", 0, runAhead},
	{"a closed end discards", 0, closedEndDiscards},
	{"a node that has returned discards", 0, returnedNodeDiscards},
	{"your own closed end gives ErrClosed", 0, ownEndClosed},
	{"two types in one conversation fail the run", 0, typesClash},
	{"successive conversations may differ in type", 0, typesSucceed},
	{"a cancelled Recv consumes nothing", 0, cancelledRecv},
}

func portsLeadBack(t tester) {
	type hello struct {
		Node  int
		Port  topology.Port
		Reply bool
	}
	for _, g := range []topology.Graph{topology.Ring(1), topology.Ring(2), topology.Shuffle(topology.Complete(5), 1)} {
		stats := t.run(g, func(ctx context.Context, n *netsim.Node) error {
			c, degree := netsim.Open[hello](n, "hello"), n.Graph().Degree(n.Index())
			for p := range topology.Port(degree) {
				send(c, p, hello{Node: n.Index(), Port: p})
			}
			for range 2 * degree {
				msg := recv(ctx, c)
				peer, back := g.Peer(n.Index(), msg.Port)
				equal(t, "message", msg, netsim.Message[hello]{From: peer, Port: msg.Port, Body: hello{peer, back, msg.Body.Reply}})
				if !msg.Body.Reply {
					send(c, msg.Port, hello{n.Index(), msg.Port, true})
				}
			}
			return nil
		})
		want := int64(2 * g.Len() * g.Degree(0))
		equal(t, "Received", stats.Received, want)
		equal(t, "ByConn", stats.ByConn, map[string]int64{"hello": want})
	}
}

func linksAreFIFO(t tester) {
	const nodes, count = 4, 40
	for _, opt := range []netsim.Option{{}, netsim.Jitter(0, 2*time.Millisecond)} {
		t.run(topology.Complete(nodes), func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Open[int](n, "count")
			for i := range count {
				for to := range nodes {
					must(c.SendTo(to, i))
				}
			}
			got := make([][]int, nodes)
			for range nodes * count {
				msg := recv(ctx, c)
				got[msg.From] = append(got[msg.From], msg.Body)
			}
			equal(t, "bodies by sender", got, slices.Repeat([][]int{upTo(count)}, nodes))
			return nil
		}, opt)
	}
}

func sendTo(t tester) {
	t.run(topology.Ring(4), func(ctx context.Context, n *netsim.Node) error {
		c, i := netsim.Open[string](n, "direct"), n.Index()
		for _, stranger := range []int{(i + 2) % 4, -1, 4} {
			t.mentions(c.SendTo(stranger, "lost"), fmt.Sprintf("node %d is not a neighbour", stranger))
		}
		must(c.SendTo(i, "me"))
		must(c.SendTo((i+1)%4, "you"))
		got := []netsim.Message[string]{recv(ctx, c), recv(ctx, c)}
		slices.SortFunc(got, func(a, b netsim.Message[string]) int { return int(a.Port - b.Port) })
		equal(t, "messages", got, []netsim.Message[string]{
			{From: i, Port: netsim.Self, Body: "me"},
			{From: (i + 3) % 4, Port: topology.Prev, Body: "you"},
		})
		return nil
	})
}

func badPort(t tester) {
	stats := t.run(pair, func(_ context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "c")
		for _, p := range []topology.Port{1, -2, 1 << 30} {
			t.mentions(c.Send(p, 0), fmt.Sprintf("no port %d", p))
		}
		return nil
	})
	equal(t, "Sent", stats.Sent, 0)
}

func messagesWait(t tester) {
	const count = 1000
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == 0 {
			c := netsim.Open[int](n, "early")
			send(c, 0, upTo(count)...)
			c.Close()
		}
		meet(ctx, n)
		if n.Index() == 1 {
			equal(t, "bodies", bodies(ctx, netsim.Open[int](n, "early"), count), upTo(count))
		}
		return nil
	})
}

func namesKeepApart(t tester) {
	names := []string{"", "a", "a/b", "a.b", "a b", "*", ">", "é\n", "a#1", "b", "c", "d"}
	stats := t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		order := slices.Clone(names)
		if n.Index() == 1 {
			slices.Reverse(order)
		}
		conns := map[string]*netsim.Conn[string]{}
		for _, name := range order {
			conns[name] = netsim.Open[string](n, name)
			send(conns[name], 0, name)
		}
		for _, name := range order {
			equal(t, "body", recv(ctx, conns[name]).Body, name)
		}
		return nil
	})
	equal(t, "names in ByConn", len(stats.ByConn), len(names))
}

func lateMessages(t tester) {
	const times = 20
	stats := t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		for k := range times {
			c := netsim.Open[int](n, "again")
			send(c, 0, k, -1, -1)
			equal(t, "first body", recv(ctx, c).Body, k)
			c.Close()
		}
		return nil
	}, netsim.Jitter(0, 100*time.Microsecond))
	equal(t, "Discarded", stats.Discarded, 2*2*times)
}

func runAhead(t tester) {
	const times = 50
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		for k := 0; k < times && n.Index() == 0; k++ {
			send(netsim.Open[int](n, "ahead"), 0, k)
		}
		meet(ctx, n)
		for k := 0; k < times && n.Index() == 1; k++ {
			equal(t, "body", recv(ctx, netsim.Open[int](n, "ahead")).Body, k)
		}
		return nil
	})
}

func closedEndDiscards(t tester) {
	stats := t.run(pair, each(func(ctx context.Context, n *netsim.Node) error {
		used, unused := netsim.Open[int](n, "c"), netsim.Open[int](n, "c")
		send(used, 0, 1, 2)
		meet(ctx, n)
		meet(ctx, n)
		send(used, 0, 3)
		send(unused, 0, 4)
		meet(ctx, n)
		return nil
	}, func(ctx context.Context, n *netsim.Node) error {
		meet(ctx, n)
		netsim.Open[int](n, "c").Close()
		netsim.Open[int](n, "c").Close()
		meet(ctx, n)
		meet(ctx, n)
		return nil
	}))
	equal(t, "Discarded", stats.Discarded, 4)
}

func returnedNodeDiscards(t tester) {
	stats := t.run(pair, each(idle, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "c")
		send(c, 0, 1)
		must(n.Sleep(ctx, t.long()))
		send(c, 0, 2)
		send(netsim.Open[int](n, "d"), 0, 3)
		return nil
	}))
	equal(t, "Discarded", stats.Discarded, 3)
}

func ownEndClosed(t tester) {
	var kept journal[*netsim.Conn[int]]
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "c")
		send(c, netsim.Self, 1)
		c.Close()
		c.Close()
		t.is("Send", c.Send(0, 1), netsim.ErrClosed)
		t.is("SendTo", c.SendTo(n.Index(), 1), netsim.ErrClosed)
		_, err := c.Recv(ctx)
		t.is("Recv", err, netsim.ErrClosed)

		d := netsim.Open[int](n, "d")
		wait := n.Go(ctx, "reader", func(ctx context.Context, _ *netsim.Node) error {
			_, err := d.Recv(ctx)
			t.is("a Recv under way", err, netsim.ErrClosed)
			return nil
		})
		must(n.Sleep(ctx, time.Millisecond))
		d.Close()
		kept.add(netsim.Open[int](n, "kept"))
		return wait(ctx)
	})
	for _, c := range kept.all() {
		t.is("Send after the run", c.Send(0, 1), netsim.ErrClosed)
	}
}

func greet[M any](ctx context.Context, n *netsim.Node) error {
	var body M
	c := netsim.Open[M](n, "greeting")
	if err := c.Send(0, body); err != nil {
		return err
	}
	_, err := c.Recv(ctx)
	return err
}

func typesClash(t tester) {
	_, err := t.try(pair, each(greet[int], greet[string]))
	t.mentions(err, `"greeting"`, "[int]", "[string]")
}

func typesSucceed(t tester) {
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		must(greet[int](ctx, n))
		must(greet[string](ctx, n))
		return greet[int](ctx, n)
	})
}

func cancelledRecv(t tester) {
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "c")
		send(c, 0, 1, 2)
		meet(ctx, n)
		ended, cancel := context.WithCancelCause(ctx)
		cancel(errBroken)
		_, err := c.Recv(ended)
		t.is("Recv", err, context.Canceled)
		equal(t, "bodies", bodies(ctx, c, 2), []int{1, 2})
		return nil
	})
}
