package sim

import (
	"errors"
	"runtime/debug"
	"sync"
)

var errObserverExit = errors.New("an observer called runtime.Goexit, as t.Fatal does; use t.Error instead")

// An observer passes events to the run's Observers, one at a time.
type observer struct {
	run    *Run
	mu     sync.Mutex
	lastID uint64
	closed bool
}

// emit stamps e and reports it. It gives a Sent event its ID, and returns that.
func (o *observer) emit(l *Life, e Event) uint64 {
	if n := o.run.nest; n != nil {
		return n.emit(l, e)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return 0
	}
	e.Time, e.Node = o.run.sched.Now(l.Index()), l.Index()
	if e.Kind == Sent {
		o.lastID++
		e.ID = o.lastID
	}
	o.closed = true // for good, unless the observers return
	defer func() {
		if v := recover(); v != nil {
			o.run.FailLoudly(l.Index(), o.run.PanicError(l.Index(), v, debug.Stack()))
		} else if o.closed {
			o.run.FailLoudly(l.Index(), errObserverExit)
		}
	}()
	for _, f := range o.run.Observers {
		f(e)
	}
	o.closed = false
	return e.ID
}

func (o *observer) close() {
	if !o.run.Abandoned {
		o.mu.Lock()
	} else if !o.mu.TryLock() {
		return // the task that was given up is blocked in an observer
	}
	o.closed = true
	o.mu.Unlock()
}

// Note reports an event that concerns no message. No lock may be held.
func (l *Life) Note(kind EventKind, body any) {
	if o := l.run.observer; o != nil {
		o.emit(l, Event{Kind: kind, Peer: NoNode, Body: body})
	}
}

// observe reports what happens, at some node, to a message of s's conversation. The
// run has an observer. It is kept out of line, so that the hot paths carry no
// Event in their frames.
//
//go:noinline
func observe[M any](s *sender, at *Life, k EventKind, peer int, id uint64, round int64, body M) uint64 {
	return at.run.observer.emit(at, Event{Kind: k, Peer: peer, Conn: s.segment.Name, ID: id, Body: body, Round: round})
}
