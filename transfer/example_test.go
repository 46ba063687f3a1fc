package transfer_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/parley/parley/transfer"
)

func Example() {
	ctx := context.Background()
	s, err := transfer.New(transfer.Config[string]{
		Budget: 64 << 20, // unrequested bytes per receiver
		Send: func(_ context.Context, it transfer.Item[string]) error {
			fmt.Println("copying", it.Key, "to", it.To)
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	// The producer says what exists. The index leaves at once; the table is
	// larger than the budget, so it waits to be asked for.
	for _, it := range []transfer.Item[string]{
		{Key: "index", From: "store", To: "worker", Size: 1 << 20, Rank: 1},
		{Key: "table", From: "store", To: "worker", Size: 1 << 30, Rank: 2},
	} {
		if err := s.Ready(it); err != nil {
			log.Fatal(err)
		}
	}

	// The consumer asks for what it needs, and forgets it afterwards.
	if err := s.Request(ctx, "index", "worker"); err != nil {
		log.Fatal(err)
	}
	s.Forget("index", "worker")

	unsent, err := s.Shutdown(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("never sent:", unsent[0].Key)
	// Output:
	// copying index to worker
	// never sent: table
}

// The usual shapes of f. All have f(0) = 0 and stay below the gap.
func ExampleAdaptive() {
	linear := transfer.Adaptive(func(gap time.Duration) time.Duration { return gap / 2 })
	capped := transfer.Adaptive(func(gap time.Duration) time.Duration { return min(gap/2, 10*time.Second) })
	logarithmic := transfer.Adaptive(func(gap time.Duration) time.Duration {
		const knee = float64(10 * time.Second)
		return time.Duration(knee * math.Log1p(float64(gap)/2/knee))
	})

	for _, gap := range []time.Duration{0, 4 * time.Second, 10 * time.Minute} {
		v := transfer.View{MeanGap: gap}
		fmt.Println(gap, linear(v), capped(v), logarithmic(v).Round(100*time.Millisecond))
	}
	// Output:
	// 0s 0s 0s 0s
	// 4s 2s 2s 1.8s
	// 10m0s 5m0s 10s 34.3s
}

func ExampleEstimator() {
	e, err := transfer.NewEstimator(2)
	if err != nil {
		log.Fatal(err)
	}
	e.Observe(transfer.Path{0, 1, 1}, 4*time.Second)
	e.Observe(transfer.Path{0, 0}, 12*time.Second)
	e.Observe(transfer.Path{1, 0, 0}, 10*time.Second)
	mean, deviation, _ := e.Estimate(transfer.Path{0, 1, 0})
	fmt.Printf("%.4f s ± %.4f s\n", mean.Seconds(), deviation.Seconds())
	// Output: 5.4286 s ± 2.0603 s
}
