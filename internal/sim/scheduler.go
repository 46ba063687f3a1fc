package sim

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/parley/parley/internal/deepcopy"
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
	// the node. It need not return if the node crashes. Only EnterShared may fail.
	Checkpoint(l *Life, at Point) error
	// CrashesBeforeSend reports whether a Send must begin with a Checkpoint. It is asked once.
	CrashesBeforeSend() bool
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

// CrashesBeforeSend implements [Scheduler].
func (Seeded) CrashesBeforeSend() bool { return false }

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
	// Isolate, if not nil, serves to give the receiver a deep copy of each message from another node.
	Isolate *deepcopy.Cache
	// Sent and Linked, if not nil, are those of an [Audit].
	Sent   func(Sending)
	Linked func(conversation string, message reflect.Type)
	// Copies, if not nil, is shown a hash of each message, and says in place of the Network how many copies travel.
	Copies func(l *Life, conversation uint64, p topology.Port, content uint64) int
}
