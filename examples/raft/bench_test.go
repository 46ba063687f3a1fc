package main

import (
	"testing"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
)

// BenchmarkMessage reports the time of a whole run, divided by the messages sent in it.
func BenchmarkMessage(b *testing.B) {
	bench := func(faults netsim.Option) func(*testing.B) {
		return func(b *testing.B) {
			var sent int64
			for seed := uint64(0); b.Loop(); seed++ {
				stats, err := simulate(b.Context(), newChecker(), correct, netsim.Virtual(), netsim.Seed(seed), faults)
				if err != nil {
					b.Fatal(err)
				}
				sent += stats.Sent
			}
			b.ReportMetric(float64(b.Elapsed())/float64(sent), "ns/msg")
			b.ReportMetric(float64(sent)/float64(b.N), "msgs/op")
		}
	}
	b.Run("faults=none", bench(netsim.Option{}))
	b.Run("faults=chaos", bench(chaos))
}

// BenchmarkThousandSeeds is the search of TestRaft, on one goroutine.
func BenchmarkThousandSeeds(b *testing.B) {
	for b.Loop() {
		if report := explore.Seeds(b.Context(), scenario(correct), explore.MaxRuns(1000)); report.Err != nil {
			b.Fatal(report)
		}
	}
}
