package router_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
)

func drawGraph(t *rapid.T) topology.Graph {
	nodes := rapid.IntRange(1, 7).Draw(t, "nodes")
	switch rapid.IntRange(0, 7).Draw(t, "kind") {
	case 3:
		return testenv.Must(topology.NewMesh(1+nodes%3, 1+nodes%2))
	case 4:
		return topology.Ring(nodes)
	case 0:
		return topology.Complete(nodes)
	case 1:
		return topology.Shuffle(topology.Ring(nodes), 1)
	case 2:
		return testenv.Must(topology.NewCube(2+nodes%2, 2, topology.OneWay))
	}
	var edges []topology.Edge // a cycle through all nodes, and then chords, loops and parallel links
	for i := range nodes + rapid.IntRange(0, 4).Draw(t, "chords") {
		edges = append(edges, topology.Edge{From: i % nodes, To: (i + 1) % nodes})
		if i >= nodes {
			edges[i].To = rapid.IntRange(0, nodes-1).Draw(t, "to")
		}
	}
	return testenv.Must(topology.FromEdges(nodes, edges, rapid.Bool().Draw(t, "directed")))
}

// checkBounds compares each node's Stats with the promised limits on its memory.
func checkBounds(g topology.Graph, stats []router.Stats, buffer, window int) error {
	for node, s := range stats {
		arcsIn := g.Degree(node) - g.OutDegree(node)
		if arcsIn == 0 {
			arcsIn = g.Degree(node)
		}
		if s.PeakTransit > buffer*arcsIn*testenv.Must(topology.Diameter(g)) || s.PeakInbox > window*g.Len() {
			return fmt.Errorf("node %d passed a bound: %+v", node, s)
		}
	}
	return nil
}

func TestDeliveryOnAnyGraph(t *testing.T) {
	testenv.CostlyProperty(t, func(t *rapid.T) {
		const most = 4
		g, each := drawGraph(t), rapid.IntRange(0, 5).Draw(t, "each")
		limits := rapid.SliceOfN(rapid.IntRange(1, most), 2*g.Len(), 2*g.Len()).Draw(t, "limits") // nodes need not agree
		opts := []netsim.Option{netsim.Seed(rapid.Uint64().Draw(t, "seed"))}
		if rapid.Bool().Draw(t, "virtual") {
			opts = append(opts, netsim.Virtual(), netsim.Jitter(0, time.Second))
		}
		stats := make([]router.Stats, g.Len())
		run, err := netsim.Run(context.Background(), g, func(ctx context.Context, n *netsim.Node) error {
			return allToAll(each).process(stats, router.Buffer(limits[2*n.Index()]), router.Window(limits[2*n.Index()+1]))(ctx, n)
		}, opts...)
		if err = errors.Join(err, checkBounds(g, stats, most, most)); err != nil {
			t.Fatal(err)
		}
		var hops, want int64
		for node, s := range stats {
			if all := int64(each * g.Len()); s.Sent != all || s.Received != all || s.Discarded != 0 {
				t.Fatalf("node %d: %+v", node, s)
			}
			for _, count := range s.ByPort {
				hops += count
			}
			for _, d := range topology.Distances(g, node) {
				want += int64(each * d)
			}
		}
		if bound := 3*hops + 2*int64(g.Len()-1); hops != want || run.Sent > bound {
			t.Fatalf("%d hops in %d messages; want %d, in at most %d", hops, run.Sent, want, bound)
		}
	})
}

func TestNoOrientationDeadlocksWithTheSmallestBuffers(t *testing.T) {
	for _, o := range orientations {
		k := testenv.Size(4, 8)
		if o == topology.TwoWay {
			k = max(k, 5) // on a ring of four, only every other node starts two hops in one direction
		}
		cube := testenv.Must(topology.NewCube(k, 2, o))
		if testenv.Must(topology.WaitCycle(cube, cube.NextPort)) == nil {
			t.Fatalf("the %v is safe even with one pool", cube)
		}
		for _, engine := range [][]netsim.Option{nil, {netsim.Virtual(), netsim.Jitter(0, time.Second), netsim.Seed(1)}} {
			stats := make([]router.Stats, cube.Len())
			_, err := netsim.Run(t.Context(), cube, allToAll(testenv.Size(testenv.Quick(1, 3), 10)).process(stats, router.Buffer(1)), engine...)
			if err = errors.Join(err, checkBounds(cube, stats, 1, 8)); err != nil {
				t.Errorf("%v: %v", cube, err)
			}
			if engine != nil && checkBounds(cube, stats, 0, 8) == nil {
				t.Errorf("%v: no packet ever waited", cube)
			}
		}
	}
}

