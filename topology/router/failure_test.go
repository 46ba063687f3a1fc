package router_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
)

// errorsOf runs p, and returns each node's error, which it keeps from the run. It
// fails the test if any node is left waiting.
func errorsOf(t *testing.T, g topology.Graph, p netsim.Process, opts ...netsim.Option) []error {
	t.Helper()
	errs := make([]error, g.Len())
	if _, err := netsim.Run(t.Context(), g, func(ctx context.Context, n *netsim.Node) error {
		errs[n.Index()] = p(ctx, n)
		return nil
	}, opts...); err != nil {
		t.Error(err)
	}
	return errs
}

// listen waits for an end that needs every node to close.
var listen part[int] = func(ctx context.Context, _ *netsim.Node, c *router.Conn[int]) error {
	c.CloseSend()
	return drain(ctx, c, func(router.Message[int]) error { return nil })
}

// except has one node run odd, and the others listen.
func except(node int, odd netsim.Process, opts ...router.Option) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == node {
			return odd(ctx, n)
		}
		return listen.process(nil, opts...)(ctx, n)
	}
}

func TestBadOptionsOnOneNodeStopAll(t *testing.T) {
	for want, p := range map[string]netsim.Process{
		"Buffer(0)":                     listen.process(nil, router.Buffer(0)),
		"Window(-1)":                    listen.process(nil, router.Option{}, router.Window(-1)),
		"NextPort: the function is nil": listen.process(nil, router.NextPort(nil)),
		"router: the function is nil": func(ctx context.Context, n *netsim.Node) error {
			_, err := router.Join[int](ctx, n, nil)
			return err
		},
	} {
		for _, err := range errorsOf(t, topology.Ring(5), except(2, p)) {
			expect(t, err, nil, want)
		}
	}
}

func TestFaultyLinksAreRefused(t *testing.T) {
	for want, fault := range map[string]netsim.Option{"Reorder": netsim.Reorder(), "Drop": netsim.Drop(0.1), "Duplicate": netsim.Duplicate(0.1)} {
		for _, err := range errorsOf(t, topology.Ring(3), listen.process(nil), fault) {
			expect(t, err, errors.ErrUnsupported, want+":true")
		}
	}
}

func TestCutsAndRestartsAreRefused(t *testing.T) {
	for _, c := range []struct {
		fault netsim.Option
		want  string
	}{
		{netsim.Cut([]int{0}, []int{1}, 0, time.Second), "Drop:true"},
		{netsim.Restart(1, time.Second), "nodes may restart"},
		{netsim.Chaos(time.Second, time.Minute), "nodes may restart"},
	} {
		for _, err := range errorsOf(t, topology.Ring(3), listen.process(nil), netsim.Virtual(), netsim.Seed(1), c.fault) {
			expect(t, err, errors.ErrUnsupported, c.want)
		}
	}
}

func TestFaultsThatOnlyDelayLoseNothing(t *testing.T) {
	_, err := netsim.Run(t.Context(), oneWayRing(4), allToAll(10).process(nil), netsim.Virtual(), netsim.Seed(1), netsim.Jitter(0, time.Second),
		netsim.Partition([]int{0}, 2*time.Second, time.Minute), netsim.Pause(2, time.Second, time.Hour))
	if err != nil {
		t.Error(err)
	}
}

func TestDisconnectedGraphs(t *testing.T) {
	for _, c := range []struct {
		edges    string
		directed bool
		opts     []router.Option
		want     string
	}{
		{"a b\nc d\n", false, nil, `from node 2 ("c") to node 0 ("a")`},
		{"a b\nc d\n", false, []router.Option{router.NextPort(oneWayRing(4).NextPort)}, `from node 2 ("c") to node 0 ("a")`},
		{"a b\nb a\nb c\n", true, nil, `from node 2 ("c") to node 0 ("a")`},
		{"a b\nb a\nc b\n", true, nil, `from node 0 ("a") to node 2 ("c")`},
	} {
		g := testenv.Must(topology.EdgeListFormat{Directed: c.directed}.Read(strings.NewReader(c.edges)))
		for _, err := range errorsOf(t, g, listen.process(nil, c.opts...)) {
			expect(t, err, topology.ErrDisconnected, c.want)
		}
	}
}

