package testenv

import "runtime"

// LiveHeap collects garbage, and returns the bytes of heap that are still in use.
func LiveHeap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}
