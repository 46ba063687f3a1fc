package netsim_test

import (
	"context"
	"fmt"
	"iter"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/internal/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// Each benchmark runs beside its baseline; .ci/bench compares them.

const (
	ringSize = 1000
	laps     = 1000
	votes    = ringSize*(ringSize+1)/2 + ringSize // the messages of changRoberts
)

// timed returns a benchmark of a run that must deliver so many messages.
func timed(g topology.Graph, p netsim.Process, messages int, opts ...netsim.Option) func(*testing.B) {
	return func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			stats, err := netsim.Run(b.Context(), g, p, opts...)
			if err != nil || stats.Received != int64(messages) {
				b.Fatalf("got %+v and the error %v, want %d received", stats, err, messages)
			}
		}
	}
}

func baseline(f func()) func(*testing.B) {
	return func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			f()
		}
	}
}

// inBubble is a baseline on the clock of testing/synctest, which offers nothing
// for a testing.B, and needs no more of a testing.T than its zero value.
func inBubble(f func()) func(*testing.B) {
	return baseline(func() { synctest.Test(new(testing.T), func(*testing.T) { f() }) })
}

func BenchmarkToken(b *testing.B) {
	b.Run("impl=baseline", baseline(func() { bareToken(ringSize, laps) }))
	b.Run("impl=netsim", timed(topology.Ring(ringSize), token(laps), ringSize*laps))
}

func BenchmarkChangRoberts(b *testing.B) {
	b.Run("impl=baseline", baseline(func() { bareChangRoberts(ringSize) }))
	b.Run("impl=netsim", timed(topology.Ring(ringSize), changRoberts, votes))
}

func BenchmarkAllToAll(b *testing.B) {
	const size = 512
	b.Run("impl=baseline", baseline(func() { bareAllToAll(size) }))
	b.Run("impl=netsim", timed(topology.Complete(size), allToAll(1), size*(size-1)))
}

var jittered = []netsim.Option{netsim.Virtual(), netsim.Jitter(0, maxJitter), netsim.Seed(1)}

func BenchmarkVirtualToken(b *testing.B) {
	b.Run("impl=baseline", inBubble(func() { sleepyToken(ringSize, laps) }))
	b.Run("impl=netsim", timed(topology.Ring(ringSize), token(laps), ringSize*laps, jittered...))
}

func BenchmarkVirtualChangRoberts(b *testing.B) {
	b.Run("impl=baseline", inBubble(func() { sleepyChangRoberts(ringSize) }))
	b.Run("impl=netsim", timed(topology.Ring(ringSize), changRoberts, votes, jittered...))
}

// BenchmarkBareTurn is the least that a turn of the virtual engine can cost: to
// resume one coroutine of many, and have it yield.
func BenchmarkBareTurn(b *testing.B) {
	var resume [ringSize]func() (struct{}, bool)
	for i := range resume {
		next, stop := iter.Pull(func(yield func(struct{}) bool) {
			for more := true; more; {
				more = yield(struct{}{})
			}
		})
		b.Cleanup(stop)
		resume[i] = next
	}
	for i := 0; b.Loop(); i++ {
		resume[i%ringSize]()
	}
}

// BenchmarkMillionNodes starts a ring in which each node sends one message, reads
// one, and waits for the next. It reports the time until all wait, and the memory
// that they then hold. Run each half in a process of its own: the runtime keeps
// dead goroutines, so the second would get a million of them for nothing.
func BenchmarkMillionNodes(b *testing.B) {
	const size = 1_000_000
	// measure times ring, whose nodes call ready, until node 0 calls pause.
	measure := func(ring func(ready, pause func())) func(*testing.B) {
		return func(b *testing.B) {
			var startUp time.Duration
			var bytes int64
			for b.Loop() {
				var started sync.WaitGroup
				started.Add(size)
				before, began := testenv.LiveMemory(), time.Now()
				ring(started.Done, func() {
					started.Wait()
					startUp += time.Since(began)
					bytes = max(bytes, testenv.LiveMemory()-before)
				})
			}
			b.ReportMetric(float64(startUp)/float64(b.N), "ns/op")
			b.ReportMetric(float64(bytes)/size, "B/node")
		}
	}
	b.Run("impl=baseline", measure(func(ready, pause func()) {
		bareRing(size, 2, func(node int, in <-chan int, out chan<- int) {
			out <- 1
			<-in
			if ready(); node == 0 {
				pause()
			} else {
				<-in
			}
			out <- 2
		})
	}))
	b.Run("impl=netsim", measure(func(ready, pause func()) {
		_, err := netsim.Run(b.Context(), topology.Ring(size), func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Open[int](n, "ring")
			if err := c.Send(topology.Next, 1); err != nil {
				return err
			}
			_, err := c.Recv(ctx)
			if ready(); n.Index() == 0 {
				pause()
			} else if err == nil {
				_, err = c.Recv(ctx)
			}
			if err != nil {
				return err
			}
			return c.Send(topology.Next, 2)
		})
		if err != nil {
			b.Error(err)
		}
	}))
}

var engines = []struct {
	name   string
	option netsim.Option
}{{"live", netsim.Option{}}, {"virtual", netsim.Virtual()}}

// BenchmarkSendRecv is one message, in steady state, between two nodes.
func BenchmarkSendRecv(b *testing.B) {
	for _, e := range engines {
		b.Run("engine="+e.name, func(b *testing.B) {
			b.ReportAllocs()
			if _, err := netsim.Run(b.Context(), topology.Ring(2), token((b.N+1)/2), e.option); err != nil {
				b.Fatal(err)
			}
		})
	}
}

// BenchmarkScale runs linear jobs at two sizes, for benchstat -col /size.
func BenchmarkScale(b *testing.B) {
	type job struct {
		g        topology.Graph
		p        netsim.Process
		messages int
	}
	for _, c := range []struct {
		name string
		job  func(n int) job
	}{
		{"nodes", func(n int) job { return job{topology.Ring(n), token(2), 2 * n} }},
		{"messages", func(n int) job { return job{topology.Ring(10), token(n), 10 * n} }},
		{"backlog", func(n int) job { return job{topology.Ring(2), backlog(10 * n), 20 * n} }},
		{"conversations", func(n int) job { return job{topology.Ring(2), repeat(n, exchange), 2 * n} }},
		{"children", func(n int) job { return job{topology.Ring(2), brood(n), 2 * n} }},
		{"rounds", func(n int) job { return job{topology.Ring(n), relay, n} }},
	} {
		for _, e := range engines {
			for _, size := range []int{1, 10} {
				j := c.job(10_000 * size)
				b.Run(fmt.Sprintf("job=%s/engine=%s/size=%dx", c.name, e.name, size), timed(j.g, j.p, j.messages, e.option))
			}
		}
	}
}
