package testenv

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

// MeasureSearch is the loop of a benchmark of a search, which returns how many states it
// visited. It reports those, the CPU time, and the peak of the heap with its garbage.
func MeasureSearch(b *testing.B, search func() (states int)) {
	var states int
	var peak uint64
	var cpu time.Duration
	for b.Loop() {
		runtime.GC()
		began := CPUTime()
		peak = max(peak, peakHeap(func() { states = search() }))
		cpu += CPUTime() - began
	}
	b.ReportMetric(float64(states), "states")
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")
	b.ReportMetric(float64(peak)/(1<<20), "peak-MiB")
	b.ReportMetric(float64(peak)/float64(states), "B/state")
}

// peakHeap calls f, and returns the most bytes of objects that it saw meanwhile.
func peakHeap(f func()) uint64 {
	done, result := make(chan struct{}), make(chan uint64)
	go func() {
		sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		var peak uint64
		for over := false; !over; {
			select {
			case <-done:
				over = true
			case <-time.After(10 * time.Millisecond):
			}
			metrics.Read(sample)
			peak = max(peak, sample[0].Value.Uint64())
		}
		result <- peak
	}()
	f()
	close(done)
	return <-result
}
