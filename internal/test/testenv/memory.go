package testenv

import (
	"runtime"
	"sync"
	"testing"
)

// LiveHeap collects garbage, and returns the bytes of heap that are still in use.
func LiveHeap() int64 { return int64(collected().HeapAlloc) }

// LiveMemory is [LiveHeap] plus the goroutines' stacks. It includes a fixed
// number of its own, so use the difference between two calls.
func LiveMemory() int64 {
	defer occupyDeadGoroutines()()
	m := collected()
	return int64(m.HeapAlloc + m.StackInuse)
}

func collected() (m runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&m)
	return m
}

// occupyDeadGoroutines keeps the stacks of dead goroutines from looking like growth.
// Each processor caches up to 64 of them where no collection frees them. A processor
// that is retired gives its cache up, and new goroutines use up that of the last one.
func occupyDeadGoroutines() (release func()) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var occupants sync.WaitGroup
	leave := make(chan struct{})
	for range 64 {
		occupants.Go(func() { <-leave })
	}
	return func() {
		close(leave)
		occupants.Wait()
	}
}

// Allocations is [testing.AllocsPerRun]. With the race detector it makes the same calls
// but counts nothing, since that build may inline nothing. CI runs both builds.
func Allocations(runs int, f func()) float64 {
	allocations := testing.AllocsPerRun(runs, f)
	if Race {
		return 0
	}
	return allocations
}
