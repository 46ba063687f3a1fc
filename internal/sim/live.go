package sim

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"
)

// activity counts what may still make something happen: goroutines that are not
// parked, and KeepAlives. The low half is that count. The high half counts its
// rises, so that two equal readings show that nothing stirred in between.
type activity struct{ word atomic.Uint64 }

func (a *activity) begin() { a.word.Add(1<<32 | 1) }

// end reports whether nothing is active now.
func (a *activity) end() bool { return uint32(a.word.Add(^uint64(0))) == 0 }

func (a *activity) read() (stamp uint64, idle bool) {
	stamp = a.word.Load()
	return stamp, uint32(stamp) == 0
}

// rest counts one activity of this node out, and calls the supervisor if it was the last.
func (m *machine) rest() {
	if m.run.activity.end() {
		select {
		case m.run.idle <- m.index:
		default:
		}
	}
}

func (m *machine) countOut(w *wait) {
	w.counted = true
	m.rest()
}

// block is park on the live engine.
func (m *machine) block(w *wait, until time.Duration) {
	if w.bell == nil {
		w.bell = make(chan struct{}, 1)
	}
	if w.foreign || until != forever {
		m.blockSelecting(w, until)
		return
	}
	// The end of the run rings the bell too, which spares a select.
	m.countOut(w)
	m.mu.Unlock()
	<-w.bell
	m.mu.Lock()
}

func (m *machine) blockSelecting(w *wait, until time.Duration) {
	var due <-chan time.Time
	if until != forever {
		if w.timer == nil {
			w.timer = time.NewTimer(until - m.now())
		} else {
			w.timer.Reset(until - m.now())
		}
		defer w.timer.Stop()
		due = w.timer.C
	} else if !m.hasOwnDeadline(w) {
		m.countOut(w)
	}
	var done <-chan struct{}
	if w.foreign {
		done = w.ctx.Done()
	}
	m.mu.Unlock()
	select {
	case <-w.bell:
		m.mu.Lock()
		return
	case <-done:
	case <-due:
	}
	m.mu.Lock()
	if w.gate != nil {
		m.unpark(w)
	} else {
		<-w.bell
	}
}

// runLive starts the goroutines, and then supervises them: it crashes nodes on
// time, spreads the end of the run, and looks for a deadlock when all is quiet.
func (r *run) runLive(p Process) error {
	r.activity.begin()
	r.start(p)
	r.machines[0].rest()

	crashes := slices.Clone(r.Crashes)
	slices.SortStableFunc(crashes, func(a, b Crash) int { return cmp.Compare(a.At, b.At) })
	ended, quietAt := r.ctx.Done(), 0
	for {
		var due <-chan time.Time
		for len(crashes) > 0 && r.machines[crashes[0].Node].beyondCrashing() {
			crashes = crashes[1:]
		}
		if len(crashes) > 0 {
			due = time.After(crashes[0].At - time.Since(r.began))
		} else if r.stuck(quietAt) && (ended == nil || r.ctx.Err() == nil) {
			r.breakDeadlock()
		}
		select {
		case <-r.finished:
			r.setElapsed(time.Since(r.began))
			return r.result()
		case <-ended:
			ended = nil
			r.interrupt()
		case <-due:
			r.machines[crashes[0].Node].crash()
		case quietAt = <-r.idle:
		}
	}
}

func (r *run) setElapsed(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stats.Elapsed = d
}

// stuck reports whether every goroutine is parked for good. A count of zero is
// not enough: a goroutine whose context was cancelled counts itself back in only
// once it runs. Such a one is most likely at the node that went quiet last.
func (r *run) stuck(first int) bool {
	stamp, idle := r.activity.read()
	if !idle || r.alive.Load() == 0 {
		return false
	}
	for i := range r.machines {
		if r.machines[(first+i)%len(r.machines)].hasCancelledWait() || r.activity.word.Load() != stamp {
			return false
		}
	}
	return true
}

func (m *machine) hasCancelledWait() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for w := range m.parked {
		if w.foreign && w.ctx.Err() != nil {
			return true
		}
	}
	return false
}
