package transfer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/parley/parley/transfer/internal/deferral"
)

// The scheduler's errors wrap these, and name the item.
var (
	// ErrDuplicate means that the receiver already has an item with that key.
	ErrDuplicate = errors.New("already ready; Forget it first, or use Update")
	// ErrUnknown means that Update named an item that is not ready, or forgotten.
	ErrUnknown = errors.New("no such item is ready")
	// ErrMoved ends a Request whose item Update gave to another receiver.
	ErrMoved = errors.New("moved to another receiver")
	// ErrForgotten ends a Request whose item was forgotten before it arrived.
	ErrForgotten = errors.New("forgotten before it was delivered")
	// ErrClosed means that Shutdown has been called.
	ErrClosed = errors.New("the scheduler is shut down")
)

// An Item is one copy of some data for one receiver. Key and To identify it.
// The scheduler never holds the bytes.
type Item[K comparable] struct {
	Key      K
	From, To string
	Size     int64
	Rank     int64     // optional: place in the receiver's order of use, lowest first
	NeedBy   time.Time // optional: when the request is expected
}

// Config is the set-up of a [Scheduler]. Only Send is required. Send, Wire and
// Retry run with no lock held, and may run concurrently.
type Config[K comparable] struct {
	// Send moves the item's bytes, on a goroutine of its own, and returns nil
	// once the receiver has them. It should return soon after its context ends.
	// A failed send may be repeated, so delivery is at least once.
	Send func(context.Context, Item[K]) error

	// Policy says how long to hold unrequested items. Nil means [Eager].
	Policy Policy

	// Budget caps, per receiver, the bytes sent or on their way that nobody has
	// asked for; 0 is no limit. Requests bypass it, so it cannot deadlock and is
	// no cap on total memory. Due items get it by Rank, and one that must wait
	// keeps its place against later ones. An item larger than the budget waits
	// for its request, and holds up no other. The cap is true only if this
	// scheduler sees all the traffic to the receiver.
	Budget int64

	// Streams is the number of sends at once per sender, and per receiver.
	// Zero means one.
	Streams int

	// Preempt lets the scheduler cancel a running send, in two cases. A request
	// that lacks a stream takes that of the least urgent prefetch: the one with
	// the highest Rank, then the latest NeedBy. And when Update names another
	// sender, the item is sent from there.
	//
	// A send cancelled like this is no failure: it does not count as an attempt,
	// Retry is not asked, and its item waits to be sent again. If it returns nil
	// all the same, the item is delivered. It keeps its streams until it returns,
	// so Preempt helps only if Send heeds its context.
	Preempt bool

	// Wire estimates how long an item takes to send. It is called by Ready and
	// Update. If it is nil, a latency and a bandwidth are learned for each pair
	// of nodes from its finished sends, and the estimate is 0 before the first.
	Wire func(Item[K]) time.Duration

	// Retry is asked after each failed send, the first being attempt 1, whether
	// to try again and after what pause. Nil never does. An item that is given
	// up starts again from attempt 1 on its next request.
	Retry func(attempt int, err error) (after time.Duration, again bool)
}

// Stats is a snapshot of a [Scheduler].
type Stats struct {
	Hits      int64         // calls of Request that found the item delivered
	Stalls    int64         // calls of Request that had to wait
	StallTime time.Duration // the total of the waits that have ended
	Sent      int64         // calls of Send that returned nil
	Failed    int64         // calls of Send that did not, other than the preempted
	Preempted int64         // calls of Send that Config.Preempt cut short

	Items   int // records that only Forget will drop, early requests included
	Unsent  int // items that are ready and not delivered
	Sending int // calls of Send running now

	// Held is the unrequested bytes against each receiver's budget; receivers
	// with none are left out. If it never falls, a Forget is missing.
	Held     map[string]int64
	PeakHeld int64 // the most that one receiver has held
	Unused   int64 // bytes prefetched, then forgotten or moved with no request
}

// A Scheduler decides when each item is sent. Make one with [New]. It is safe
// for concurrent use, and has one timer and a goroutine per running send,
// however many items wait.
type Scheduler[K comparable] struct {
	config Config[K]
	origin time.Time // of the core's clock

	mu      sync.Mutex
	core    *deferral.Core[K]
	answers map[deferral.Slot[K]]*answer
	cancels map[*deferral.Flight[K]]context.CancelFunc
	timer   *time.Timer
	alarm   time.Duration // when timer fires; Never if it does not
	stats   Stats         // the counters that the core does not keep
	phase   phase
	drained chan struct{} // closed when Shutdown has nothing left to wait for
}

// An answer is shared by all the calls of Request that wait for one item.
type answer struct {
	done chan struct{}
	err  error
}

// New returns a Scheduler, or an error if Send is nil or a limit is negative.
func New[K comparable](c Config[K]) (*Scheduler[K], error) {
	switch {
	case c.Send == nil:
		return nil, errors.New("transfer: Config.Send is nil")
	case c.Budget < 0:
		return nil, fmt.Errorf("transfer: Config.Budget is negative (%d); use 0 for no limit", c.Budget)
	case c.Streams < 0:
		return nil, fmt.Errorf("transfer: Config.Streams is negative (%d)", c.Streams)
	}
	if c.Policy == nil {
		c.Policy = Eager()
	}
	policy := func(v deferral.View) time.Duration { return c.Policy(View(v)) }
	core := deferral.New[K](policy, c.Budget, c.Streams, reviewPause)
	if c.Preempt {
		core.Preempt()
	}
	return &Scheduler[K]{
		config:  c,
		origin:  time.Now(),
		core:    core,
		answers: map[deferral.Slot[K]]*answer{},
		cancels: map[*deferral.Flight[K]]context.CancelFunc{},
		alarm:   Never,
		drained: make(chan struct{}),
	}, nil
}

