package sim

import (
	"errors"
	"runtime/debug"
	"sync"
	"time"

	"github.com/parley/parley/internal/sim/fault"
)

// An EventKind is netsim.EventKind.
type EventKind int

// The kinds of event, in the order of netsim's constants.
const (
	Sent EventKind = iota + 1
	Received
	Dropped
	Duplicated
	Discarded
	Crashed
	Fired
	Noted
	Returned
	Restarted
	Faulted
)

// An Event is netsim.Event.
type Event struct {
	Kind       EventKind
	Time       time.Duration
	Node, Peer int
	Conn       string
	ID         uint64
	Body       any
	Round      int64
}

var errObserverExit = errors.New("an observer called runtime.Goexit, as t.Fatal does; use t.Error instead")

// An observer passes events to the run's Observers, one at a time.
type observer struct {
	run    *run
	mu     sync.Mutex
	lastID uint64
	closed bool
}

// emit stamps e and reports it. It gives a Sent event its ID, and returns that.
func (o *observer) emit(m *machine, e Event) uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return 0
	}
	e.Time, e.Node = m.now(), m.index
	if e.Kind == Sent {
		o.lastID++
		e.ID = o.lastID
	}
	o.closed = true // for good, unless the observers return
	defer func() {
		if v := recover(); v != nil {
			o.run.failLoudly(m.index, o.run.PanicError(m.index, v, debug.Stack()))
		} else if o.closed {
			o.run.failLoudly(m.index, errObserverExit)
		}
	}()
	for _, f := range o.run.Observers {
		f(e)
	}
	o.closed = false
	return e.ID
}

func (o *observer) close() {
	if t := o.run.turns; t != nil && t.abandoned() {
		// The goroutine that was given up may be blocked in an observer.
		if !o.mu.TryLock() {
			return
		}
	} else {
		o.mu.Lock()
	}
	o.closed = true
	o.mu.Unlock()
}

// note reports an event that concerns no message.
func (m *machine) note(e Event) {
	if o := m.run.observer; o != nil {
		e.Peer = noNode
		o.emit(m, e)
	}
}

// trace reports an event in the life of a message. The run has an observer.
// It is kept out of line, so that the hot paths carry no Event in their frames.
//
//go:noinline
func trace[M any](m *machine, k EventKind, peer int, conn string, id uint64, body M) uint64 {
	return m.run.observer.emit(m, Event{Kind: k, Peer: peer, Conn: conn, ID: id, Body: body})
}

// An Ending is how a run ended, for those who record it.
type Ending struct {
	Err        error    // what Run returns
	Node       int      // whose error, panic, limit or Stop ended the run; -1 if no one node's
	Stopped    bool     // a node called Stop
	Waiting    []Waiter // in a deadlock, or when a limit or the caller's context ended the run
	Warning    string   // Stats.Warning
	Elapsed    time.Duration
	Partitions []fault.Fault // these cause no event
}
