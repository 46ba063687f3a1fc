package termination

import (
	"errors"
	"fmt"
	"sync"
)

// ErrTaskDone is returned for a use of a [Task] after its function has returned,
// or of a [Work] after its End. By then the computation may be over.
var ErrTaskDone = errors.New("termination: the task is done, and no longer holds the computation open")

var errNoAck = errors.New("termination: the Detector cannot send acks: make it with NewDetector, and a function that is not nil")

// A Detector keeps one process's books for a diffusing computation. P names the
// other processes; a process that sends to itself uses its own name. Make one with
// [NewDetector].
//
// The transport must deliver every message and every ack exactly once, in any
// order. A repeat may end the computation early, so drop repeats before they
// reach the Detector, and do not acknowledge them. A loss keeps it open for ever.
//
// One set of Detectors serves one computation at a time. Once that is done they
// are as new, and any of them may start the next. All methods, those of [Work]
// too, are safe for concurrent use.
type Detector[P comparable] struct {
	ack func(to P)

	// The process is in the tree exactly when it has work or is owed an ack.
	mu      sync.Mutex
	working int           // Works that have not ended
	parent  P             // whose ack is held back, unless this is the root
	done    chan struct{} // non-nil on the root
	owed    debts[P]
}

// NewDetector returns a Detector for an idle process. It calls ack whenever an ack
// is due to a process; that one must then call [Detector.Acked]. ack runs with no
// lock held, on the goroutine that called Received, Acked or End, so calls may
// overlap. If ack is nil, every method that can return an error does.
func NewDetector[P comparable](ack func(to P)) *Detector[P] {
	return &Detector[P]{ack: ack}
}

// Start makes this process the root of a computation. Hand out the first work
// through w, and then end it. done is closed when no work is left anywhere.
// Start fails if the process is still part of a computation.
func (d *Detector[P]) Start() (w *Work[P], done <-chan struct{}, err error) {
	if d.ack == nil {
		return nil, nil, errNoAck
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.inTree() {
		return nil, nil, errors.New("termination: Start on a Detector whose computation is not over; give each of several at once its own")
	}
	d.working, d.done = 1, make(chan struct{})
	return &Work[P]{detector: d}, d.done, nil
}

// Received records that a message has arrived, and returns the work of handling
// it. Call it once for each message, before acting on it.
func (d *Detector[P]) Received(from P) *Work[P] {
	if d.ack == nil {
		return &Work[P]{detector: d, piece: piece{ended: true}}
	}
	d.receive(from)
	return &Work[P]{detector: d}
}

func (d *Detector[P]) receive(from P) {
	d.mu.Lock()
	covered := d.inTree()
	if !covered {
		d.parent = from
	}
	d.working++
	d.mu.Unlock()
	if covered {
		d.ack(from)
	}
}

// Acked records that an ack has arrived. If that process owes none, it changes
// nothing and returns an error. That catches some repeated acks, but not one that
// arrives while another is owed.
func (d *Detector[P]) Acked(from P) error {
	if d.ack == nil {
		return errNoAck
	}
	d.mu.Lock()
	if !d.owed.pay(from) {
		d.mu.Unlock()
		return fmt.Errorf("termination: an ack came from %v, which owes none: it is a repeat, or Sending was not called first", from)
	}
	d.settleAndUnlock()
	return nil
}

func (d *Detector[P]) inTree() bool { return d.working > 0 || d.owed.total > 0 }

// settleAndUnlock takes the process out of the tree, if nothing keeps it there.
func (d *Detector[P]) settleAndUnlock() {
	if d.inTree() {
		d.mu.Unlock()
		return
	}
	parent, done := d.parent, d.done
	d.parent, d.done = *new(P), nil
	d.mu.Unlock()
	if done != nil {
		close(done)
	} else {
		d.ack(parent)
	}
}

// String says what the process is waiting for, in one line. Log it on every
// process when a computation takes too long. The wording may change.
func (d *Detector[P]) String() string {
	if d.ack == nil {
		return errNoAck.Error()
	}
	b := d.balance()
	if b.idle() {
		return "idle"
	}
	name := func(p P) string { return fmt.Sprintf("%q", fmt.Sprint(p)) }
	place := "the root"
	if !b.root {
		place = "child of " + name(b.parent)
	}
	return fmt.Sprintf("%s, with %s running, owed %s", place, count(b.working, "task"), b.owed.describe(name))
}

// A balance is a copy of a Detector's state.
type balance[P comparable] struct {
	working int
	owed    debts[P]
	parent  P
	root    bool
}

func (d *Detector[P]) balance() balance[P] {
	d.mu.Lock()
	defer d.mu.Unlock()
	return balance[P]{d.working, d.owed.clone(), d.parent, d.done != nil}
}

func (b balance[P]) idle() bool { return b.working == 0 && b.owed.total == 0 }

// A Work is one piece of a process's activity. The computation stays open until
// it ends, and only until then may it cause more. It comes from [Detector.Start],
// [Detector.Received] or [Work.Fork]; the zero value is not usable.
type Work[P comparable] struct {
	detector *Detector[P]
	piece    piece
}

// Sending records a message that is about to be sent. Call it first, or the ack
// may come back before the message is counted. If the send then certainly fails,
// call [Detector.Acked] in the receiver's stead. If it may have arrived, as after
// a time-out, send it again until it has.
//
// After End it returns [ErrTaskDone], and the message must not be sent.
func (w *Work[P]) Sending(to P) error {
	if w.detector.ack == nil {
		return errNoAck
	}
	return w.detector.sending(&w.piece, to, nil)
}

// Fork returns a further Work, for a goroutine or a queued job that may outlast
// this one. Call it before starting that. After End it returns [ErrTaskDone].
func (w *Work[P]) Fork() (*Work[P], error) {
	if w.detector.ack == nil {
		return nil, errNoAck
	}
	if err := w.detector.fork(&w.piece, nil); err != nil {
		return nil, err
	}
	return &Work[P]{detector: w.detector}, nil
}

// End records that the work is finished. A second call does nothing.
func (w *Work[P]) End() { w.detector.end(&w.piece) }

// A piece is the state of a Work or a Task, guarded by its Detector's mutex. Each
// call of receive or fork stands for one new piece.
type piece struct{ ended bool }

// cause calls effect, if there is one, unless the piece has ended.
func (p *piece) cause(effect func() error) error {
	if p.ended {
		return ErrTaskDone
	}
	if effect == nil {
		return nil
	}
	return effect()
}

// sending counts a message. If given, send is called under the lock, so that the
// piece cannot end between the count and the send; if it fails, nothing is counted.
func (d *Detector[P]) sending(p *piece, to P, send func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := p.cause(send)
	if err == nil {
		d.owed.add(to)
	}
	return err
}

// fork counts a new piece. start is as send is for sending.
func (d *Detector[P]) fork(p *piece, start func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := p.cause(start)
	if err == nil {
		d.working++
	}
	return err
}

func (d *Detector[P]) end(p *piece) {
	d.mu.Lock()
	if p.ended {
		d.mu.Unlock()
		return
	}
	p.ended = true
	d.working--
	d.settleAndUnlock()
}

// abandon ends the use of work that did not finish. It stays on the books, so
// that the computation can never pass for complete.
func (d *Detector[P]) abandon(p *piece) {
	d.mu.Lock()
	defer d.mu.Unlock()
	p.ended = true
}

func (d *Detector[P]) hasEnded(p *piece) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return p.ended
}
