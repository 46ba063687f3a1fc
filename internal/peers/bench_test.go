package peers_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// elected is the message that ends an election; any other is an id.
const elected = -1

// A workload makes node i of a ring. Both libraries run the same nodes.
type workload func(i, size int) actorNode

func token(i, size int) actorNode { return &tokenActor{first: i == 0, laps: size} }

// changRoberts has ids that descend, its worst case.
func changRoberts(i, size int) actorNode { return &electionActor{id: size - i} }

func onNetsim(size int, w workload) (messages int64, err error) {
	stats, err := netsim.Run(context.Background(), topology.Ring(size), func(ctx context.Context, n *netsim.Node) (err error) {
		c, node := netsim.Open[int](n, "ring"), w(n.Index(), size)
		send := func(body int) { err = c.Send(topology.Next, body) }
		for node.start(send); err == nil; {
			var msg netsim.Message[int]
			if msg, err = c.Recv(ctx); err == nil && node.receive(msg.Body, send) {
				break
			}
		}
		return err
	})
	return stats.Received, err
}

func compare(b *testing.B, w workload, want int64) {
	b.Run("impl=protoactor", func(b *testing.B) {
		system := newSystem()
		defer system.Shutdown()
		b.ReportAllocs()
		for b.Loop() {
			if got := actorRing(system, ringSize, w); got != want {
				b.Fatalf("%d messages, want %d", got, want)
			}
		}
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
	for _, w := range []workload{token, changRoberts} {
		messages, err := onNetsim(10, w)
		fmt.Println(actorRing(system, 10, w), messages, err)
	}
	// Output:
	// 100 100 <nil>
	// 65 65 <nil>
}
