package live

import "time"

// An alarm wakes the pacer. Only wait may overlap other calls.
type alarm interface {
	// set makes wait return after d, or at once if that is not positive.
	set(d time.Duration)
	clear()
	// wait may also return early.
	wait()
	close()
	// costly reports whether a ring takes system calls.
	costly() bool
}

func newAlarm() alarm {
	// Inside testing/synctest a time has no monotonic reading, and only Go's timers follow the clock.
	if now := time.Now(); now != now.Round(0) { // Equal would ignore that reading
		if a := newPreciseAlarm(); a != nil {
			return a
		}
	}
	return timerAlarm{time.NewTimer(0)}
}

// A timerAlarm is a Go timer, which an idle process keeps only to about a millisecond.
type timerAlarm struct{ timer *time.Timer }

func (a timerAlarm) set(d time.Duration) { a.timer.Reset(d) }
func (a timerAlarm) clear()              { a.timer.Stop() }
func (a timerAlarm) wait()               { <-a.timer.C }
func (a timerAlarm) close()              { a.timer.Stop() }
func (timerAlarm) costly() bool          { return false }
