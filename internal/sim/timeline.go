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
			l.reach(e.at)
			e.value.to.land(e.value.cell)
		}
	}
	t.give(t.ready.pop())
	return true
}

func (l *timeline) reach(at int64) {
	if now := &l.run.turns.now; at != now.Load() {
		now.Store(at)
	}
}

// shortcut takes the next event for a goroutine of m that is about to wait for
// it, if step would do nothing else before giving that goroutine its next turn.
// It changes no order, and saves two switches: under jitter, a FIFO link bunches
// its messages. It needs machine.mu, and returns 0 or the cell that must land.
func (l *timeline) shortcut(m *machine, to destination) int32 {
	if len(l.events) == 0 || l.events[0].value.to != to || !l.run.turns.renew(m) {
		return 0
	}
	e := l.events.pop()
	l.reach(e.at)
	return e.value.cell
}

// A doom is a machine as the destination of its own crash.
type doom machine

func (d *doom) land(int32) { (*machine)(d).crash() }

func (d *doom) gone() closing { return d.root.closing }
