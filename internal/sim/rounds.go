package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/parley/parley/internal/deepcopy"
	"github.com/parley/parley/internal/sim/fault"
	"github.com/parley/parley/topology"
)

// Rounds is one node's endpoint of a synchronous conversation.
type Rounds[M any] struct {
	barrier *barrier[M]

	// Guarded by the barrier's lock.
	sender
	coming   []traced[M] // for the next round
	in       []traced[M] // for this one, until Wait returns them
	received int64
	inWait   bool

	// Written under both the barrier's lock and the node's.
	released int64 // the round that Wait is to return, or 0
	closed   bool
	waiter   WaitQueue
}

type traced[M any] struct {
	Message[M]
	id uint64
}

type barrier[M any] struct {
	Barrier
	endpoints []Rounds[M]
}

// OpenRounds returns the task's endpoint of its next conversation under name.
func OpenRounds[M any](t *Task, name string) *Rounds[M] {
	l, r := t.life, t.life.run
	r.creating.Lock()
	defer r.creating.Unlock()
	l.mu.Lock()
	s := Segment{Name: name, Seq: t.opened.get(name).opened()}
	found, gone := t.contents.get(s), t.closing.Closed
	l.mu.Unlock()

	e, ok := found.(*Rounds[M])
	var err error
	switch {
	case r.Refusals.Rounds != nil:
		err = r.Refusals.Rounds
	case found == nil && !gone:
		e, err = createBarrier[M](t, s)
	case found != nil && !ok:
		err = clashWith(name, e.kind(), found)
	}
	if err == nil {
		err = r.declare(name, s.hash(t.address), e.kind())
	}
	l.mu.Lock()
	t.nextOpen(name)
	l.mu.Unlock()
	if err != nil {
		r.Fail(l.Index(), err)
	}
	if e == nil {
		e = &Rounds[M]{barrier: new(barrier[M]), sender: sender{life: l}, closed: true}
	}
	return e
}

// createBarrier makes the endpoints of a conversation on every node at once, so that
// a node that returns without opening its own closes it all the same.
func createBarrier[M any](t *Task, s Segment) (own *Rounds[M], err error) {
	r := t.life.run
	if r.Delays() {
		r.Warn(fmt.Sprintf("the messages of Rounds %q ignore Jitter, Delay and Bandwidth: a round takes no time", s.Name))
	}
	b := &barrier[M]{endpoints: make([]Rounds[M], len(r.nodes))}
	b.run, b.address, b.round, b.parties = r, s.hash(t.address), 1, make([]party, len(r.nodes))
	b.mu.Lock()
	defer b.mu.Unlock()
	for l := range r.Lives() {
		e, p := &b.endpoints[l.index], &b.parties[l.index]
		e.barrier, e.life, e.segment, p.endpoint, p.step = b, l, s, e, NoStep
		scope, found, gone := l.locate(t, &s)
		if found != nil {
			err = clashWith(s.Name, e.kind(), found)
		}
		e.closed = gone.Closed || found != nil
		if e.closed {
			p.closed, p.step = true, gone.Step
			continue
		}
		e.place(scope, s)
		scope.contents.put(s, e)
		b.open++
		b.active++
	}
	r.sched.Settle(&b.Barrier)
	return &b.endpoints[t.Index()], err
}

func (*Rounds[M]) kind() kind { return kind{reflect.TypeFor[M](), true} }

// Send sends a message, to be read in the next round.
func (e *Rounds[M]) Send(p topology.Port, body M) error {
	l := e.life
	l.checkpoint(BeforeEffect)
	err := e.send(p, body)
	if err == nil {
		l.checkpoint(AfterSend)
	}
	return err
}

