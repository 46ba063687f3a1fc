package sim

import "time"

// A timeline orders the events of a virtual run by time, and those of one
// instant by when they were caused.
type timeline struct {
	run     *run
	events  heap[flight]
	count   uint64
	pruneAt int
}

func (r *run) runTimeline(p Process) error {
	var pool Pool
	t := r.takeTurns(&pool)
	for _, c := range r.Crashes {
		t.timeline.post(flight{to: (*doom)(&r.machines[c.Node])}, c.At, true)
	}
	t.watch(func() {
		r.start(p)
		t.drive(t.timeline.step)
	})
	pool.Close()
	r.setElapsed(time.Duration(t.now.Load()))
	return r.result()
}

// post schedules a flight. One that is exact keeps its place under Reorder.
func (l *timeline) post(f flight, at time.Duration, exact bool) {
	if len(l.events) >= l.pruneAt {
		// Cancelled timers would otherwise pile up until their time.
		l.events.prune(func(e ranked[flight]) bool { return e.value.to.gone().closed })
		l.pruneAt = max(64, 2*len(l.events))
	}
	l.count++
	l.events.push(int64(at), l.run.place(l.count, exact), f)
}

// step gives a turn, or else makes the next event happen.
func (l *timeline) step() bool {
	t := l.run.turns
	for t.ready.size == 0 {
		if len(l.events) == 0 || l.run.alive.Load() == 0 {
			return false
		}
		if e := l.events.pop(); !e.value.to.gone().closed {
			if e.at != t.now.Load() {
				t.now.Store(e.at)
			}
			e.value.to.land(e.value.cell)
		}
	}
	t.give(t.ready.pop())
	return true
}

// A doom is a machine as the destination of its own crash.
type doom machine

func (d *doom) land(int32) { (*machine)(d).crash() }

func (d *doom) gone() closing { return d.root.closing }
