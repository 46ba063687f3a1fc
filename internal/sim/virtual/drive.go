package virtual

import (
	"time"
)

// Drive launches the run, and returns when its tasks have finished or the watchdog
// has given one up. launched, if not nil, is called with the lock held before the first turn.
func (l *Loop) Drive(launched func()) {
	l.watch(func() {
		returned := false
		defer func() {
			if !returned { // an observer has called Goexit, or this is outliveWatchdog
				l.mu.Lock()
			}
			l.windDown()
			l.mu.Unlock()
		}()
		l.Run.Launch()
		l.mu.Lock()
		if launched != nil {
			launched()
		}
		l.takeTurns()
		returned = true
	})
}

func (l *Loop) takeTurns() {
	r := l.Run
	for ctx := r.Context(); ctx.Err() == nil; {
		if l.driver.Next() {
			continue
		}
		if r.Alive() == 0 {
			return
		}
		if !l.awaitOutside() && ctx.Err() == nil {
			l.ended = true
			l.Unlocked(r.Probe)
			l.runReady()
			l.Unlocked(r.FailDeadlocked)
		}
	}
}

func (l *Loop) runReady() {
	for l.Ready.Len() > 0 {
		l.Give(l.Ready.Pop())
	}
}

// windDown lets the tasks of a run that has ended finish, in a fixed order.
func (l *Loop) windDown() {
	r := l.Run
	l.ended = true
	if r.Context().Err() == nil || l.free {
		return
	}
	l.driver.Release()
	l.Unlocked(r.Interrupt)
	l.interrupted = true
	l.runReady()
	for r.Alive() > 0 {
		if !l.cancels.wakeAll(false) { // only tasks that wait for each other to finish are left
			r.GiveUp()
			l.Unlocked(r.Interrupt)
		}
		l.runReady()
	}
}

// awaitOutside is called when nothing is left to happen in virtual time. It waits
// for what real time may still bring, a deadline from package context or the end
// of a KeepAlive, and reports whether a task was woken.
func (l *Loop) awaitOutside() bool {
	const poll = 10 * time.Millisecond
	r := l.Run
	for began := time.Now(); r.Context().Err() == nil; {
		if l.cancels.wakeAll(false) {
			return true
		}
		if !l.driver.Patient() {
			return false
		}
		var deadline <-chan struct{}
		var tick <-chan time.Time
		if ctx := l.firstDeadline(); ctx != nil {
			deadline = ctx.Done()
		}
		if r.KeptAlive() && time.Since(began) < l.patience() {
			tick = time.After(poll)
		}
		if deadline == nil && tick == nil {
			return l.cancels.wakeAll(false)
		}
		r.RefuseSends(errOutsider) // nobody has the turn
		l.mu.Unlock()
		select {
		case <-deadline:
		case <-tick:
		case <-r.Context().Done():
		}
		l.mu.Lock()
		r.RefuseSends(nil)
		l.cancels.distrust()
	}
	return false
}
