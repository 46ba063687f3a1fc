package sim

import (
	"errors"
	"time"

	"github.com/parley/parley/topology"
)

// A Chooser decides everything that timing would: it is told what can happen
// next, and picks. Delays play no part. It serves one run, whose calls come one
// at a time: Begin; then Choose and Done for each step, with Fault before and
// during the steps; then End.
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
	// Done describes the step that was chosen last, which is now complete. The
	// Causes are valid only during the call.
	Done(Step)
	// End is called when the goroutines have finished. An error fails the run.
	End() error
}

// A Plan is what a Chooser settles before the run.
type Plan struct {
	Seed  uint64 // used unless the run has a seed of its own
	Lossy bool   // offer to drop each message
	Burst int    // if not 0, a step that sends more ends the run with ErrBurst
	Pool  *Pool  // optional
}

// ErrBurst ends a run in which one step sent more than Plan.Burst messages.
var ErrBurst = errors.New("a process keeps sending without ever waiting")

// A ChoiceKind says what kind of step a Choice is.
type ChoiceKind uint8

// The kinds of step.
const (
	Start   ChoiceKind = iota // a node's first; these come first, in order, each offered alone
	Arrive                    // a message arrives, and the goroutine that waits for it runs
	Resume                    // a goroutine that is ready runs
	Advance                   // a round ends
	Fire                      // a timer fires
	Kill                      // a mortal node crashes
)

// A Choice is a step that can come next.
type Choice struct {
	ID   uint64 // names it by its causes, so it is the same in every order of other steps
	Kind ChoiceKind
	Node int           // where it happens; 0 for Advance
	From int           // Arrive: the sender
	Port topology.Port // Arrive: the link's port at Node
	Due  time.Duration // Fire: on the node's clock
}

// A Step is what a Choice turned out to touch. Steps are numbered from 0.
type Step struct {
	Causes []int // steps without which it could not have been offered

	// A Void step is an arrival at a closed end. It depends only on the step
	// that closed that end, Closer. Any other step depends on all at its node.
	Void   bool
	Closer int
	Shared bool // it called Shared
	Global bool // it depends on every other step, as one that ends the run does
	Burst  bool // it passed Plan.Burst

	Shape   uint64 // a hash of the conversations and ports on which it sent
	Content uint64 // a hash of what it sent; not stable between builds
}

// A FaultKind says what kind of fault is on offer.
type FaultKind uint8

// The kinds of fault.
const (
	Mortal FaultKind = iota // asked of each node before the start: may it crash?
	Cut                     // a mortal node crashes just after its Seq-th Send or Shared; 0: before it starts
	Drop                    // the node's Seq-th message, from 1, is lost
)

// A Fault is one that could happen now.
type Fault struct {
	Kind FaultKind
	Node int
	Seq  int
}