func TestALongRoute(t *testing.T) {
	const messages = 5
	nodes := testenv.Quick(80, 200) // either is more hops than a link keeps in a slice
	var got []router.Message[int]
	_, err := netsim.Run(t.Context(), oneWayRing(nodes), part[int](func(ctx context.Context, n *netsim.Node, c *router.Conn[int]) error {
		for i := 0; n.Index() == 1 && i < messages; i++ {
			if err := c.Send(ctx, 0, i); err != nil {
				return err
			}
		}
		c.CloseSend()
		return drain(ctx, c, func(m router.Message[int]) error { got = append(got, m); return nil })
	}).process(nil, router.Buffer(1)), netsim.Virtual(), netsim.Jitter(0, time.Second))
	if err != nil || len(got) != messages || got[messages-1] != (router.Message[int]{From: 1, Hops: nodes - 1, Body: messages - 1}) {
		t.Errorf("got %v, %v", got, err)
	}
}

// However many have been read, exactly Window more fit: no batch of receipts is kept from a sender that needs it.
func TestAPairIsAChannel(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		const window = 8
		for _, to := range []int{0, 2} {
			for read := range window + 2 {
				stats := make([]router.Stats, 3)
				var refusal error
				_, err := netsim.Run(t.Context(), oneWayRing(3), part[int](func(ctx context.Context, n *netsim.Node, c *router.Conn[int]) error {
					if n.Index() == 0 {
						n.Go(ctx, "send", func(ctx context.Context, n *netsim.Node) error {
							for refusal == nil {
								refusal = sendWithin(ctx, n, c, to, 0)
							}
							return nil
						})
					}
					for i := 0; n.Index() == to && i < read; i++ {
						if _, err := c.Recv(ctx); err != nil {
							return err
						}
					}
					return n.Sleep(ctx, time.Hour)
				}).process(stats), engine)
				expect(t, refusal, context.DeadlineExceeded, fmt.Sprintf("waiting for node %d to read, with a full Window of 8", to))
				if s := stats[to]; err != nil || stats[0].Sent != int64(read+window) || stats[0].Waited != time.Second ||
					s.Received != int64(read) || s.Discarded != window || s.PeakInbox != window {
					t.Errorf("with %d read at node %d: got %+v, %v", read, to, stats, err)
				}
			}
		}
	})
}

func TestAReceiverThatSleepsHoldsUpOnlyItsSenders(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		const sleeper, each = 5, 12
		cube := testenv.Must(topology.NewCube(4, 2, topology.OneWay))
		done := make([]time.Duration, cube.Len())
		_, err := netsim.Run(t.Context(), cube, part[int](func(ctx context.Context, n *netsim.Node, c *router.Conn[int]) error {
			if n.Index() == sleeper {
				return n.Sleep(ctx, time.Hour)
			}
			to := sleeper // from the odd nodes; the even ones talk among themselves
			if n.Index()%2 == 0 {
				to = (n.Index() + 6) % cube.Len()
			}
			n.Go(ctx, "send", func(ctx context.Context, _ *netsim.Node) error {
				defer c.CloseSend()
				for range each {
					if err := c.Send(ctx, to, 0); err != nil {
						return err
					}
				}
				done[n.Index()] = n.Now()
				return nil
			})
			return drain(ctx, c, func(router.Message[int]) error { return nil })
		}).process(nil), engine, netsim.Jitter(0, time.Millisecond))
		for node, at := range done {
			if held := at >= time.Hour; err != nil || node != sleeper && held != (node%2 == 1) {
				t.Errorf("node %d had sent all at %v; error %v", node, at, err)
			}
		}
	})
}

func TestGoroutinesShareAConn(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		const workers, each, nodes = 6, 20, 3
		stats := make([]router.Stats, nodes)
		_, err := netsim.Run(t.Context(), oneWayRing(nodes), part[int](func(ctx context.Context, n *netsim.Node, c *router.Conn[int]) (err error) {
			var senders, readers []func(context.Context) error
			for w := range workers {
				senders = append(senders, n.Go(ctx, "send", func(ctx context.Context, _ *netsim.Node) (err error) {
					for i := 0; i < each && err == nil; i++ {
						err = c.Send(ctx, (w+i)%nodes, i)
					}
					return err
				}))
				readers = append(readers, n.Go(ctx, "read", func(ctx context.Context, _ *netsim.Node) error {
					return drain(ctx, c, func(router.Message[int]) error { return nil })
				}))
			}
			for _, wait := range slices.Concat(senders, []func(context.Context) error{func(context.Context) error { c.CloseSend(); return nil }}, readers) {
				err = errors.Join(err, wait(ctx))
			}
			return err
		}).process(stats, router.Buffer(1), router.Window(2)), engine)
		for _, s := range stats {
			if err != nil || s.Sent != workers*each || s.Received != workers*each {
				t.Errorf("got %+v, %v", s, err)
			}
		}
	})
}

func TestJoinsInTurnAndSideBySide(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		_, err := netsim.Run(t.Context(), topology.Ring(4), func(ctx context.Context, n *netsim.Node) error {
			wait := n.Go(ctx, "beside", allToAll(3).process(nil))
			return errors.Join(allToAll(1).process(nil)(ctx, n), allToAll(2).process(nil)(ctx, n), wait(ctx))
		}, engine, netsim.Jitter(0, time.Millisecond))
		if err != nil {
			t.Error(err)
		}
	})
}

