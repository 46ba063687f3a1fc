package virtual

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync"
)

// bells tell, at once and in constant time, whether any of many external contexts has
// ended. Each has a context.AfterFunc, whose goroutine reports too late to rely on.
// But the cancelling call itself starts that goroutine, and the runtime counts those.
// If the count has not risen, nothing has ended. If it has, and the reports do not
// account for it, every context is polled. So other goroutines cost time, never a wakeup.
type bells struct {
	all     map[*bell]struct{}
	sample  [1]metrics.Sample
	started uint64 // the count at the last look, less the loop's own coroutines
	suspect bool   // the next look is to poll

	mu   sync.Mutex
	rung []*bell
}

type bell struct {
	coroutine *Coroutine // nil once it is removed
	stop      func() bool
}

func (bs *bells) count(p *Pool) uint64 {
	bs.sample[0].Name = "/sched/goroutines-created:goroutines"
	metrics.Read(bs.sample[:])
	return bs.sample[0].Value.Uint64() - p.made
}

// add returns nil if the context's end would start no goroutine. Package context starts
// one beforehand for a type that it does not know, and that is how it shows.
func (bs *bells) add(c *Coroutine, p *Pool) *bell {
	b, before := &bell{coroutine: c}, bs.count(p)
	b.stop = context.AfterFunc(c.watch.wait.External, func() {
		bs.mu.Lock()
		defer bs.mu.Unlock()
		bs.rung = append(bs.rung, b)
	})
	if bs.count(p) != before {
		b.coroutine, c.watch.polls = nil, -32*pollsBeforeBell // try again, in case it was chance
		b.stop()
		return nil
	}
	if len(bs.all) == 0 {
		bs.all, bs.started = map[*bell]struct{}{}, before
	}
	bs.all[b] = struct{}{}
	return b
}

func (bs *bells) remove(b *bell) {
	b.coroutine = nil
	b.stop()
	delete(bs.all, b)
}

// listen calls found for each wait whose context has ended. found removes its bell.
func (bs *bells) listen(p *Pool, found func(*Coroutine)) {
	if len(bs.all) == 0 {
		return
	}
	now := bs.count(p)
	unexplained := int64(now - bs.started)
	bs.started = now
	for try := 0; unexplained > 0 && try < 4; try++ {
		runtime.Gosched()
		bs.mu.Lock()
		rung := bs.rung
		bs.rung = nil
		bs.mu.Unlock()
		for _, b := range rung {
			if b.coroutine != nil { // otherwise it is from an earlier look
				unexplained--
				found(b.coroutine)
			}
		}
	}
	if unexplained != 0 || bs.suspect {
		bs.suspect = false
		for b := range bs.all {
			if b.coroutine.watch.wait.Ctx.Err() != nil {
				found(b.coroutine)
			}
		}
	}
}