// Ready says that the item can be sent. It never blocks. A Key and To that are
// already known give [ErrDuplicate].
func (s *Scheduler[K]) Ready(it Item[K]) error {
	slot := deferral.Item[K](it).Slot()
	forecast, err := s.forecast(it)
	if err != nil {
		return describe(slot, err)
	}
	return s.accept(slot, func(now time.Duration) error {
		if s.core.Has(slot) {
			return describe(slot, ErrDuplicate)
		}
		s.core.Ready(now, deferral.Item[K](it), forecast)
		return nil
	})
}

// Request says that the receiver needs the item now, and returns when it has
// been delivered. The item's delay is cancelled, it ignores the budget (and
// frees its part of it), and it goes ahead of all unrequested items for a
// stream. It interrupts a running send only with [Config].Preempt. Request may
// come before Ready.
//
// The error wraps that of the last send, [ErrMoved], [ErrForgotten] or
// [ErrClosed]. If ctx ends first, Request returns ctx.Err(); that ends only this
// wait, and the item is still sent.
func (s *Scheduler[K]) Request(ctx context.Context, key K, to string) error {
	slot := deferral.Slot[K]{Key: key, To: to}
	var a *answer
	err := s.accept(slot, func(now time.Duration) error {
		if s.core.Request(now, slot) {
			s.stats.Hits++
			return nil
		}
		s.stats.Stalls++
		a = s.answers[slot]
		if a == nil {
			a = &answer{done: make(chan struct{})}
			s.answers[slot] = a
		}
		return nil
	})
	if a == nil {
		return err
	}

	began := time.Now()
	select {
	case <-a.done:
		err = a.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.StallTime = deferral.Add(s.stats.StallTime, time.Since(began))
	return err
}

// Update replaces the item known by it.Key and oldTo, say after load balancing,
// and defers it again: from now, and with the new pair's statistics.
//
// If the receiver changed, a send on its way is cancelled, requests at the old
// receiver get [ErrMoved], and its budget is freed. If not, a request stands, a
// send that is running or done is not repeated, and Retry's pause goes on unless
// the sender changed. With [Config].Preempt, a change of sender also cancels a
// running send, and the new sender takes over. On an error nothing changes.
func (s *Scheduler[K]) Update(oldTo string, it Item[K]) error {
	old, slot := deferral.Slot[K]{Key: it.Key, To: oldTo}, deferral.Item[K](it).Slot()
	forecast, err := s.forecast(it)
	if err != nil {
		return describe(slot, err)
	}
	return s.accept(slot, func(now time.Duration) error {
		switch {
		case !s.core.Has(old):
			return describe(old, ErrUnknown)
		case it.To == oldTo:
			s.core.Update(now, deferral.Item[K](it), forecast)
		case s.core.Has(slot):
			return describe(slot, ErrDuplicate)
		default:
			s.drop(old, ErrMoved)
			s.core.Ready(now, deferral.Item[K](it), forecast)
		}
		return nil
	})
}

// Forget drops the item's record and frees its budget. Every item needs it in
// the end, and so does a request whose item will never be ready. A send on its
// way is cancelled, and waiting requests get [ErrForgotten]. Forgetting an
// unknown item does nothing.
func (s *Scheduler[K]) Forget(key K, to string) {
	s.step(func(time.Duration) { s.drop(deferral.Slot[K]{Key: key, To: to}, ErrForgotten) })
}

// Stats returns a snapshot. It works after Shutdown too.
func (s *Scheduler[K]) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	st, n := s.stats, s.core.Counts()
	st.Items, st.Unsent, st.Sending = n.Records, n.Unsent, n.Flights
	st.Held, st.PeakHeld, st.Unused = n.Held, n.PeakHeld, n.Unused
	return st
}

// forecast checks the item and puts its times on the core's clock.
func (s *Scheduler[K]) forecast(it Item[K]) (f deferral.Forecast, err error) {
	if it.Size < 0 {
		return f, fmt.Errorf("its Size is negative (%d)", it.Size)
	}
	if s.config.Wire != nil {
		f.Wire, f.HasWire = s.config.Wire(it), true
	}
	if !it.NeedBy.IsZero() {
		// By way of now: a NeedBy with no monotonic reading is then right even
		// if the wall clock has been set since the origin.
		now := time.Now()
		f.NeedBy, f.HasNeedBy = deferral.Add(now.Sub(s.origin), it.NeedBy.Sub(now)), true
	}
	return f, nil
}

func (s *Scheduler[K]) drop(slot deferral.Slot[K], why error) {
	if f := s.core.Forget(slot); f != nil {
		s.cancels[f]()
	}
	s.answer(slot, why)
}

func (s *Scheduler[K]) answer(slot deferral.Slot[K], err error) {
	if a := s.answers[slot]; a != nil {
		delete(s.answers, slot)
		a.err = describe(slot, err)
		close(a.done)
	}
}

func describe[K comparable](slot deferral.Slot[K], err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("transfer: item %q for %q: %w", fmt.Sprint(slot.Key), slot.To, err)
}
