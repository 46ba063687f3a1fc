package sim

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"time"
)

// A goroutine that blocks outside netsim keeps the turn, and so stops a virtual
// run. The watchdog notices, names the line, and lets the others finish.
const (
	defaultWatchdog = 10 * time.Second
	watchdogTick    = 20 * time.Millisecond
	grace           = 500 * time.Millisecond // to react to the end of the run
	stackCost       = 100 * time.Microsecond // a turn lasts this long for each goroutine before all their stacks are read
)

func (r *run) watchdog() time.Duration {
	if r.Watchdog > 0 {
		return r.Watchdog
	}
	return defaultWatchdog
}

// watch runs drive on a goroutine of its own, and returns when it does or when
// one turn has been blocked for too long.
func (t *turns) watch(drive func()) {
	r := t.run
	done := make(chan struct{})
	go func() {
		defer close(done)
		drive()
	}()
	tick := time.NewTicker(watchdogTick)
	defer tick.Stop()
	var (
		watched      turn
		held, ending time.Duration // how long this turn has lasted; how long since the run ended
		lookAt       time.Duration
		seen         *blockage
	)
	for ended := r.ctx.Done(); ; {
		select {
		case <-done:
			if seen != nil && ended != nil && r.cancelledOutside() {
				r.failLoudly(seen.node, seen)
			}
			return
		case <-ended:
			// It may be waiting for this very context, and so be about to go on.
			if ended = nil; seen != nil && r.cancelledOutside() {
				r.failLoudly(seen.node, seen)
			}
			continue
		case <-tick.C:
		}
		if now := turn(t.turn.Load()); now != watched || now.seat() == noSeat {
			watched, held, ending, seen = now, 0, 0, nil
			lookAt = min(time.Duration(r.alive.Load())*stackCost, r.watchdog())
			continue
		}
		held += watchdogTick
		if ended == nil {
			ending += watchdogTick
		}
		// Reading the stacks stops the world, so it is done ever more rarely.
		if held < lookAt && ending != grace && ending != r.watchdog() {
			continue
		}
		lookAt = min(2*held, held+r.watchdog()/10)
		b := t.inspect(watched)
		if seen = nil; b == nil {
			continue
		}
		if b.onOthers() {
			seen = b
		}
		overdue := ending >= r.watchdog() || !b.busy() && held >= r.watchdog() || b.onOthers() && ending >= grace
		if overdue && t.abandon(watched, b, done) {
			return
		}
	}
}

// A blockage says what the goroutine that has the turn is doing.
type blockage struct {
	node         int
	state, where string
}

func (b *blockage) Error() string {
	return fmt.Sprintf("blocked outside netsim (%s) at %s; under Virtual, a process must wait for other goroutines of the run only through netsim",
		b.state, b.where)
}

func (b *blockage) busy() bool { return b.state == "running" || b.state == "runnable" }

// onOthers reports whether only another goroutine can end the blockage.
func (b *blockage) onOthers() bool {
	return strings.HasPrefix(b.state, "sync.") || strings.HasPrefix(b.state, "chan ") || strings.HasPrefix(b.state, "select")
}

// inspect reads the stack of the goroutine that has the given turn. It returns
// nil if the turn has ended.
func (t *turns) inspect(watched turn) *blockage {
	t.mu.Lock()
	j := t.seats[watched.seat()]
	t.mu.Unlock()
	dump := make([]byte, 1<<16)
	for {
		size := runtime.Stack(dump, true)
		if size < len(dump) {
			dump = dump[:size]
			break
		}
		dump = make([]byte, 8*len(dump))
	}
	if turn(t.turn.Load()) != watched {
		return nil
	}
	b := &blockage{node: j.node, state: "state unknown", where: "an unknown line"}
	mark := fmt.Sprintf("(*coroutine).serve(%p", j.coroutine)
	for stack := range strings.SplitSeq(string(dump), "\n\n") {
		if strings.Contains(stack, mark) {
			b.parse(stack)
		}
	}
	return b
}

// parse reads a header such as "goroutine 7 [chan receive, 2 minutes]:", and
// then a line for the function and one for the file of each frame.
func (b *blockage) parse(stack string) {
	lines := strings.Split(stack, "\n")
	_, state, _ := strings.Cut(lines[0], "[")
	if end := strings.IndexAny(state, ",]"); end >= 0 {
		b.state = strings.TrimSuffix(state[:end], " (durable)") // as testing/synctest marks it
	}
	for i := 1; i+1 < len(lines); i += 2 {
		where, _, _ := strings.Cut(strings.TrimSpace(lines[i+1]), " +0x")
		file := strings.TrimRight(where, ":0123456789")
		if strings.HasPrefix(lines[i], simPackage+".(*handoff).yield") {
			b.state = "runnable" // the turn is changing hands, on a busy machine
		}
		if !inEngine(file) && !inStandardLibrary(file) {
			b.where = where
			return
		}
	}
}

func inStandardLibrary(file string) bool {
	pc := reflect.ValueOf(sync.NewCond).Pointer()
	known, _ := runtime.FuncForPC(pc).FileLine(pc)
	if root := path.Dir(path.Dir(known)); root != "." {
		return strings.HasPrefix(file, root+"/")
	}
	// Built with -trimpath.
	top, _, _ := strings.Cut(file, "/")
	return top == "runtime" || top == "sync" || top == "internal" || top == "time" || top == "net"
}

// abandon gives up the blocked turn, unless it has just ended. The other
// goroutines are then set free, all at once, to see that the run is over.
func (t *turns) abandon(watched turn, b *blockage, driven <-chan struct{}) bool {
	r := t.run
	t.mu.Lock()
	if !t.turn.CompareAndSwap(uint64(watched), uint64(watched|lostTurn)) {
		t.mu.Unlock()
		return false
	}
	t.lost.Store(true)
	r.failLoudly(b.node, b)
	for seat, j := range t.seats {
		if j.coroutine != nil && uint32(seat) != watched.seat() {
			go j.coroutine.finishAlone()
		}
	}
	t.mu.Unlock()
	r.interrupt()
	// One of them may release what the blocked one wants.
	for alive := int64(0); alive != r.alive.Load(); {
		alive = r.alive.Load()
		select {
		case <-r.finished:
			<-driven
			return true
		case <-time.After(grace):
		}
	}
	// Closing the ends counts their messages. It blocks if an observer is what blocks.
	counted := make(chan struct{})
	go func() {
		defer close(counted)
		for i := range r.machines {
			r.machines[i].root.shut()
		}
	}()
	select {
	case <-counted:
	case <-time.After(grace):
	}
	return true
}

// outliveWatchdog is what the engine's goroutine does when a turn that was given
// up ends after all. It does not return.
func (t *turns) outliveWatchdog(c *coroutine) {
	t.mu.Lock()   // held by abandon until turns are no longer taken
	t.mu.Unlock() //nolint:staticcheck // only the wait is wanted
	c.finishAlone()
	runtime.Goexit()
}

// finishAlone runs a coroutine to its end, once turns are no longer taken.
func (c *coroutine) finishAlone() {
	for c.node != nil {
		c.resume()
	}
	c.retire()
}
