package virtual

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync"
)

// An endDetector tells, at once and in constant time, whether any of many external contexts has
// ended. Each has a context.AfterFunc, whose goroutine reports too late to rely on.
// But the cancelling call itself starts that goroutine, and the runtime counts those.
// If the count has not risen, nothing has ended. If it has, and the reports do not
// account for it, every context is polled. So other goroutines cost time, never a wakeup.
//
// Nothing plainer stays linear. Package context has no other way to tell of an end before
// the cancelling call returns, and polling n waits after each of n turns is quadratic.
type endDetector struct {
	all     map[*subscription]struct{}
	sample  [1]metrics.Sample
	started uint64 // the count at the last look, less the loop's own coroutines
	suspect bool   // the next look is to poll

	mu       sync.Mutex
	reported []*subscription
}

// A subscription is a wait's context.AfterFunc.
type subscription struct {
	coroutine *Coroutine // nil once it is removed
	stop      func() bool
}

func (d *endDetector) count(p *Pool) uint64 {
	d.sample[0].Name = "/sched/goroutines-created:goroutines"
	metrics.Read(d.sample[:])
	return d.sample[0].Value.Uint64() - p.made
}

// add returns nil if the context's end would start no goroutine. Package context starts
// one beforehand for a type that it does not know, and that is how it shows.
func (d *endDetector) add(c *Coroutine, p *Pool) *subscription {
	s, before := &subscription{coroutine: c}, d.count(p)
	s.stop = context.AfterFunc(c.watch.wait.External, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.reported = append(d.reported, s)
	})
	if d.count(p) != before {
		s.coroutine, c.watch.polls = nil, -32*pollsBeforeSubscribing // try again, in case it was chance
		s.stop()
		return nil
	}
	if len(d.all) == 0 {
		d.all, d.started = map[*subscription]struct{}{}, before
	}
	d.all[s] = struct{}{}
	return s
}

func (d *endDetector) remove(s *subscription) {
	s.coroutine = nil
	s.stop()
	delete(d.all, s)
}

// look calls found for each wait whose context has ended. found removes its subscription.
func (d *endDetector) look(p *Pool, found func(*Coroutine)) {
	if len(d.all) == 0 {
		return
	}
	now := d.count(p)
	unexplained := int64(now - d.started)
	d.started = now
	for try := 0; unexplained > 0 && try < 4; try++ {
		runtime.Gosched()
		d.mu.Lock()
		reported := d.reported
		d.reported = nil
		d.mu.Unlock()
		for _, s := range reported {
			if s.coroutine != nil { // otherwise it is from an earlier look
				unexplained--
				found(s.coroutine)
			}
		}
	}
	if unexplained != 0 || d.suspect {
		d.suspect = false
		for s := range d.all {
			if s.coroutine.watch.wait.Ctx.Err() != nil {
				found(s.coroutine)
			}
		}
	}
}