func (e *Rounds[M]) send(p topology.Port, body M) error {
	l, r, b := e.life, e.life.run, e.barrier
	b.mu.Lock()
	defer b.mu.Unlock()
	if l.Crashed() {
		return nil
	}
	if e.closed {
		return ErrClosed
	}
	peer, back, _, err := e.peer(p)
	switch refusal := r.sendErr.Load(); {
	case err != nil:
		return err
	case refusal != nil:
		return *refusal
	case b.round+1 == Never:
		return fmt.Errorf("a message sent in round %d would never be read: it is the last", b.round)
	case r.MaxMessages != nil && r.sent.Add(1) > *r.MaxMessages:
		return l.exceeded()
	}
	rules := e.stateOf(p, peer)
	var now time.Duration
	if rules.timed {
		now = r.sched.Now(l.Index())
	}
	to := &b.endpoints[peer]
	copies, id := depart(&e.sender, &rules, p, peer, now, b.round, body)
	b.lost = b.lost || copies == 0
	for range copies {
		if rules.copied {
			body = deepcopy.Of(rules.carriage.Isolate, body)
		}
		if m := (traced[M]{Message[M]{l.Index(), back, body}, id}); to.closed {
			e.discard(to.life, m)
		} else {
			to.coming = append(to.coming, m)
		}
	}
	if copies > 0 && !to.closed {
		b.crossed = max(b.crossed, rules.Crossed(now))
		if rules.Crossed(now) == fault.Forever {
			r.never.Add(1)
		}
		b.post(peer)
	}
	return nil
}

// discard counts, at e, a message that the node at will never read.
func (e *Rounds[M]) discard(at *Life, m traced[M]) {
	e.tally.discarded++
	if at.run.observer != nil {
		observe(&e.sender, at, Discarded, m.From, m.id, 0, m.Body)
	}
}

// release is called by the barrier when this node has a part in the new round.
func (e *Rounds[M]) release(round int64) {
	e.in, e.coming = e.coming, e.in
	e.life.mu.Lock()
	defer e.life.mu.Unlock()
	e.released = round
	e.waiter.WakeAll()
}

// Wait ends this node's round, and returns in the next that concerns it.
func (e *Rounds[M]) Wait(ctx context.Context, until int64) (round int64, in []Message[M], err error) {
	if err := e.endRound(ctx, until); err != nil {
		return 0, nil, err
	}
	l, b := e.life, e.barrier
	l.mu.Lock()
	for err = l.Interrupted(ctx); err == nil && e.released == 0 && !e.closed; err = l.Interrupted(ctx) {
		if l.Park(ctx, &e.waiter) {
			l.Report(e.segment.Name, "")
		}
	}
	l.mu.Unlock()

	b.mu.Lock()
	defer b.mu.Unlock()
	e.inWait = false
	if err == nil && e.closed {
		err = ErrClosed
	}
	if err != nil {
		b.withdraw(l) // if the round has come, the next Wait returns it
		return 0, nil, err
	}
	slices.SortStableFunc(e.in, func(x, y traced[M]) int { return cmp.Compare(x.Port, y.Port) })
	for _, m := range e.in {
		in = append(in, m.Message)
		if l.run.observer != nil {
			observe(&e.sender, l, Received, m.From, m.id, e.released, m.Body)
		}
	}
	e.received += int64(len(in))
	clear(e.in)
	round, e.released, e.in = e.released, 0, e.in[:0]
	return round, in, nil
}

func (e *Rounds[M]) endRound(ctx context.Context, until int64) error {
	err := e.life.Interrupted(ctx)
	b := e.barrier
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case err != nil:
		return err
	case e.closed:
		return ErrClosed
	case e.inWait:
		return errors.New("two goroutines of one node wait on the same Rounds")
	}
	e.inWait = true
	if e.released == 0 {
		b.arrive(e.life.Index(), until)
	}
	return nil
}

// Intact reports whether no message had been lost, and no node had left, when this round began.
func (e *Rounds[M]) Intact() bool {
	b := e.barrier
	b.mu.Lock()
	defer b.mu.Unlock()
	return !b.broken
}

// Close takes the node out of the rounds to come.
func (e *Rounds[M]) Close() { e.shut() }

func (e *Rounds[M]) shut() {
	l, b := e.life, e.barrier
	b.mu.Lock()
	defer b.mu.Unlock()
	if e.closed {
		return
	}
	for _, m := range slices.Concat(e.in, e.coming) {
		e.discard(l, m)
	}
	e.in, e.coming = nil, nil
	l.run.addUp(e.tally, e.received)
	l.mu.Lock()
	e.closed = true
	e.scope.countSent(e.segment.Name, e.tally.sent)
	e.scope.forget(e.segment, e, l.run.closedNow())
	e.waiter.WakeAll()
	l.mu.Unlock()
	b.close(l)
}
