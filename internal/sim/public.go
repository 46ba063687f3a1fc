package sim

import (
	"fmt"
	"time"

	"github.com/parley/parley/topology"
)

// Package netsim exports the types of this file under the same names, and documents
// them. A change to one is a change to its API.

// A Message is what a node receives.
type Message[M any] struct {
	From int
	Port topology.Port
	Body M
}

// Faults says what may go wrong in a run.
type Faults struct{ Reorder, Drop, Duplicate, Restart bool }

// Stats says what happened in a run.
type Stats struct {
	Sent, Received, Dropped, Duplicated, Discarded int64

	ByConn  map[string]int64
	Crashed []int
	Elapsed time.Duration
	Seed    uint64
	Warning string
}

// A Waiter is one goroutine of a deadlocked run.
type Waiter struct {
	Node               int
	Conn, Child, Where string

	Job     string
	JobNode int
}

// An Event is one thing that happened in a run, as an observer sees it.
type Event struct {
	Kind       EventKind
	Time       time.Duration
	Node, Peer int
	Conn       string
	ID         uint64
	Body       any
	Round      int64

	Job              string
	JobNode, JobPeer int
}

// An EventKind says what an Event is.
type EventKind int

// The kinds of event.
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

// String returns one word, such as "send".
func (k EventKind) String() string {
	names := [...]string{"send", "recv", "drop", "duplicate", "discard", "crash", "timer", "note", "return", "restart", "fault"}
	if k < Sent || int(k) > len(names) {
		return fmt.Sprintf("EventKind(%d)", int(k))
	}
	return names[k-Sent]
}
