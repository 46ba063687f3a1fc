package virtual

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/parley/parley/internal/sim"
)

// A task that blocks outside netsim keeps the turn, and so stops the run. The
// watchdog notices, names the line, and lets the others finish.
const (
	defaultPatience = 10 * time.Second
	watchdogTick    = 20 * time.Millisecond
	grace           = 500 * time.Millisecond // to react to the end of the run
	stackCost       = 100 * time.Microsecond // a turn lasts this long for each task before all their stacks are read
)

func (l *Loop) patience() time.Duration {
	if l.Run.Watchdog > 0 {
		return l.Run.Watchdog
	}
	return defaultPatience
}

// turn returns the number of the current turn and its task, or nil between turns.
func (l *Loop) turn() (uint64, *sim.Task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current == nil {
		return l.turns, nil
	}
	return l.turns, l.current.task
}

// watch runs drive on a goroutine of its own, and returns when it does or when
// one turn has been blocked for too long.
func (l *Loop) watch(drive func()) {
	r, patience := l.Run, l.patience()
	done := make(chan struct{})
	go func() {
		defer close(done)
		drive()
	}()
	tick := l.pool.ticker(watchdogTick)
	defer tick.Stop()
	var (
		watched      uint64
		held, ending time.Duration // how long this turn has lasted; how long since the run ended
		lookAt       time.Duration
		seen         *blockage
	)
	// A task may be waiting for the run's own context, and go on when that ends. So what
	// was seen last is reported before it is forgotten, whichever is noticed first.
	forget := func() {
		if seen != nil && r.CancelledOutside() {
			r.FailLoudly(seen.node, seen)
		}
		seen = nil
	}
	for {
		select {
		case <-done:
			forget()
			return
		case <-tick.C:
		}
		now, task := l.turn()
		if now != watched || task == nil {
			forget()
			watched, held, ending = now, 0, 0
			lookAt = min(time.Duration(r.Alive())*stackCost, patience)
			continue
		}
		held += watchdogTick
		if r.Context().Err() != nil {
			ending += watchdogTick
		}
		// Reading the stacks stops the world, so it is done ever more rarely.
		if held < lookAt && ending != grace && ending != patience {
			continue
		}
		lookAt = min(2*held, held+patience/10)
		b, going := &blockage{node: task.Life().Outer().Index()}, r.Context().Err() == nil
		b.state, b.where = sim.Inspect(task)
		b.held = held
		forget()
		if !b.busy() || held >= grace {
			l.derived.catchUp(nil) // the task may be waiting for just that, outside netsim
		}
		if going && b.onOthers() {
			seen = b
		}
		overdue := ending >= patience || !b.busy() && held >= patience || b.onOthers() && ending >= grace
		if overdue && l.abandon(watched, b) {
			l.awaitFreed(done)
			return
		}
	}
}

// A blockage says what the task that has the turn is doing.
type blockage struct {
	node         int
	state, where string
	held         time.Duration // how long the turn had lasted
	givenUp      bool
}

func (b *blockage) Error() string {
	return fmt.Sprintf("blocked outside netsim (%s) at %s; under Virtual, a process must wait for other goroutines of the run only through netsim",
		b.state, b.where)
}

// Blocked reports whether err, the error of a run, tells of a task that blocked outside
// netsim for longer than a call to the world outside usually takes.
func Blocked(err error) bool {
	b, ok := errors.AsType[*blockage](err)
	return ok && (b.givenUp || b.held >= grace)
}

// busy reports whether the task is computing, or held up only by the runtime.
func (b *blockage) busy() bool {
	return slices.Contains([]string{"running", "runnable", "preempted", "semacquire"}, b.state) || strings.HasPrefix(b.state, "GC ")
}

// onOthers reports whether only another goroutine can end the blockage.
func (b *blockage) onOthers() bool {
	return strings.HasPrefix(b.state, "sync.") || strings.HasPrefix(b.state, "chan ") || strings.HasPrefix(b.state, "select")
}

// abandon gives up the blocked turn, unless it has just ended. The other tasks are
// then set free, all at once, to see that the run is over.
func (l *Loop) abandon(watched uint64, b *blockage) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.turns != watched || l.current == nil {
		return false
	}
	l.free, l.ended, l.inShared = true, true, false
	b.givenUp = true
	l.Run.FailLoudly(b.node, b)
	for _, c := range l.all {
		if c != l.current {
			go func() {
				l.mu.Lock()
				l.finishAlone(c)
			}()
		}
	}
	return true
}

// awaitFreed waits for as long as tasks keep finishing: one may release what the blocked one wants.
func (l *Loop) awaitFreed(driven <-chan struct{}) {
	r := l.Run
	r.Interrupt()
	l.derived.catchUp(nil)
	for alive := int64(0); alive != r.Alive(); {
		alive = r.Alive()
		select {
		case <-r.Finished():
			<-driven
			return
		case <-time.After(grace):
		}
	}
	r.Abandoned = true
	// Closing the endpoints counts their messages. It blocks if an observer is what blocks.
	counted := make(chan struct{})
	go func() {
		defer close(counted)
		r.CloseAll()
	}()
	select {
	case <-counted:
	case <-time.After(grace):
	}
}

// outliveWatchdog is what the loop's goroutine does when a turn that was given up
// ends after all. It does not return.
func (l *Loop) outliveWatchdog(c *Coroutine) {
	l.finishAlone(c)
	runtime.Goexit()
}

// finishAlone runs a coroutine to its end, and releases the lock.
func (l *Loop) finishAlone(c *Coroutine) {
	for c.task != nil {
		c.resume()
	}
	l.mu.Unlock()
	c.retire()
}

// parkFreely is Park once turns are no longer taken.
func (l *Loop) parkFreely(w *sim.Wait) {
	wakeup := make(chan struct{})
	var done <-chan struct{}
	w.Wakeup = wakeup
	if w.External != nil {
		done = w.Ctx.Done()
	}
	l.mu.Unlock()
	select {
	case <-wakeup:
	case <-done:
	}
	l.mu.Lock()
}
