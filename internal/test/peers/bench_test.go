package peers_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

func onNetsim(size int, w workload) (messages int64, err error) {
	stats, err := netsim.Run(context.Background(), topology.Ring(size), func(ctx context.Context, n *netsim.Node) error {
		c, node := netsim.Open[int](n, "ring"), w(n.Index(), size)
		out, send := node.start()
		for finished := false; ; {
			if send {
				if err := c.Send(topology.Next, out); err != nil {
					return err
				}
			}
			if finished {
				return nil
			}
			msg, err := c.Recv(ctx)
			if err != nil {
				return err
			}
			out, send, finished = node.receive(msg.Body)
		}
	})
	return stats.Received, err
}

func compare(b *testing.B, w workload, want int64) {
	onActors := func(b *testing.B, opts ...actor.PropsOption) {
		system := newSystem()
		defer system.Shutdown()
		b.ReportAllocs()
		for b.Loop() {
			if got := actorRing(system, ringSize, w, opts...); got != want {
				b.Fatalf("%d messages, want %d", got, want)
			}
		}
	}
	b.Run("impl=protoactor-default", func(b *testing.B) { onActors(b) })
	b.Run("impl=protoactor", func(b *testing.B) {
		pool, stop := startPool()
		defer stop()
		onActors(b, actor.WithDispatcher(pool))
	})
	b.Run("impl=netsim", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if got, err := onNetsim(ringSize, w); got != want || err != nil {
				b.Fatalf("%d messages and the error %v, want %d", got, err, want)
			}
		}
	})
}

const ringSize = 1000

func BenchmarkToken(b *testing.B) { compare(b, token, ringSize*ringSize) }

func BenchmarkChangRoberts(b *testing.B) {
	compare(b, changRoberts, ringSize*(ringSize+1)/2+ringSize)
}

// Both libraries do the same work.
func Example() {
	system := newSystem()
	defer system.Shutdown()
	pool, stop := startPool()
	defer stop()
	for _, w := range []workload{token, changRoberts} {
		messages, err := onNetsim(10, w)
		fmt.Println(actorRing(system, 10, w), actorRing(system, 10, w, actor.WithDispatcher(pool)), messages, err)
	}
	// Output:
	// 100 100 100 <nil>
	// 65 65 65 <nil>
}
