package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/exchange"
)

var needsEveryMessage = map[string]bool{"router": true, "exchange": true}

// routable returns a graph in which every node has a route to every other.
func routable(r *rand.Rand) topology.Graph {
	if r.IntN(2) == 0 {
		return randomCube(r)
	}
	for {
		g := []func(*rand.Rand) topology.Graph{complete, ring, connected}[r.IntN(3)](r)
		if _, err := topology.Diameter(g); err == nil {
			return g
		}
	}
}

// A tally counts what is still to be done, and keeps the first wrong answer. A
// process's own error would not do: that of a crashed or cancelled node is ignored.
type tally struct {
	left  atomic.Int64
	wrong atomic.Pointer[error]
}

func (t *tally) expect(ok bool, format string, args ...any) {
	if !ok {
		t.wrong.CompareAndSwap(nil, new(fmt.Errorf(format, args...)))
	}
}

func (t *tally) check(complete bool) error {
	if wrong := t.wrong.Load(); wrong != nil {
		return *wrong
	}
	if left := t.left.Load(); complete && left != 0 {
		return fmt.Errorf("%d pieces of work are left", left)
	}
	return nil
}

// routed has every node send numbered messages to a few others, while it reads.
// They must come in order, and no node may see the end before it has had all.
func routed(r *rand.Rand) job {
	g, each, buffer, window := routable(r), 1+r.IntN(8), 1+r.IntN(2), 1+r.IntN(4)
	plan, due := make([][]int, g.Len()), make([]int, g.Len())
	for from := range plan {
		for i, first := 0, r.IntN(g.Len()); i < each; i++ {
			to := (first + r.IntN(2)) % g.Len()
			plan[from] = append(plan[from], to)
			due[to]++
		}
	}
	var t tally
	t.left.Store(int64(each * g.Len()))
	return job{"router", g, func(ctx context.Context, n *netsim.Node) error {
		stats, err := router.Join(ctx, n, func(ctx context.Context, c *router.Conn[int]) error {
			n.Go(ctx, "send", func(ctx context.Context, _ *netsim.Node) error {
				sent := map[int]int{}
				for _, to := range plan[n.Index()] {
					if err := c.Send(ctx, to, sent[to]); err != nil {
						return err
					}
					sent[to]++
				}
				c.CloseSend()
				return nil
			})
			for got, all := map[int]int{}, 0; ; all++ {
				m, err := c.Recv(ctx)
				if errors.Is(err, io.EOF) {
					t.expect(all == due[n.Index()], "node %d saw the end after %d of %d messages", n.Index(), all, due[n.Index()])
					return nil
				} else if err != nil {
					return err
				}
				t.expect(m.Body == got[m.From], "node %d got %+v after %d from that node", n.Index(), m, got[m.From])
				got[m.From]++
				t.left.Add(-1)
			}
		}, router.Buffer(buffer), router.Window(window))
		t.expect(stats.PeakInbox <= window*g.Len(), "node %d held too much: %+v", n.Index(), stats)
		return err
	}, t.check}
}

// exchanged has every node offer some items to each neighbour, and request or forget
// those offered to it. Values must be right, and the budget kept.
func exchanged(r *rand.Rand) job {
	const unit = 10 * time.Microsecond
	type key struct{ From, Number int }
	g, each, budget := connected(r), 1+r.IntN(3), 1+r.Int64N(6)
	policies := []transfer.Policy{transfer.Eager(), transfer.OnDemand(), transfer.Static(unit), transfer.Adaptive(nil), transfer.Backlog()}
	opts := []exchange.Option{exchange.Policy(policies[r.IntN(len(policies))]), exchange.Budget(budget), exchange.Streams(1 + r.IntN(2))}
	var t tally
	t.left.Store(int64(g.Len()))
	return job{"exchange", g, func(ctx context.Context, n *netsim.Node) error {
		stats, err := exchange.Join(ctx, n, func(ctx context.Context, c *exchange.Conn[key, string]) error {
			var wanted []key
			for p := range topology.Port(g.Degree(n.Index())) {
				peer, _ := g.Peer(n.Index(), p)
				for i := 0; i < each && peer != n.Index(); i++ { // parallel links repeat the keys
					k := key{n.Index(), i}
					if err := c.Offer(peer, k, fmt.Sprint(k, peer), n.Rand().Int64N(4)); err != nil {
						return err
					}
					wanted = append(wanted, key{peer, i})
					c.Expect(key{peer, i}, time.Duration(n.Rand().IntN(8))*unit)
				}
			}
			for _, k := range wanted {
				if n.Rand().IntN(4) == 0 {
					c.Forget(k)
					continue
				}
				v, err := c.Request(ctx, k)
				if err != nil {
					return err
				}
				t.expect(v == fmt.Sprint(k, n.Index()), "node %d got %q for %v", n.Index(), v, k)
			}
			t.left.Add(-1)
			return nil
		}, opts...)
		t.expect(stats.PeakHeld <= budget, "node %d passed its budget of %d: %+v", n.Index(), budget, stats)
		return err
	}, t.check}
}
