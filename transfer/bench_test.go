package transfer_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/transfer"
)

// BenchmarkWaiting times one item's Ready, Request, send and Forget while many
// others, in random order of rank and need, wait for the same receiver.
func BenchmarkWaiting(b *testing.B) {
	for _, c := range []struct {
		name   string
		policy transfer.Policy
	}{
		{"Eager", transfer.Eager()}, // these wait for budget
		{"OnDemand", transfer.OnDemand()},
		{"Static", transfer.Static(time.Hour)},
		{"Adaptive", transfer.Adaptive(func(gap time.Duration) time.Duration { return time.Hour + gap })},
		{"JustInTime", transfer.JustInTime()},
		{"Backlog", transfer.Backlog()},
	} {
		for _, waiting := range []int{1e3, 1e6} {
			b.Run(fmt.Sprintf("%s/%d", c.name, waiting), func(b *testing.B) { benchmarkWaiting(b, c.policy, waiting) })
		}
	}
}

func benchmarkWaiting(b *testing.B, policy transfer.Policy, waiting int) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	heap, goroutines := testenv.LiveHeap(), runtime.NumGoroutine()
	s, err := transfer.New(transfer.Config[int]{Policy: policy, Budget: 1,
		Send: func(context.Context, transfer.Item[int]) error { return nil }})
	check(err)
	random, soon, key := rand.New(rand.NewPCG(1, 2)), time.Now().Add(time.Hour), 0
	ready := func() {
		key++
		rank := random.Int64N(int64(time.Hour))
		check(s.Ready(transfer.Item[int]{Key: key, From: "a", To: "b", Size: 1, Rank: rank, NeedBy: soon.Add(time.Duration(rank))}))
	}
	for range waiting {
		ready()
	}
	heap, goroutines = testenv.LiveHeap()-heap, runtime.NumGoroutine()-goroutines

	for b.Loop() {
		ready()
		check(s.Request(b.Context(), key, "b"))
		s.Forget(key, "b")
	}
	b.ReportMetric(float64(heap)/float64(waiting), "B/waiting")
	b.ReportMetric(float64(goroutines), "goroutines")
	unsent, err := s.Shutdown(b.Context())
	check(err)
	if len(unsent) < waiting-1 {
		b.Fatalf("only %d items were waiting", len(unsent))
	}
}

// BenchmarkPairs has one item for each of k×k pairs of nodes, 10,000 or 100,000 in
// all, at random ranks. It makes them ready, then requests and forgets them in
// random order.
func BenchmarkPairs(b *testing.B) {
	wire := func(transfer.Item[int]) time.Duration { return time.Millisecond }
	for _, c := range []struct {
		name string
		transfer.Config[int]
	}{
		{"Eager", transfer.Config[int]{}},
		{"Preempt", transfer.Config[int]{Preempt: true}},
		{"OnDemand", transfer.Config[int]{Policy: transfer.OnDemand()}},
		{"Backlog", transfer.Config[int]{Policy: transfer.Backlog(), Wire: wire}},
	} {
		c.Budget, c.Send = 1000, func(context.Context, transfer.Item[int]) error { return nil }
		b.Run(c.name+"/size=1x", func(b *testing.B) { benchmarkPairs(b, c.Config, 100) })
		b.Run(c.name+"/size=10x", func(b *testing.B) { benchmarkPairs(b, c.Config, 316) })
	}
}

func benchmarkPairs(b *testing.B, c transfer.Config[int], k int) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	random, soon, items := rand.New(rand.NewPCG(1, 2)), time.Now().Add(time.Hour), make([]transfer.Item[int], k*k)
	for i := range items {
		rank := random.Int64N(int64(time.Hour))
		items[i] = transfer.Item[int]{Key: i, From: fmt.Sprint(i / k), To: fmt.Sprint(i % k), Size: 100, Rank: rank, NeedBy: soon.Add(time.Duration(rank))}
	}
	order := random.Perm(len(items))
	for b.Loop() {
		s, err := transfer.New(c)
		check(err)
		for _, it := range items {
			check(s.Ready(it))
		}
		for _, i := range order {
			check(s.Request(b.Context(), i, items[i].To))
			s.Forget(i, items[i].To)
		}
		_, err = s.Shutdown(b.Context())
		check(err)
	}
}

func BenchmarkEstimate(b *testing.B) {
	for _, history := range []int{1e3, 1e6} {
		b.Run(fmt.Sprint(history), func(b *testing.B) {
			e, random, p := estimator(b, 4), rand.New(rand.NewPCG(1, 2)), make(transfer.Path, 5)
			for range history {
				for i := range p {
					p[i] = random.IntN(4)
				}
				e.Observe(p, time.Second)
			}
			for b.Loop() {
				e.Estimate(p)
			}
		})
	}
}
