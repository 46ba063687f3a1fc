package sim

import (
	"time"

	"github.com/parley/parley/topology"
)

// A Scheduled is what a scheduler keeps until its time: an arrival, a timer or an [Action].
type Scheduled interface {
	// Life is where it happens. The other methods need that node's lock.
	Life() *Life
	// Happen may release the lock for a while, to call an observer. If that
	// calls Goexit, the lock stays released.
	Happen(slot int32)
	// Gone reports whether Happen would change nothing any more, and since when.
	Gone() Closing
}

// An Item is what a scheduler's queue holds: a Scheduled, and the slot to give to its Happen.
type Item struct {
	Scheduled
	Slot int32
}

// A Closing records whether something has closed, and in which Step.
type Closing struct {
	Closed bool
	Step   int32
}

// A Transit is a message on its way to an endpoint.
type Transit struct {
	To   Destination
	Slot int32 // 0 if To has closed, so that nothing is kept
	From int32
	Port topology.Port // at the receiver
	Due  time.Duration // 0 if no rule gives it a time; may be fault.Forever
}

// A Destination is an endpoint of any type. What happens to it is the arrival of a slot.
type Destination interface {
	Scheduled
	// Address names the conversation, in the same way on every node.
	Address() uint64
	// WakeReaders wakes all who wait in Recv, where an arrival wakes one.
	WakeReaders()
}

// An Action is a Scheduled that calls a function.
type Action struct {
	On       *Life
	Do       func()
	Needless func() bool // optional; called with the node's lock held
	Passive  bool        // it cannot end a deadlock, so it does not hold off the report
	Order    Order
}

// An Order places an Action among all that is due at the same instant of virtual time.
type Order uint8

// The orders. Only the first is counted by Place, so the rest disturb no seed.
const (
	InTurn Order = iota // as it was posted
	Notice              // before all else; it changes nothing, and is Passive
	First
	Last
)

// Life implements [Scheduled].
func (a *Action) Life() *Life { return a.On }

// Happen implements [Scheduled].
func (a *Action) Happen(int32) {
	a.On.mu.Unlock()
	a.Do()
	a.On.mu.Lock()
}

// Gone implements [Scheduled].
func (a *Action) Gone() Closing { return Closing{Closed: a.Needless != nil && a.Needless()} }

// Place orders the n-th item among those due at the same time. Under Reorder a
// message may fall a few places behind, so that links without delay reorder too.
func (r *Run) Place(n uint64, exact bool) uint64 {
	const slip, bits = 8, 4
	if !r.Reorder || exact {
		return n << bits
	}
	back := Mix(r.Seed, n) % slip
	return (n+back)<<bits | back
}