func TestBadRoutes(t *testing.T) {
	for want, next := range map[string]func(at, to int) (topology.Port, bool){
		"gives no port at node 0":         func(int, int) (topology.Port, bool) { return 0, false },
		"gives no port at node 1":         func(at, _ int) (topology.Port, bool) { return 0, at == 0 },
		"port 2, which is no arc out of":  func(int, int) (topology.Port, bool) { return 2, true },
		"port -1, which is no arc out of": func(int, int) (topology.Port, bool) { return netsim.Self, true },
		"round a loop":                    func(int, int) (topology.Port, bool) { return 1, true }, // it never corrects digit 0
	} {
		careless := part[int](func(ctx context.Context, _ *netsim.Node, c *router.Conn[int]) error {
			_ = c.Send(ctx, 2, 0) // Join must report it all the same
			return nil
		})
		opt := router.NextPort(next)
		for _, err := range errorsOf(t, testenv.Must(topology.NewCube(3, 2, topology.OneWay)), except(0, careless.process(nil, opt), opt)) {
			expect(t, err, topology.ErrDisconnected, "from node 0 to node 2", want)
		}
	}
}

func TestSendToNoNodeFailsOnlyThatCall(t *testing.T) {
	_, err := netsim.Run(t.Context(), topology.Ring(3), part[int](func(ctx context.Context, _ *netsim.Node, c *router.Conn[int]) error {
		expect(t, c.Send(ctx, 3, 0), nil, "node 3", "0 to 2")
		expect(t, c.Send(ctx, -1, 0), nil, "node -1")
		return c.Send(ctx, 0, 0)
	}).process(nil))
	if err != nil {
		t.Error(err)
	}
}

func TestANodeThatGivesUpReleasesTheOthers(t *testing.T) {
	boom := errors.New("boom")
	for name, c := range map[string]struct {
		quit func(ctx context.Context, n *netsim.Node) error
		want error
	}{
		"error": {func(ctx context.Context, n *netsim.Node) error {
			return errors.Join(n.Sleep(ctx, time.Second), boom)
		}, boom},
		"context ends in f": {func(ctx context.Context, n *netsim.Node) error {
			return n.Sleep(ctx, time.Hour)
		}, context.DeadlineExceeded},
		"context ends while it forwards": {func(context.Context, *netsim.Node) error { return nil }, context.DeadlineExceeded},
		"io.EOF":                         {func(context.Context, *netsim.Node) error { return io.EOF }, io.EOF},
	} {
		t.Run(name, func(t *testing.T) {
			onBothEngines(t, func(t *testing.T, engine netsim.Option) {
				// The others wait in Send, in Recv, outside the router, and for the end.
				stay := part[int](func(ctx context.Context, n *netsim.Node, conn *router.Conn[int]) (err error) {
					switch n.Index() {
					case 0:
						return c.quit(ctx, n)
					case 1:
						for err == nil {
							err = conn.Send(ctx, 3, 0)
						}
					case 2:
						err = listen(ctx, n, conn)
					case 3:
						_, err = netsim.Open[int](n, "other").Recv(ctx)
					}
					return err
				})
				errs := errorsOf(t, oneWayRing(5), func(ctx context.Context, n *netsim.Node) error {
					if n.Index() == 0 {
						var cancel func()
						ctx, cancel = n.WithTimeout(ctx, time.Minute)
						defer cancel()
					}
					return stay.process(nil)(ctx, n)
				}, engine)
				expect(t, errs[0], c.want)
				for _, err := range errs[1:] {
					expect(t, err, c.want, "node 0 gave up")
				}
			})
		})
	}
}

