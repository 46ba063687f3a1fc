package testenv

import "runtime"

// LiveHeap collects garbage, and returns the bytes of heap that are still in use.
func LiveHeap() int64 { return int64(collected().HeapAlloc) }

// LiveMemory is [LiveHeap] plus the goroutines' stacks.
func LiveMemory() int64 {
	m := collected()
	return int64(m.HeapAlloc + m.StackInuse)
}

func collected() (m runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&m)
	return m
}
