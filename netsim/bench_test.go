package netsim_test

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/internal/test/testenv"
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
		baseline(func() {
			stats, err := netsim.Run(b.Context(), g, p, opts...)
			if err != nil || stats.Received != int64(messages) {
				b.Fatalf("got %+v and the error %v, want %d received", stats, err, messages)
			}
		})(b)
	}
}

func baseline(f func()) func(*testing.B) {
	return func(b *testing.B) {
		b.ReportAllocs()
		before := testenv.CPUTime()
		for b.Loop() {
			f()
		}
		b.ReportMetric(float64(testenv.CPUTime()-before)/float64(b.N), "cpu-ns/op")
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

// BenchmarkGuardedToken has a limit and a crash, of which neither comes.
func BenchmarkGuardedToken(b *testing.B) {
	b.Run("impl=baseline", baseline(func() { bareToken(ringSize, laps) }))
	b.Run("impl=netsim", timed(topology.Ring(ringSize), token(laps), ringSize*laps, netsim.MaxMessages(1e12), netsim.Crash(0, time.Hour)))
}

// BenchmarkJitteredTokens mostly waits, so its figure is cpu-ns/op.
func BenchmarkJitteredTokens(b *testing.B) {
	const laps = 300
	b.Run("impl=baseline", baseline(func() { sleepyTokens(ringSize, laps) }))
	b.Run("impl=netsim", timed(topology.Ring(ringSize), tokens(laps), ringSize*laps, netsim.Jitter(0, maxJitter)))
}

// BenchmarkPacing passes one token round a ring of 50, and reports the time that
// it takes over the sum of its delays.
func BenchmarkPacing(b *testing.B) {
	for _, longest := range []time.Duration{time.Millisecond, 200 * time.Microsecond} {
		b.Run(fmt.Sprint("longest=", longest), func(b *testing.B) {
			var asked, took time.Duration
			delay := netsim.Delay(func(_, _ int, r *rand.Rand) time.Duration {
				d := time.Duration(r.Int64N(int64(longest) + 1))
				asked += d
				return d
			})
			for b.Loop() {
				stats, err := netsim.Run(b.Context(), topology.Ring(50), token(20), delay)
				took += stats.Elapsed
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(took)/float64(asked), "took/asked")
		})
	}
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

func BenchmarkVirtualTokens(b *testing.B) {
	b.Run("impl=baseline", inBubble(func() { sleepyTokens(ringSize, laps) }))
	b.Run("impl=netsim", timed(topology.Ring(ringSize), tokens(laps), ringSize*laps, jittered...))
}

// BenchmarkVirtualTimeouts puts a WithTimeout round each Recv, as heartbeat protocols do.
func BenchmarkVirtualTimeouts(b *testing.B) {
	b.Run("impl=baseline", timed(topology.Ring(ringSize), token(laps), ringSize*laps, jittered...))
	b.Run("impl=netsim", timed(topology.Ring(ringSize), waryToken(laps), ringSize*laps, jittered...))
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
			ready()
			if node == 0 {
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
			ready()
			if n.Index() == 0 {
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

// BenchmarkScaleVirtual has jobs that are quadratic if the virtual engine looks at every
// waiting goroutine, or every fault, at each step.
func BenchmarkScaleVirtual(b *testing.B) {
	nap := func(ctx context.Context, n *netsim.Node) error {
		return n.Sleep(ctx, time.Duration(1+n.Rand().IntN(1e6)))
	}
	cancellable := func(p netsim.Process) netsim.Process {
		return func(ctx context.Context, n *netsim.Node) error {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			return p(ctx, n)
		}
	}
	for _, size := range []int{1, 10} {
		n, one := 2000*size, topology.Ring(1)
		partitions := []netsim.Option{netsim.Virtual(), netsim.Jitter(0, time.Millisecond)}
		for i := range time.Duration(300 * size) {
			partitions = append(partitions, netsim.Partition([]int{int(i % 10)}, 2*i*time.Millisecond, (2*i+1)*time.Millisecond))
		}
		for _, c := range []struct {
			name string
			run  func(*testing.B)
		}{
			{"below-timeout", timed(one, func(ctx context.Context, node *netsim.Node) error {
				ctx, cancel := node.WithTimeout(ctx, time.Hour)
				defer cancel()
				return crowd(n, nap)(ctx, node)
			}, 0, netsim.Virtual())},
			{"own-cancels", timed(one, crowd(n, cancellable(nap)), 0, netsim.Virtual())},
			{"shared", timed(topology.Ring(n), cancellable(func(ctx context.Context, n *netsim.Node) error {
				err := nap(ctx, n)
				n.Shared(func() {})
				return err
			}), 0, netsim.Virtual())},
			{"partitions", timed(topology.Ring(10), token(300*size), 3000*size, partitions...)},
		} {
			b.Run(fmt.Sprintf("job=%s/size=%dx", c.name, size), c.run)
		}
	}
}
