package deferral

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// shuffle sends one item between each of k×k pairs, at random ranks. The sends end
// one at a time, in random order, so nearly all nodes are always busy.
func shuffle(c *Core[int], k int) (sent int) {
	random, names := rand.New(rand.NewPCG(1, 2)), make([]string, k)
	for i := range names {
		names[i] = fmt.Sprint(i)
	}
	var flights []*Flight[int]
	for i := range k * k {
		c.Ready(0, Item[int]{Key: i, From: names[i/k], To: names[i%k], Rank: random.Int64()}, Forecast{})
		flights = c.Advance(0, flights)
	}
	for ; len(flights) > 0; sent++ {
		i, last := random.IntN(len(flights)), len(flights)-1
		c.Delivered(0, flights[i])
		flights[i] = flights[last]
		flights = c.Advance(0, flights[:last])
	}
	return sent
}

func eager(View) time.Duration { return 0 }

// BenchmarkShuffle sends 10,000 items, and 100,000.
func BenchmarkShuffle(b *testing.B) {
	for i, k := range []int{100, 316} {
		b.Run([]string{"size=1x", "size=10x"}[i], func(b *testing.B) {
			for b.Loop() {
				if sent := shuffle(New[int](eager, 0, 1, time.Millisecond), k); sent != k*k {
					b.Fatalf("sent %d items", sent)
				}
			}
		})
	}
}
