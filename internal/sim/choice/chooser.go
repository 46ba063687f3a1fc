// Package choice runs tasks one at a time, in the order that a [Chooser] picks.
package choice

import (
	"errors"
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/topology"
)

// A Chooser decides everything that timing would: it is told what can happen
// next, and picks. Delays play no part. It serves one run, whose calls come one
// at a time: Begin; then Choose and Done for each step, with Fault and Pick
// before and during the steps; then End.
type Chooser interface {
	// Begin is called before any process starts. An error refuses the run.
	Begin(g topology.Graph) (Plan, error)
	// Choose returns an index into offer, which is valid only during the call.
	// The offer lists the steps that need no timer, oldest first; then the
	// timers, earliest first; then the crashes. An index of -1 takes none of
	// them, which makes a deadlock. An error ends the run.
	Choose(offer []Choice) (int, error)
	// Fault reports whether a fault that could happen now does.
	Fault(Fault) bool
	// Pick returns a number below the Count of a Number, a Prefix or an Extra.
	Pick(Fault) int
	// Done describes the step that was chosen last, which is now complete. The
	// Causes are valid only during the call.
	Done(Step)
	// End is called when the tasks have finished. An error fails the run.
	End() error
}

// A Plan is what a Chooser settles before the run.
type Plan struct {
	Seed        uint64 // used unless the run has a seed of its own
	Lossy       bool   // offer to drop each message
	Duplicating bool   // offer to repeat each message
	Restarts    bool   // offer to bring back each node that crashes
	// Halt makes a task whose node crashes at a Send, a Store, Shared or before its start
	// run only its deferred calls. Without it the task runs on, as schedules of v1 expect.
	// They also expect no time to pass in a wait that another node cancels, as it does with Halt.
	Halt        bool
	CrashBefore bool // offer to crash a mortal node before each Send and Store too
	ExtraCopies bool // ask how often a message that is repeated arrives

	Cycle  int    // if not 0, the number of the step with which a cycle begins
	Starts uint64 // if not 0, the nodes start in an order that follows from it
	Waits  uint64 // if not 0, waits of unknown length move their nodes' clocks, by times that follow from it

	Audit *sim.Audit // optional
	Burst int        // if not 0, a step that sends more ends the run with ErrBurst
	Pool  *Pool      // optional
}

// ErrBurst ends a run in which one step sent more than Plan.Burst messages.
var ErrBurst = errors.New("a process keeps sending without ever waiting")

// A Kind says what kind of step a Choice is.
type Kind uint8

// The kinds of step. IDs hash them, so new ones go last.
const (
	Start   Kind = iota // a node's first; these come first, in the Plan's order, each offered alone
	Arrive              // a message arrives, and the task that waits for it runs
	Resume              // a task that is ready runs
	Advance             // a round ends
	Fire                // a timer fires
	Kill                // a mortal node crashes
	Boot                // a node that has crashed starts its next life; it is listed with the steps that need no timer
)

// A Choice is a step that can come next.
type Choice struct {
	ID   uint64 // names it by its causes, so it is the same in every order of other steps
	Kind Kind
	Node int           // where it happens; 0 for Advance
	From int           // Arrive: the sender
	Port topology.Port // Arrive: the link's port at Node
	Due  time.Duration // Fire: on the node's clock
}

// A Step is what a Choice turned out to touch. Steps are numbered from 0.
type Step struct {
	Causes []int // steps without which it could not have been offered

	// A Void step is an arrival at a closed endpoint. It depends only on the step
	// that closed that endpoint, Closer. Any other step depends on all at its node.
	Void   bool
	Closer int
	Shared bool // it called Shared
	Global bool // it depends on every other step, as one that ends the run does
	Burst  bool // it passed Plan.Burst
	Timed  bool // in it or before it, a node read its clock after a wait of unknown length

	Shape   uint64 // a hash of the conversations and ports on which it sent
	Content uint64 // a hash of what it sent; not stable between builds
}

// A FaultKind says what kind of fault is on offer.
type FaultKind uint8

// The kinds of fault.
const (
	Mortal      FaultKind = iota // asked before each life of a node, which has had Seq crashes: may it crash?
	Crash                        // a mortal node crashes just after its Seq-th Send, Shared or Store, counted over all its lives; 0: before it starts
	Drop                         // the node's Seq-th message, from 1, is lost
	Duplicate                    // that message, which is not lost, arrives twice
	Return                       // the node comes back after its Seq-th crash, from 1
	Number                       // for Pick: the result of the node's Seq-th Choose, from 1
	Prefix                       // for Pick: how many unsynced stores survive the node's Seq-th crash
	CrashBefore                  // a mortal node crashes just before its Seq-th call of Send or Store, from 1, counted over all its lives
	Extra                        // for Pick: how many times more than twice the node's Seq-th message arrives, which is a Duplicate
)

// A Fault is one that could happen now.
type Fault struct {
	Kind  FaultKind
	Node  int
	Seq   int
	Count int // for Pick: at least 2
}
