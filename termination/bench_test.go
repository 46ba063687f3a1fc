package termination_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

// Each benchmark runs beside the same messages with no detection; .ci/bench compares them.

// A traffic is some walkers that leave node 0 and take so many hops each.
type traffic struct {
	g             topology.Graph
	walkers, hops int
}

// A walker with no hops left stops. The first work is the one that has -1.
type walker struct{ ID, Left int32 }

// step is the whole computation, over any way of sending.
func (tr traffic) step(w walker, send func(topology.Port, walker) error) error {
	if w.Left < 0 {
		for id := range tr.walkers {
			if err := tr.step(walker{int32(id), int32(tr.hops)}, send); err != nil {
				return err
			}
		}
	}
	if w.Left <= 0 {
		return nil
	}
	return send(tr.port(w), walker{w.ID, w.Left - 1})
}

func (tr traffic) port(w walker) topology.Port {
	if _, ring := tr.g.(topology.Ring); ring {
		return topology.Next
	}
	h := (uint64(w.ID)<<32 | uint64(w.Left)) * 0x9e3779b97f4a7c15
	h = (h ^ h>>32) * 0x9e3779b97f4a7c15
	return topology.Port((h >> 32) * uint64(tr.g.Degree(0)) >> 32)
}

// bare has no detection at all: each node is told how many messages it will get.
// With echo it answers each one, which is the least that acks can cost.
func (tr traffic) bare(b *testing.B, echo bool) {
	const answer = -1 // as an ID
	due, total := make([]int, tr.g.Len()), int64(0)
	for id := range tr.walkers {
		for at, left := 0, tr.hops; left > 0; left-- {
			if echo {
				due[at]++
				total++
			}
			at, _ = tr.g.Peer(at, tr.port(walker{int32(id), int32(left)}))
			due[at]++
			total++
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		stats, err := netsim.Run(b.Context(), tr.g, func(ctx context.Context, n *netsim.Node) (err error) {
			c := netsim.Open[walker](n, "walk")
			if n.Index() == 0 {
				err = tr.step(walker{Left: -1}, c.Send)
			}
			for left := due[n.Index()]; left > 0 && err == nil; left-- {
				var m netsim.Message[walker]
				m, err = c.Recv(ctx)
				if err == nil && echo && m.Body.ID != answer {
					err = c.Send(m.Port, walker{ID: answer})
				}
				if err == nil {
					err = tr.step(m.Body, c.Send)
				}
			}
			return err
		})
		if err != nil || stats.Received != total {
			b.Fatal(stats, err)
		}
	}
}

func (tr traffic) handle(_ context.Context, t *termination.Task[walker], w walker) error {
	return tr.step(w, t.Send)
}

func (tr traffic) detected(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		res, err := termination.Run(b.Context(), tr.g, 0, walker{Left: -1}, tr.handle)
		if err != nil || res.Messages != int64(tr.walkers*tr.hops) || res.Acks != res.Messages {
			b.Fatal(res, err)
		}
	}
}

func BenchmarkMillion(b *testing.B) {
	torus, err := topology.NewCube(10, 3, topology.TwoWay)
	if err != nil {
		b.Fatal(err)
	}
	for _, c := range []struct {
		name string
		traffic
	}{
		{"token", traffic{topology.Ring(1000), 1, 1_000_000}},
		{"convoy", traffic{topology.Ring(1000), 1000, 1000}},
		{"torus", traffic{torus, 1000, 1000}},
		{"complete", traffic{topology.Complete(1000), 1000, 1000}},
	} {
		b.Run("load="+c.name+"/impl=bare", func(b *testing.B) { c.bare(b, false) })
		b.Run("load="+c.name+"/impl=echo", func(b *testing.B) { c.bare(b, true) })
		b.Run("load="+c.name+"/impl=diffuse", c.detected)
	}
}

// growth runs a benchmark at a size, and at ten times that.
func growth(b *testing.B, size int, bench func(b *testing.B, size int)) {
	for _, times := range []int{1, 10} {
		b.Run(fmt.Sprintf("size=%dx", times), func(b *testing.B) { bench(b, times*size) })
	}
}

// BenchmarkScaleHub has the hub of a star send to each other node by its number.
func BenchmarkScaleHub(b *testing.B) {
	growth(b, 8000, func(b *testing.B, nodes int) {
		g := star(nodes)
		for b.Loop() {
			if res, err := termination.Run(b.Context(), g, 0, 0, sendToAll); err != nil || res.Messages != int64(nodes-1) {
				b.Fatal(res, err)
			}
		}
	})
}

// BenchmarkScaleSleepers has Task.Go functions that all sleep at once, in virtual
// time, and wake one by one.
func BenchmarkScaleSleepers(b *testing.B) {
	growth(b, 2000, func(b *testing.B, tasks int) {
		spawn := func(_ context.Context, t *intTask, _ int) (err error) {
			for i := 1; i <= tasks && err == nil; i++ {
				err = t.Go(func(ctx context.Context, t *intTask) error { return t.Node().Sleep(ctx, time.Duration(i)) })
			}
			return err
		}
		for b.Loop() {
			if res, err := termination.Run(b.Context(), two, 0, 0, spawn, netsim.Virtual()); err != nil || res.Stats.Elapsed != time.Duration(tasks) {
				b.Fatal(res, err)
			}
		}
	})
}

// BenchmarkMemory reports the heap in use at the last hop of one walker, so the
// work outstanding is the same however much has been done.
func BenchmarkMemory(b *testing.B) {
	for _, hops := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint("messages=", hops), func(b *testing.B) {
			tr := traffic{topology.Ring(1000), 1, hops}
			var held int64
			for b.Loop() {
				before := testenv.LiveHeap()
				_, err := termination.Run(b.Context(), tr.g, 0, walker{Left: -1}, func(ctx context.Context, t *termination.Task[walker], w walker) error {
					if w.Left == 0 {
						held = testenv.LiveHeap() - before
					}
					return tr.handle(ctx, t, w)
				})
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(held), "live-B")
		})
	}
}