func TestClosing(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		stats := make([]router.Stats, 2)
		var kept *router.Conn[int]
		_, err := netsim.Run(t.Context(), topology.Complete(2), part[int](func(ctx context.Context, n *netsim.Node, c *router.Conn[int]) error {
			if n.Index() == 1 {
				kept = c
				return n.Sleep(ctx, time.Hour)
			}
			blocked := n.Go(ctx, "send", func(ctx context.Context, _ *netsim.Node) error {
				expect(t, errors.Join(c.Send(ctx, 1, 0), c.Send(ctx, 1, 1)), netsim.ErrClosed, "CloseSend")
				return nil
			})
			err := n.Sleep(ctx, time.Second)
			c.CloseSend()
			c.CloseSend()
			expect(t, c.Send(ctx, 0, 0), netsim.ErrClosed)
			for range 2 {
				if _, err := c.Recv(ctx); !errors.Is(err, io.EOF) || n.Now() != time.Hour {
					t.Errorf("Recv gave %v at %v", err, n.Now())
				}
			}
			return errors.Join(err, blocked(ctx))
		}).process(stats, router.Window(1)), engine)
		want := []router.Stats{{Sent: 1, ByPort: []int64{1}, Waited: time.Second}, {Discarded: 1, ByPort: []int64{0}, PeakInbox: 1}}
		if diff := cmp.Diff(want, stats); err != nil || diff != "" {
			t.Errorf("error %v; stats (-want +got):\n%s", err, diff)
		}
		_, err = kept.Recv(t.Context())
		expect(t, err, netsim.ErrClosed, "Join returned")
	})
}

func TestATimedOutCallLosesNothing(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		const messages = 100
		var got []int
		var timeouts [2]int
		// Both ends give up after about as long as a message takes, and try again.
		retry := func(ctx context.Context, n *netsim.Node, call func(context.Context) error) error {
			for ; ; timeouts[n.Index()]++ {
				ctx, cancel := n.WithTimeout(ctx, time.Millisecond)
				err := call(ctx)
				cancel()
				if !errors.Is(err, context.DeadlineExceeded) {
					return err
				}
			}
		}
		_, err := netsim.Run(t.Context(), topology.Complete(2), part[int](func(ctx context.Context, n *netsim.Node, c *router.Conn[int]) (err error) {
			for i := 0; i < messages && err == nil; i++ {
				err = retry(ctx, n, func(ctx context.Context) error {
					if n.Index() == 0 {
						return c.Send(ctx, 1, i)
					}
					m, err := c.Recv(ctx)
					if err == nil {
						got = append(got, m.Body-i)
					}
					return err
				})
			}
			return err
		}).process(nil, router.Buffer(1)), engine, netsim.Jitter(time.Millisecond, time.Millisecond))
		if err != nil || !slices.Equal(got, make([]int, messages)) || timeouts[0] == 0 || timeouts[1] == 0 {
			t.Errorf("error %v, after %v time-outs; the messages were out by %v", err, timeouts, got)
		}
	})
}

// Receipts retrace the packets' way, so a routing function need not lead back.
func TestNextPortMayServeOneDirection(t *testing.T) {
	path := testenv.Must(topology.FromEdges(3, []topology.Edge{{From: 0, To: 1}, {From: 1, To: 2}}, true))
	stats := make([]router.Stats, 3)
	_, err := netsim.Run(t.Context(), path, part[int](func(ctx context.Context, n *netsim.Node, c *router.Conn[int]) (err error) {
		for i := 0; i < 20 && n.Index() == 0 && err == nil; i++ {
			err = c.Send(ctx, 2, i)
		}
		return err
	}).process(stats, router.NextPort(func(at, to int) (topology.Port, bool) { return 0, at < to })))
	if err != nil || stats[2].Discarded != 20 {
		t.Errorf("got %+v, %v", stats, err)
	}
}

func TestOneSeedGivesOneTrace(t *testing.T) {
	transcript := func() string {
		var b strings.Builder
		testenv.Must(netsim.Run(t.Context(), testenv.Must(topology.NewCube(3, 2, topology.TwoWay)), allToAll(5).process(nil),
			netsim.Virtual(), netsim.Seed(1), netsim.Jitter(0, time.Second), netsim.Observe(func(e netsim.Event) { fmt.Fprintln(&b, e) })))
		return b.String()
	}
	first := transcript()
	if diff := cmp.Diff(first, transcript()); diff != "" {
		t.Error(diff)
	}
	for _, words := range []string{"packet 0 to 4, hop 2: 3", "receipt 4 to 0: ", "credit 2 for hop 1", "quiet", "end"} {
		if !strings.Contains(first, words) {
			t.Errorf("no %q in the trace", words)
		}
	}
}
