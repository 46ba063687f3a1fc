package suite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

var goroutines = []behaviour{
	{"jobs side by side cannot cross wires", 0, jobsSideBySide},
	{"messages wait for a child, and are discarded after it", 0, childComesAndGoes},
	{"a node's goroutines may share a Conn", 0, sharedConn},
	{"children are cancelled and waited for", 0, childrenAreReaped},
	{"a child that returns its context's error has not failed", 0, cancelledChild},
	{"a cancelled wait for a child can be repeated", 0, cancelledJoin},
	{"a wait ends with a context that a sibling cancels", 0, siblingCancels},
	{"a wait ends with the context of a child that returns", 0, borrowedContext},
	{"a child's error fails the run", 0, childFails},
	{"Go refuses a nil process", 0, nilChild},
	{"each Node has its own Rand, which follows from the seed", 0, ownRand},
	{"Shared calls exclude each other", Shared, sharedExcludes},
	{"any goroutine may Send under KeepAlive", Parallel, outsidersSend},
	{"a process may block on anything", Parallel, blockOnAnything},
}

func jobsSideBySide(t tester) {
	job := func(id string) netsim.Process {
		return func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Open[string](n, "job")
			send(c, 0, id)
			equal(t, "body", recv(ctx, c).Body, id)
			return nil
		}
	}
	stats := t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		names := []string{"job", "other"}
		if n.Index() == 1 {
			slices.Reverse(names)
		}
		var waits []func(context.Context) error
		for _, name := range names {
			for k := range 3 {
				waits = append(waits, n.Go(ctx, name, func(ctx context.Context, child *netsim.Node) error {
					equal(t, "a child's Index", child.Index(), n.Index())
					wait := child.Go(ctx, name, job(fmt.Sprint(name, k, "inner")))
					must(job(fmt.Sprint(name, k))(ctx, child))
					return wait(ctx)
				}))
			}
		}
		err := job("root")(ctx, n)
		for _, wait := range waits {
			err = errors.Join(err, wait(ctx))
		}
		return err
	}, netsim.Jitter(0, time.Millisecond))
	equal(t, "ByConn", stats.ByConn, map[string]int64{"job": 2 * 13})
}

func childComesAndGoes(t tester) {
	stats := t.run(pair, each(func(ctx context.Context, n *netsim.Node) error {
		var c *netsim.Conn[int]
		opened := netsim.Open[int](n, "opened")
		n.Go(ctx, "child", func(ctx context.Context, child *netsim.Node) error {
			c = netsim.Open[int](child, "c")
			send(c, 0, 1, 2)
			send(opened, netsim.Self, 1)
			_ = listen(ctx, child)
			return nil
		})
		recv(ctx, opened)
		meet(ctx, n)
		meet(ctx, n)
		send(c, 0, 3)
		return n.Go(ctx, "unmatched", func(_ context.Context, child *netsim.Node) error {
			return netsim.Open[int](child, "c").Send(0, 4)
		})(ctx)
	}, func(ctx context.Context, n *netsim.Node) error {
		meet(ctx, n)
		must(n.Go(ctx, "child", func(ctx context.Context, child *netsim.Node) error {
			equal(t, "body", recv(ctx, netsim.Open[int](child, "c")).Body, 1)
			return nil
		})(ctx))
		meet(ctx, n)
		return nil
	}))
	equal(t, "Discarded", stats.Discarded, 3)
}

func sharedConn(t tester) {
	const workers, share = 4, 25
	for _, opt := range []netsim.Option{{}, netsim.Jitter(0, time.Millisecond)} {
		t.run(pair, func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Open[int](n, "work")
			var got journal[int]
			var waits []func(context.Context) error
			for w := range workers {
				waits = append(waits, n.Go(ctx, "worker", func(ctx context.Context, _ *netsim.Node) error {
					for i := range share {
						send(c, 0, w*share+i)
						got.add(recv(ctx, c).Body)
					}
					return nil
				}))
			}
			for _, wait := range waits {
				must(wait(ctx))
			}
			equal(t, "bodies", slices.Sorted(slices.Values(got.all())), upTo(workers*share))
			return nil
		}, opt)
	}
}

func childrenAreReaped(t tester) {
	var ended atomic.Int32
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "parent's")
		linger := func(wait netsim.Process) netsim.Process {
			return func(ctx context.Context, child *netsim.Node) error {
				err := wait(ctx, child)
				t.is("a child's wait", err, context.Canceled)
				must(child.Sleep(context.WithoutCancel(ctx), time.Millisecond))
				t.is("Send on the parent's Conn", c.Send(netsim.Self, 1), nil)
				ended.Add(1)
				return err
			}
		}
		n.Go(ctx, "listener", linger(listen))
		n.Go(context.Background(), "detached", linger(listen))
		n.Go(ctx, "sleeper", linger(func(ctx context.Context, n *netsim.Node) error { return n.Sleep(ctx, never) }))
		n.Go(ctx, "parent", linger(func(ctx context.Context, child *netsim.Node) error {
			return child.Go(ctx, "grandchild", linger(listen))(context.Background())
		}))
		return n.Sleep(ctx, time.Duration(n.Index())*time.Millisecond)
	})
	equal(t, "children that ended", ended.Load(), 2*5)
}

