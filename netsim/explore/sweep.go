package explore

import (
	"context"
	"runtime"
	"sync"
)

// sweep calls run for each number from first up to end, on several goroutines, and
// gives the results to take in the order of their numbers, one at a time. It stops at
// the first result that take refuses, and returns it. So its outcome does not depend
// on the number of workers.
func sweep[T any](ctx context.Context, workers, first, end int, run func(ctx context.Context, worker, i int) *T, take func(*T) bool) *T {
	workers = min(workers, end-first)
	if workers <= 1 {
		for i := first; i < end; i++ {
			if result := run(ctx, 0, i); !take(result) {
				return result
			}
		}
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	q := &resultQueue[T]{next: first, taken: first, end: end, results: make([]*T, workers*lead), take: take, cancel: cancel}
	q.moved.L = &q.mu
	var wg sync.WaitGroup
	for worker := range workers {
		wg.Go(func() { q.work(func(i int) *T { return run(ctx, worker, i) }) })
	}
	wg.Wait()
	if q.exited {
		runtime.Goexit() // as the scenario's t.Fatal would have done with one worker
	}
	return q.refused
}

// lead is how many results of each worker may wait for an earlier one.
const lead = 32

// A resultQueue hands out numbers to workers, and puts their results back in order.
type resultQueue[T any] struct {
	take   func(*T) bool
	cancel context.CancelFunc // ends the runs whose results are no longer wanted

	mu               sync.Mutex
	moved            sync.Cond // taken or end has changed
	taken, next, end int
	results          []*T // a ring, of the numbers from taken up to next
	refused          *T
	exited           bool // a worker called runtime.Goexit
}

func (q *resultQueue[T]) work(run func(i int) *T) {
	returned := false
	defer func() {
		if !returned {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.exited = true
			q.stop()
		}
	}()
	for i, ok := q.claim(); ok; i, ok = q.claim() {
		q.put(i, run(i))
	}
	returned = true
}

func (q *resultQueue[T]) claim() (i int, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.next < q.end && q.next-q.taken == len(q.results) {
		q.moved.Wait()
	}
	if q.next >= q.end {
		return 0, false
	}
	q.next++
	return q.next - 1, true
}

func (q *resultQueue[T]) put(i int, result *T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.results[i%len(q.results)] = result
	for q.taken < q.end && q.results[q.taken%len(q.results)] != nil {
		slot := &q.results[q.taken%len(q.results)]
		result, *slot = *slot, nil
		q.taken++
		if !q.take(result) {
			q.refused = result
			q.stop()
		}
		q.moved.Broadcast()
	}
}

func (q *resultQueue[T]) stop() {
	q.end = q.taken
	q.cancel()
	q.moved.Broadcast()
}
