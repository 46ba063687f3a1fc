package termination

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// ErrTaskDone is returned for a use of a [Task] after its function has returned,
// or of a [Work] after its End. By then the computation may be over.
var ErrTaskDone = errors.New("termination: the task is done, and no longer holds the computation open")

// A Detector keeps one process's books for a diffusing computation. P names the
// other processes; a process that sends to itself uses its own name.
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
	owed    map[P]int     // acks, by debtor; no entry is zero
	parent  P             // whose ack is held back, unless this is the root
	done    chan struct{} // non-nil on the root
}

// NewDetector returns a Detector for an idle process. It calls ack, which must not
// be nil, whenever an ack is due to a process; that one must then call
// [Detector.Acked]. ack runs with no lock held, on the goroutine that called
// Received, Acked or End, so calls may overlap.
func NewDetector[P comparable](ack func(to P)) *Detector[P] {
	return &Detector[P]{ack: ack}
}

// Start makes this process the root of a computation. Hand out the first work
// through w, and then end it. done is closed when no work is left anywhere.
// Start fails if the process is still part of a computation.
func (d *Detector[P]) Start() (w *Work[P], done <-chan struct{}, err error) {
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
	w := new(Work[P])
	d.receive(w, from)
	return w
}

// receive is Received into the caller's memory.
func (d *Detector[P]) receive(w *Work[P], from P) {
	w.detector = d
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
	d.mu.Lock()
	switch owed := d.owed[from]; owed {
	case 0:
		d.mu.Unlock()
		return fmt.Errorf("termination: an ack came from %v, which owes none: it is a repeat, or Sending was not called first", from)
	case 1:
		delete(d.owed, from)
	default:
		d.owed[from] = owed - 1
	}
	d.settleAndUnlock()
	return nil
}

func (d *Detector[P]) inTree() bool { return d.working > 0 || len(d.owed) > 0 }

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
	b := d.balance()
	if b.idle() {
		return "idle"
	}
	name := func(p P) string { return fmt.Sprintf("%q", fmt.Sprint(p)) }
	place := "the root"
	if !b.root {
		place = "child of " + name(b.parent)
	}
	return fmt.Sprintf("%s, with %s running, owed %s", place, count(b.working, "task"), b.debts(name))
}

// A balance is a copy of a Detector's state.
type balance[P comparable] struct {
	working int
	owed    []debt[P]
	parent  P
	root    bool
}

type debt[P comparable] struct {
	debtor P
	acks   int
}

func (d *Detector[P]) balance() balance[P] {
	d.mu.Lock()
	defer d.mu.Unlock()
	b := balance[P]{working: d.working, parent: d.parent, root: d.done != nil}
	for p, acks := range d.owed {
		b.owed = append(b.owed, debt[P]{p, acks})
	}
	return b
}

func (b balance[P]) idle() bool { return b.working == 0 && len(b.owed) == 0 }

const shownDebtors = 8

// debts words the acks that are owed, the largest debt first. Debtors with one
// name, such as the ends of parallel links, are added up.
func (b balance[P]) debts(name func(P) string) string {
	total, byName := 0, map[string]int{}
	for _, d := range b.owed {
		total += d.acks
		byName[name(d.debtor)] += d.acks
	}
	if total == 0 {
		return "no acks"
	}
	var list []debt[string]
	for debtor, acks := range byName {
		list = append(list, debt[string]{debtor, acks})
	}
	slices.SortFunc(list, func(x, y debt[string]) int { // by length first, so that 9 comes before 10
		return cmp.Or(y.acks-x.acks, len(x.debtor)-len(y.debtor), cmp.Compare(x.debtor, y.debtor))
	})
	var parts []string
	rest := total
	for _, d := range list[:min(len(list), shownDebtors)] {
		parts = append(parts, fmt.Sprintf("%d by %s", d.acks, d.debtor))
		rest -= d.acks
	}
	if rest > 0 {
		parts = append(parts, fmt.Sprintf("%d by %d more", rest, len(list)-shownDebtors))
	}
	return fmt.Sprintf("%s (%s)", count(total, "ack"), strings.Join(parts, ", "))
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// A Work is one piece of a process's activity. The computation stays open until
// it ends, and only until then may it cause more.
type Work[P comparable] struct {
	detector *Detector[P]
	ended    bool // guarded by detector.mu
}

// Sending records a message that is about to be sent. Call it first, or the ack
// may come back before the message is counted. If the send then certainly fails,
// call [Detector.Acked] in the receiver's stead. If it may have arrived, as after
// a time-out, send it again until it has.
//
// After End it returns [ErrTaskDone], and the message must not be sent.
func (w *Work[P]) Sending(to P) error {
	d := w.detector
	d.mu.Lock()
	defer d.mu.Unlock()
	if w.ended {
		return ErrTaskDone
	}
	if d.owed == nil {
		d.owed = map[P]int{}
	}
	d.owed[to]++
	return nil
}

// Fork returns a further Work, for a goroutine or a queued job that may outlast
// this one. Call it before starting that. After End it returns [ErrTaskDone].
func (w *Work[P]) Fork() (*Work[P], error) {
	child := new(Work[P])
	if err := w.fork(child); err != nil {
		return nil, err
	}
	return child, nil
}

// fork is Fork into the caller's memory.
func (w *Work[P]) fork(child *Work[P]) error {
	d := w.detector
	d.mu.Lock()
	defer d.mu.Unlock()
	if w.ended {
		return ErrTaskDone
	}
	child.detector = d
	d.working++
	return nil
}

// End records that the work is finished. A second call does nothing.
func (w *Work[P]) End() {
	d := w.detector
	d.mu.Lock()
	if w.ended {
		d.mu.Unlock()
		return
	}
	w.ended = true
	d.working--
	d.settleAndUnlock()
}

// abandon ends the use of work that did not finish. It stays on the books, so
// that the computation can never pass for complete.
func (w *Work[P]) abandon() {
	w.detector.mu.Lock()
	defer w.detector.mu.Unlock()
	w.ended = true
}

func (w *Work[P]) hasEnded() bool {
	w.detector.mu.Lock()
	defer w.detector.mu.Unlock()
	return w.ended
}
