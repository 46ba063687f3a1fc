package sim

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/parley/parley/topology"
)

// An Engine drives runs.
type Engine interface {
	// Drive refuses the options that it cannot honour, or else attaches a
	// Scheduler to r, launches it, and returns what Finish does when it is over. The
	// context is the caller's.
	Drive(ctx context.Context, r *Run) error
}

// A Scheduler decides when things happen in one run. Park, Wake, Cancelled and Carry
// are called with the node's lock held, and the rest without.
type Scheduler interface {
	// Now reads the run's clock, and Wall the calendar. Any goroutine may call them.
	Now(node int) time.Duration
	Wall(node int) time.Time
	// Timed reports whether the nodes' clocks measure one and the same time.
	Timed() bool

	// NodeLock returns the lock of a node, and SendLock that of an endpoint's sending
	// side. Each is given one of its own, and may return one that all share instead.
	NodeLock(own *sync.Mutex) *sync.Mutex
	SendLock(own *sync.Mutex) *sync.Mutex

	// Start arranges for t.Run to be called.
	Start(t *Task)
	// Park blocks until w is woken, or its context ends. It may return for no
	// reason. It releases the node's lock meanwhile. If w is OnLink it returns at once.
	Park(w *Wait)
	// Wake ends a Park. The core has taken w off its queues.
	Wake(w *Wait)
	// Cancelled says that the owned context of a parked wait has ended.
	Cancelled(w *Wait)

	// Connect says how a new link carries messages, given whether a rule may hold them up.
	Connect(delayed bool) *Carriage
	// Carry makes a message arrive.
	Carry(m Transit)
	// Post does an action at a time. Its Do is called with no lock held.
	Post(at time.Duration, a *Action)

	// Sleep and WithTimeout run on the life's clock. Flush is the wait of a Sync,
	// which would take d on a simulated disk.
	Sleep(ctx context.Context, l *Life, d time.Duration) error
	WithTimeout(ctx context.Context, l *Life, d time.Duration) (context.Context, context.CancelFunc)
	Flush(ctx context.Context, l *Life, d time.Duration) error
	// KeepAlive holds off the report of a deadlock until release is called, once.
	KeepAlive(node int) (release func())

	// Checkpoint marks a place at which a scheduler may let others run, or crash
	// the node. It need not return if the node crashes. An error refuses the act.
	Checkpoint(l *Life, at Point) error
	// Pick returns a number below count. The seed would give drawn.
	Pick(l *Life, what Pick, count, drawn int) int
	// Step numbers what is happening now, or returns NoStep. Any goroutine may call it.
	Step() int32
	// Settle follows each change that may end a round. The barrier's lock is held.
	Settle(b *Barrier)
}

// Seeded has the methods of a Scheduler that searches nothing: its choices follow
// from the seed, and a round ends as soon as it can.
type Seeded struct{}

// Pick implements [Scheduler].
func (Seeded) Pick(_ *Life, _ Pick, _, drawn int) int { return drawn }

// Timed implements [Scheduler].
func (Seeded) Timed() bool { return true }

// Step implements [Scheduler].
func (Seeded) Step() int32 { return NoStep }

// Settle implements [Scheduler].
func (Seeded) Settle(b *Barrier) { b.advanceWhenDue() }

// NoStep is the Step of a scheduler that does not number them.
const NoStep = -1

// A Carriage says how the messages of a link travel.
type Carriage struct {
	Direct  bool // its sender delivers a message, so Carry is not called
	Channel bool // a delivered body waits in a channel of the link's
	// Copies, if not nil, is shown each message, and says in place of the Network how many copies travel.
	Copies func(l *Life, conversation uint64, p topology.Port, body reflect.Value) int
}

// A Point is a place for a Checkpoint.
type Point uint8

// The points. Stored schedules depend on where they lie.
const (
	AtStart      Point = iota // a task is about to run its process
	AtAct                     // before Shared or Stop, after Go, and in a wait for a child that has finished
	AtWait                    // a wait is about to end without having parked, or a task to fail
	AtPoll                    // a Select whose time is up is about to look once more
	AfterSend                 // other nodes may see what the task has just done
	AfterStore                // the node's next life may
	EnterShared               // the function given to Shared is about to run
	LeaveShared               // it has returned or panicked
	AfterShared               // it has returned, and other Shared calls may run
	LeftRound                 // a node that was waiting has gone back into the current round
	BeforeEffect              // a Store is about to begin, or a Send under an Audit
	AtClock                   // the process reads Now or Wall, from any goroutine
)

// A Pick says what a number is for.
type Pick uint8

// The picks.
const (
	PickChoice Pick = iota // the result of Choose
	PickPrefix             // how many unsynced stores survive a crash
)

// A Scheduled is something that a scheduler keeps until its time.
type Scheduled interface {
	// Life is where it happens. The other methods need that node's lock.
	Life() *Life
	// Happen may release the lock for a while, to call an observer. If that
	// calls Goexit, the lock stays released.
	Happen(slot int32)
	// Gone reports whether Happen would change nothing any more, and since when.
	Gone() Closing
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

// A Destination is an endpoint of any type. Its event is the arrival of a slot.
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

// Place orders the n-th event among those due at the same time. Under Reorder a
// message may fall a few places behind, so that links without delay reorder too.
func (r *Run) Place(n uint64, exact bool) uint64 {
	const slip, bits = 8, 4
	if !r.Reorder || exact {
		return n << bits
	}
	back := Mix(r.Seed, n) % slip
	return (n+back)<<bits | back
}