func cancelledChild(t tester) {
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		inner, cancel := context.WithCancelCause(ctx)
		wrapped := n.Go(inner, "wrapped", func(ctx context.Context, n *netsim.Node) error {
			return fmt.Errorf("listening: %w", listen(ctx, n))
		})
		cause := n.Go(inner, "cause", func(ctx context.Context, n *netsim.Node) error {
			_ = listen(ctx, n)
			return context.Cause(ctx)
		})
		brief, stop := n.WithTimeout(ctx, t.long())
		defer stop()
		t.is("a child that timed out", n.Go(brief, "brief", listen)(ctx), context.DeadlineExceeded)
		cancel(errBroken)
		t.is("a cancelled child", wrapped(ctx), context.Canceled)
		t.is("a child that gives the cause", cause(ctx), errBroken)
		return nil
	})
}

func cancelledJoin(t tester) {
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "go on")
		wait := n.Go(ctx, "child", func(ctx context.Context, _ *netsim.Node) error {
			_, err := c.Recv(ctx)
			return err
		})
		brief, cancel := n.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		t.is("the first wait", wait(brief), context.DeadlineExceeded)
		send(c, netsim.Self, 1)
		return errors.Join(wait(ctx), wait(ctx))
	})
}

func siblingCancels(t tester) {
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		inner, cancel := context.WithCancel(ctx)
		defer cancel()
		under, stop := n.WithTimeout(inner, never)
		defer stop()
		deep := n.Go(under, "deep", listen)
		n.Go(ctx, "canceller", func(ctx context.Context, n *netsim.Node) error {
			defer cancel()
			return n.Sleep(ctx, time.Millisecond)
		})
		t.is("Recv", listen(inner, n), context.Canceled)
		t.is("a child under a time-out under the context", deep(ctx), context.Canceled)
		return nil
	})
}

func borrowedContext(t tester) {
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		var lent context.Context
		c := netsim.Open[int](n, "lent")
		n.Go(ctx, "lender", func(ctx context.Context, n *netsim.Node) error {
			lent = ctx
			send(c, netsim.Self, 1)
			return n.Sleep(ctx, time.Millisecond)
		})
		recv(ctx, c)
		wait := n.Go(lent, "borrower", listen)
		t.is("Recv", listen(lent, n), context.Canceled)
		t.is("a child", wait(ctx), context.Canceled)
		return nil
	})
}

func childFails(t tester) {
	for _, want := range []error{errBroken, context.Canceled} {
		_, err := t.try(pair, each(listen, func(ctx context.Context, n *netsim.Node) error {
			n.Go(ctx, "child", func(context.Context, *netsim.Node) error { return want })
			return listen(ctx, n)
		}))
		t.endedBy(err, want)
		t.mentions(err, "node 1")
	}
}

func nilChild(t tester) {
	_, err := t.try(pair, func(ctx context.Context, n *netsim.Node) error { return n.Go(ctx, "nothing", nil)(ctx) })
	t.mentions(err, `"nothing"`, "nil")
}

func ownRand(t tester) {
	draw := func(seed uint64) []uint64 {
		var draws journal[uint64]
		stats := t.run(pair, func(ctx context.Context, n *netsim.Node) error {
			p := func(_ context.Context, n *netsim.Node) error {
				draws.add(n.Rand().Uint64())
				draws.add(n.Rand().Uint64())
				return nil
			}
			return errors.Join(p(ctx, n), n.Go(ctx, "a", p)(ctx), n.Go(ctx, "a", p)(ctx), n.Go(ctx, "b", p)(ctx))
		}, netsim.Seed(seed))
		equal(t, "Seed", stats.Seed, seed)
		return slices.Sorted(slices.Values(draws.all()))
	}
	first := draw(7)
	equal(t, "the draws of the same seed", draw(7), first)
	both := append(draw(8), first...)
	slices.Sort(both)
	equal(t, "distinct draws of two seeds", len(slices.Compact(both)), 2*2*8)
}

func sharedExcludes(t tester) {
	total := 0
	t.run(topology.Ring(8), func(_ context.Context, n *netsim.Node) error {
		for range 100 {
			n.Shared(func() { total++ })
		}
		return nil
	})
	equal(t, "total", total, 800)
}

func outsidersSend(t tester) {
	const outsiders = 8
	var wg sync.WaitGroup
	defer wg.Wait()
	t.run(pair, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[int](n, "requests")
		for i := range outsiders {
			release := n.KeepAlive()
			wg.Go(func() {
				defer release()
				time.Sleep(t.long()) // the nodes all wait meanwhile
				t.is("Send", c.Send(0, i), nil)
			})
		}
		equal(t, "bodies", slices.Sorted(slices.Values(bodies(ctx, c, outsiders))), upTo(outsiders))
		meet(ctx, n)
		return nil
	})
}

func blockOnAnything(t tester) {
	side := make(chan int)
	t.run(topology.Complete(3), each(func(_ context.Context, n *netsim.Node) error {
		return netsim.Open[int](n, "c").SendTo(2, <-side)
	}, func(context.Context, *netsim.Node) error {
		time.Sleep(t.long())
		side <- 7
		return nil
	}, func(ctx context.Context, n *netsim.Node) error {
		equal(t, "body", recv(ctx, netsim.Open[int](n, "c")).Body, 7)
		return nil
	}))
}