func TestGivingUpWithEOFIsNoCleanEnd(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		errs := errorsOf(t, topology.Ring(3), part[int](func(ctx context.Context, n *netsim.Node, c *router.Conn[int]) (err error) {
			if n.Index() == 0 {
				return errors.Join(n.Sleep(ctx, time.Second), &fs.PathError{Op: "read", Path: "input", Err: io.EOF})
			}
			for _, when := range []string{"while it waits", "afterwards"} {
				_, err = c.Recv(ctx)
				if _, ok := errors.AsType[*fs.PathError](err); !ok || errors.Is(err, io.EOF) {
					t.Errorf("%s, Recv gave %v, which should have the cause and not match io.EOF", when, err)
				}
			}
			return err
		}).process(nil), engine)
		expect(t, errs[1], io.EOF, "node 0 gave up: read input: EOF")
	})
}

func TestJoiningWithAContextThatHasEnded(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		// The others are released. Nothing was sent, so they may see a clean end first.
		errs := errorsOf(t, topology.Ring(3), except(1, func(ctx context.Context, n *netsim.Node) error {
			ctx, cancel := context.WithCancel(ctx)
			cancel()
			return part[int](func(context.Context, *netsim.Node, *router.Conn[int]) error { return nil }).process(nil)(ctx, n)
		}), engine)
		expect(t, errs[1], context.Canceled)
	})
}

func TestAnErrorAfterTheEndIsTheNodesOwn(t *testing.T) {
	boom := errors.New("boom")
	errs := errorsOf(t, topology.Ring(6), except(0, part[int](func(ctx context.Context, n *netsim.Node, c *router.Conn[int]) error {
		return errors.Join(listen(ctx, n, c), boom)
	}).process(nil)))
	expect(t, errs[0], boom)
	if errors.Join(errs[1:]...) != nil {
		t.Errorf("the others got %v", errs[1:])
	}
}

func TestAPanicIsReportedAsOne(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		next := router.NextPort(func(at, _ int) (topology.Port, bool) { return []topology.Port{0}[at], true })
		for _, p := range []part[int]{
			func(context.Context, *netsim.Node, *router.Conn[int]) error { panic("in f") },
			func(ctx context.Context, _ *netsim.Node, c *router.Conn[int]) error { return c.Send(ctx, 2, 0) }, // at node 1
		} {
			_, err := netsim.Run(t.Context(), oneWayRing(3), except(0, p.process(nil, next), next), engine)
			if _, ok := errors.AsType[*netsim.PanicError](err); !ok {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestOverfillingEachOtherIsADeadlock(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		_, err := netsim.Run(t.Context(), topology.Complete(2), part[int](func(ctx context.Context, n *netsim.Node, c *router.Conn[int]) (err error) {
			for i := 0; i < 9 && err == nil; i++ {
				err = c.Send(ctx, 1-n.Index(), i)
			}
			return err
		}).process(nil), engine)
		if _, ok := errors.AsType[*netsim.DeadlockError](err); !ok {
			t.Fatalf("got %v", err)
		}
		expect(t, err, nil, `node 0 waits on "router/send" at `, "waiting for node 1 to read, with a full Window of 8")
	})
}

func TestACrashStallsTheOthers(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		_, err := netsim.Run(t.Context(), oneWayRing(3), except(0, part[int](func(ctx context.Context, n *netsim.Node, c *router.Conn[int]) error {
			return errors.Join(n.Sleep(ctx, time.Minute), c.Send(ctx, 2, 0))
		}).process(nil)), engine, netsim.Crash(1, time.Second))
		if _, ok := errors.AsType[*netsim.DeadlockError](err); !ok {
			t.Fatalf("got %v", err)
		}
		expect(t, err, nil, `node 2 waits on "router/recv"`, "no receipt for 1 of its messages")
	})
}

func TestCancellingTheRunAtAnyEvent(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		for events := 0; ; events += 3 {
			ctx, cancel := context.WithCancel(t.Context())
			left := events
			_, err := netsim.Run(ctx, oneWayRing(3), allToAll(3).process(nil, router.Window(1)), engine, netsim.Observe(func(netsim.Event) {
				left--
				if left < 0 {
					cancel()
				}
			}))
			cancel()
			if err == nil {
				return
			}
			expect(t, err, context.Canceled)
		}
	})
}

func TestMaxMessages(t *testing.T) {
	_, err := netsim.Run(t.Context(), oneWayRing(3), allToAll(9).process(nil), netsim.MaxMessages(20))
	expect(t, err, netsim.ErrLimit)
}
