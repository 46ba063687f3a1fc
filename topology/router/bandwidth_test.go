package router_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
)

// On these links a body of 1,000 bytes takes a slot to send, and a tenth of one to arrive.
const slot, lag = time.Millisecond, slot / 10

func slowLinks(engine netsim.Option) []netsim.Option {
	return []netsim.Option{engine, netsim.Bandwidth(1e6), netsim.Jitter(lag, lag)}
}

// An order gives the destination of a node's i-th message. Any Len−1 in a row go to all the others.
type order func(n *netsim.Node, i int) int

// atRandom gives each node an order of its own.
func atRandom(n *netsim.Node, i int) int {
	others := n.Graph().Len() - 1
	return inTurn(n, rand.New(rand.NewPCG(1, uint64(n.Index()))).Perm(others)[i%others])
}

// inTurn starts with the next node, so that at any moment the nodes send to different ones.
func inTurn(n *netsim.Node, i int) int {
	nodes := n.Graph().Len()
	return (n.Index() + 1 + i%(nodes-1)) % nodes
}

// fromZero starts with node 0, so that at any moment the nodes send to the same one.
func fromZero(n *netsim.Node, i int) int {
	i %= n.Graph().Len() - 1
	if i >= n.Index() {
		return i + 1
	}
	return i
}

// burst has each node of a cube send so many packets to each other, as fast as it may.
// It returns when the last was read, and for how long the busiest arc was sending.
func burst(ctx context.Context, cube topology.Cube, rounds int, to order, opts ...router.Option) (took, bound time.Duration, err error) {
	stats := make([]router.Stats, cube.Len())
	_, err = netsim.Run(ctx, cube, traffic(rounds*(cube.Len()-1), to, make([]byte, 1000), func(n *netsim.Node) {
		n.Shared(func() { took = n.Now() })
	}).process(stats, opts...), slowLinks(netsim.Virtual())...)
	for _, s := range stats {
		bound = max(bound, time.Duration(slices.Max(s.ByPort))*slot)
	}
	return took, bound, err
}

func TestAllToAllKeepsTheBusiestArcBusy(t *testing.T) {
	if testenv.Race {
		t.Skip("virtual time runs one goroutine at a time, so this runs only without the race detector")
	}
	t.Parallel()
	for _, o := range orientations {
		took, bound, err := burst(t.Context(), testenv.Must(topology.NewCube(8, 2, o)), 1, scattered)
		if err != nil || took < bound || took > bound*5/4 {
			t.Errorf("%v: took %v, and the busiest arc needs %v; error %v", o, took, bound, err)
		}
	}
}

// BenchmarkAllToAll reports virtual time, which is the same on every machine.
func BenchmarkAllToAll(b *testing.B) {
	orders := []struct {
		name string
		order
	}{{"scattered", scattered}, {"atRandom", atRandom}, {"inTurn", inTurn}, {"fromZero", fromZero}}
	for _, load := range []struct {
		name   string
		rounds int
		opt    router.Option
	}{{"rounds=1", 1, router.Option{}}, {"rounds=4", 4, router.Option{}}, {"rounds=1,buffer=8", 1, router.Buffer(8)}, {"rounds=1,buffer=64", 1, router.Buffer(64)}} {
		for _, c := range orders {
			for _, o := range orientations {
				b.Run(fmt.Sprintf("%s/order=%s/cube=%v", load.name, c.name, o), func(b *testing.B) {
					for b.Loop() {
						took, bound, err := burst(b.Context(), testenv.Must(topology.NewCube(8, 2, o)), load.rounds, c.order, load.opt)
						if err != nil {
							b.Fatal(err)
						}
						b.ReportMetric(float64(took)/float64(bound), "times-bound")
					}
				})
			}
		}
	}
}

// arrival sends copies of a body over three hops, and returns when the last was read.
func arrival[M any](t *testing.T, engine netsim.Option, copies int, body M, opts ...router.Option) (at time.Duration) {
	t.Helper()
	_, err := netsim.Run(t.Context(), oneWayRing(4), part[M](func(ctx context.Context, n *netsim.Node, c *router.Conn[M]) error {
		for i := 0; n.Index() == 0 && i < copies; i++ {
			if err := c.Send(ctx, 3, body); err != nil {
				return err
			}
		}
		c.CloseSend()
		return drain(ctx, c, func(router.Message[M]) error { at = n.Now(); return nil })
	}).process(nil, opts...), slowLinks(engine)...)
	if err != nil {
		t.Error(err)
	}
	return at
}

type (
	sized int64
	text  string
)

func (s sized) WireSize() int64 { return int64(s) }

func TestAPacketTakesAsLongAsItsBody(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		const one, many = 3 * (slot + lag), 50
		kilobyte := make([]byte, 1000)
		for name, c := range map[string]struct{ got, want time.Duration }{
			"bytes":          {arrival(t, engine, 1, kilobyte), one},
			"a named string": {arrival(t, engine, 1, text(kilobyte)), one},
			"a Sizer":        {arrival(t, engine, 1, sized(1000)), one},
			"anything else":  {arrival(t, engine, 1, 1000), 3 * lag},

			"the defaults lose one round trip":   {arrival(t, engine, many, kilobyte), one + (many-1)*slot + 2*lag},
			"four buffers keep the links full":   {arrival(t, engine, many, kilobyte, router.Buffer(4)), one + (many-1)*slot},
			"one buffer waits for each credit":   {arrival(t, engine, many, kilobyte, router.Buffer(1)), one + (many-1)*(slot+2*lag)},
			"a window of one waits for receipts": {arrival(t, engine, many, kilobyte, router.Window(1)), one + (many-1)*(one+3*lag)},
		} {
			if c.got != c.want {
				t.Errorf("%s: read at %v, want %v", name, c.got, c.want)
			}
		}
	})
}
