package sim

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley/parley/internal/sim/fault"
)

// A node is one node of the graph: what outlasts its crashes. Its lock guards it.
type node struct {
	own     sync.Mutex // its lock, unless the scheduler has one for all
	first   Life
	remote  bool // it runs on another host
	reboot  bool // a new life begins when the tasks of this one have finished
	booting bool // they have, and someone is beginning it
	down    bool // Crash has stopped it, so only Restart brings it back
	life    *Life
	disk    *disk // nil until it is used
	mail    *Task // the scope of its mailboxes, which has no goroutine; nil until it is used
}

// A Life is a node from a start to a crash, or to the end of its process.
type Life struct {
	mu       *sync.Mutex // the node's lock
	run      *Run
	ctx      context.Context // the run's, unless the life may crash
	index    int32
	crashed  atomic.Bool
	stopped  atomic.Bool // one of its tasks has called Stop
	arrivals uint32      // messages delivered so far, modulo 2³²
	number   int32       // 0 for the first

	waits *Wait // the parked tasks, oldest first
	spare *Wait
	wait  Wait // the first spare
	root  Task

	kill context.CancelCauseFunc
	born time.Duration // on the run's clock
	rate float64       // of its clock; 0 stands for exactly 1
}

func (l *Life) init(r *Run, index int, number int32) {
	l.run, l.ctx, l.index, l.number = r, r.ctx, int32(index), number
	l.mu = r.sched.NodeLock(&r.nodes[index].own)
	l.root.life, l.root.process, l.spare, l.wait.Life = l, r.process, &l.wait, l
	if number > 0 {
		l.root.address = Mix(0, uint64(number)) // so that Rand differs
		l.born = r.sched.Now(index)
	}
	if r.Faults.Restart {
		l.MakeCrashable()
	}
	if r.Drift > 0 {
		// Two lives in three run at an extreme, where the bugs are.
		const steps = 1 << 20
		l.rate = 1 + r.Drift*max(-1, min(1, float64(l.draw(forDrift, 0, 6*steps))/steps-3))
	}
}

func (l *Life) node() *node { return &l.run.nodes[l.index] }

// Index is the node's number in the graph.
func (l *Life) Index() int { return int(l.index) }

// Number counts the node's earlier lives.
func (l *Life) Number() int { return int(l.number) }

// Lock returns the node's lock.
func (l *Life) Lock() *sync.Mutex { return l.mu }

// Err is that of the life's context, which ends with the run or a crash.
func (l *Life) Err() error { return l.ctx.Err() }

// Done is that of the life's context.
func (l *Life) Done() <-chan struct{} { return l.ctx.Done() }

// Crashed reports whether the life has ended in a crash.
func (l *Life) Crashed() bool { return l.crashed.Load() }

// Over reports whether the life has crashed or returned. It needs the node's lock.
func (l *Life) Over() bool { return l.root.closing.Closed }

// Alone reports whether the life has no task but its first. It needs the node's lock.
func (l *Life) Alone() bool { return l.root.children == 0 }

// Now reads the life's own clock, which starts at zero.
func (l *Life) Now() time.Duration { return l.reading(l.run.sched.Now(int(l.index))) }

func (l *Life) reading(now time.Duration) time.Duration {
	if l.rate == 0 {
		return now - l.born
	}
	return scale(now-l.born, l.rate)
}

// After returns the time of the run at which d will have passed on the life's clock.
func (l *Life) After(now, d time.Duration) time.Duration {
	if l.rate == 0 || d == 0 || d == fault.Forever {
		return fault.Later(now, d)
	}
	want := fault.Later(l.reading(now), d)
	at := fault.Later(now, scale(d, 1/l.rate))
	for at != fault.Forever && l.reading(at) < want { // rounding must not make a timer early
		at = fault.Later(at, 1+at>>50)
	}
	return at
}

func scale(d time.Duration, by float64) time.Duration {
	if scaled := float64(d) * by; scaled < math.MaxInt64 {
		return time.Duration(scaled)
	}
	return fault.Forever
}

// start gives the life its first task.
func (l *Life) start() {
	if l.rate != 0 {
		l.run.announce(fault.Fault{Kind: fault.Drift, Nodes: []int{l.Index()}, From: l.born, Until: fault.Forever, Rate: l.rate})
	}
	l.announceSkew()
	l.run.alive.Add(1)
	l.run.sched.Start(&l.root)
}

// interrupt cancels the life's tasks, whatever contexts they were started with,
// and wakes them. Its own context has ended. It needs the node's lock.
func (l *Life) interrupt() {
	l.root.cancelDescendants(context.Cause(l.ctx))
	for l.waits != nil {
		l.waits.Wake()
	}
}

// CheckContext panics, as any use of a nil context would. A wait calls it before it takes
// the node's lock, which the panic would never release.
func CheckContext(ctx context.Context) {
	if ctx == nil {
		panic("netsim: the context is nil")
	}
}

// Interrupted returns the error with which a wait on ctx must end, if any. The
// end of the run, or a crash, ends a wait whatever its context.
func (l *Life) Interrupted(ctx context.Context) error {
	if err := ctx.Err(); err != nil || !l.run.over.Load() && !l.crashed.Load() {
		return err
	}
	return l.ctx.Err()
}
