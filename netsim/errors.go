package netsim

import (
	"fmt"

	"github.com/parley/parley/internal/sim"
)

var (
	// ErrClosed is returned for a use of your own end after it has closed.
	ErrClosed = sim.ErrClosed
	// ErrCrashed is the cause of a crashed node's context.
	ErrCrashed = sim.ErrCrashed
	// ErrLimit ends a run that passes [MaxMessages] or [MaxTime].
	ErrLimit = sim.ErrLimit
)

// A DeadlockError ends a run in which every goroutine waits in netsim, and no
// message, timer, deadline of a wait's own or [Node.KeepAlive] is pending. That
// is known exactly, never guessed from a time-out.
type DeadlockError struct {
	Waiting []Waiter // by ascending node
}

// A Waiter is one goroutine of a deadlocked run. Its fields are:
//
//	Node  int
//	Conn  string // the conversation on which it waits, if it does; in Select, all their names
//	Child string // otherwise the name, as given to Go, of the goroutine that it waits for
//	Where string // file:line of your call; in a goroutine that is all Parley's, of its own
//
//	Job     string // if not empty, the goroutine belongs to a node of this job, which runs on the member Node
//	JobNode int    // that node's number in the job's graph
type Waiter = sim.Waiter

func newDeadlockError(waiting []Waiter) error { return &DeadlockError{Waiting: waiting} }

// Error lists who waits, for what, and where. The error of [Run] also says which
// crashes and losses came before.
func (e *DeadlockError) Error() string {
	return "deadlock: every goroutine waits, and nothing is on its way" + sim.ListWaiters(e.Waiting, len(e.Waiting))
}

// A PanicError ends a run in which a process, or an observer, panicked.
type PanicError struct {
	Node  int
	Value any    // as given to panic
	Stack []byte // of the goroutine that panicked
}

func newPanicError(node int, value any, stack []byte) error {
	return &PanicError{node, value, stack}
}

// Error gives the value and the stack.
func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// Unwrap returns the value, if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}
