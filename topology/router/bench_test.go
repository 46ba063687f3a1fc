package router_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
)

// scattered spreads a node's messages evenly over the other nodes.
func scattered(n *netsim.Node, i int) int {
	nodes := n.Graph().Len()
	return (n.Index() + 1 + i*11%(nodes-1)) % nodes
}

// traffic has each node send so many messages, while it reads those of the others.
func traffic[M any](messages int, to order, body M, got func(*netsim.Node)) part[M] {
	return func(ctx context.Context, n *netsim.Node, c *router.Conn[M]) error {
		n.Go(ctx, "send", func(ctx context.Context, _ *netsim.Node) (err error) {
			defer c.CloseSend()
			for i := 0; i < messages && err == nil; i++ {
				err = c.Send(ctx, to(n, i), body)
			}
			return err
		})
		return drain(ctx, c, func(router.Message[M]) error { got(n); return nil })
	}
}

// unrouted carries the same traffic in plain messages, one for each hop. A node
// sends its first messages at once, and one more for each that reaches it. It knows
// how many packets it will get.
func unrouted(cube topology.Cube, first, messages int, incoming []int) netsim.Process {
	type packet struct{ To, Body int }
	return func(ctx context.Context, n *netsim.Node) (err error) {
		c := netsim.Open[packet](n, "packets")
		sent := 0
		forward := func(p packet) error {
			if p.To == n.Index() {
				sent++
				if sent > messages {
					return nil
				}
				p.To = scattered(n, sent-1)
			}
			port, _ := cube.NextPort(n.Index(), p.To)
			return c.Send(port, p)
		}
		for sent < first && err == nil {
			err = forward(packet{To: n.Index()})
		}
		for i := 0; i < incoming[n.Index()] && err == nil; i++ {
			var m netsim.Message[packet]
			m, err = c.Recv(ctx)
			if err == nil {
				err = forward(m.Body)
			}
		}
		return err
	}
}

// arrivals counts the packets that reach each node, and their sum, when each node
// sends so many rounds of messages to all others.
func arrivals(cube topology.Cube, rounds int) (byNode []int, hops int) {
	byNode = make([]int, cube.Len())
	for pair := range cube.Len() * cube.Len() {
		for _, node := range cube.Route(pair/cube.Len(), pair%cube.Len())[1:] {
			byNode[node] += rounds
			hops += rounds
		}
	}
	return byNode, hops
}

// BenchmarkHop has two baselines. The first sends everything at once, so that its
// queues are long and its goroutines seldom wait. The paced one keeps eight packets
// in flight for each node, and must wake goroutines as bounded buffers do.
func BenchmarkHop(b *testing.B) {
	const rounds = 16
	for _, o := range orientations {
		cube := testenv.Must(topology.NewCube(8, 2, o))
		incoming, hops := arrivals(cube, rounds)
		run := func(p netsim.Process) func(*testing.B) {
			return func(b *testing.B) {
				b.ReportAllocs()
				var sent int64
				cpu := testenv.CPUTime()
				for b.Loop() {
					sent += testenv.Must(netsim.Run(b.Context(), cube, p)).Sent
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*hops), "ns/hop")
				b.ReportMetric(float64(testenv.CPUTime()-cpu)/float64(b.N*hops), "cpu-ns/hop")
				b.ReportMetric(float64(sent)/float64(b.N*hops), "messages/hop")
			}
		}
		messages := rounds * (cube.Len() - 1)
		b.Run(fmt.Sprintf("cube=%v/impl=baseline", o), run(unrouted(cube, messages, messages, incoming)))
		b.Run(fmt.Sprintf("cube=%v/impl=paced", o), run(unrouted(cube, 8, messages, incoming)))
		b.Run(fmt.Sprintf("cube=%v/impl=netsim", o), run(traffic(messages, scattered, 0, func(*netsim.Node) {}).process(nil)))
	}
}

// BenchmarkMemory reports the most that any node held, and the heap half-way through.
func BenchmarkMemory(b *testing.B) {
	cube := testenv.Must(topology.NewCube(8, 2, topology.OneWay))
	for _, size := range []int{1, 10} {
		b.Run(fmt.Sprintf("size=%dx", size), func(b *testing.B) {
			messages, stats := size*16*(cube.Len()-1), make([]router.Stats, cube.Len())
			var heap int64
			var transit, inbox int
			for b.Loop() {
				var read atomic.Int64
				before := testenv.LiveHeap()
				testenv.Must(netsim.Run(b.Context(), cube, traffic(messages, scattered, 0, func(*netsim.Node) {
					if read.Add(1) == int64(messages*cube.Len()/2) {
						heap = max(heap, testenv.LiveHeap()-before)
					}
				}).process(stats)))
				if err := checkBounds(cube, stats, 2, 8); err != nil {
					b.Fatal(err)
				}
				for _, s := range stats {
					transit, inbox = max(transit, s.PeakTransit), max(inbox, s.PeakInbox)
				}
			}
			b.ReportMetric(float64(heap), "heap-B")
			b.ReportMetric(float64(transit), "in-transit")
			b.ReportMetric(float64(inbox), "in-inbox")
		})
	}
}
