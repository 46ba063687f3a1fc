package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/parley/parley/topology"
)

// Rounds is one node's end of a synchronous conversation.
type Rounds[M any] struct {
	barrier *barrier[M]

	// Guarded by barrier.mu.
	station
	coming   []delivery[M] // for the next round
	in       []delivery[M] // for this one, until Wait returns them
	received int64
	inWait   bool

	// Written under both barrier.mu and machine.mu.
	released int64 // the round that Wait is to return, or 0
	closed   bool
	waiter   gate
}

type barrier[M any] struct {
	barrierState
	ends []Rounds[M]
}

// OpenRounds returns the goroutine's end of its next conversation under name.
func OpenRounds[M any](n *Node, name string) *Rounds[M] {
	m, r := n.machine, n.machine.run
	r.planting.Lock()
	defer r.planting.Unlock()
	m.mu.Lock()
	s := Segment{Name: name, Seq: n.opened.get(Segment{Name: name})}
	found := n.slots.get(s)
	gone := n.closing.closed
	m.mu.Unlock()

	end, ok := found.(*Rounds[M])
	var err error
	switch {
	case r.Host != nil:
		err = unsupported("Rounds", "across hosts")
	case found == nil && !gone:
		end, err = plant[M](n, s)
	case found != nil && !ok:
		err = clashWith(name, end.kind(), found)
	}
	if err == nil {
		err = r.declare(name, s.hash(n.address), end.kind())
	}
	m.mu.Lock()
	n.number(&Segment{Name: name})
	m.mu.Unlock()
	if err != nil {
		r.fail(m.index, err)
	}
	if end == nil {
		end = &Rounds[M]{barrier: new(barrier[M]), station: station{machine: m}, closed: true}
	}
	return end
}

// plant makes the ends of a conversation on every node at once, so that a node
// that returns without opening its end closes it all the same.
func plant[M any](n *Node, s Segment) (own *Rounds[M], err error) {
	r := n.machine.run
	b := &barrier[M]{ends: make([]Rounds[M], len(r.machines))}
	b.run, b.address, b.round, b.seats = r, s.hash(n.address), 1, make([]seat, len(r.machines))
	if c := r.choosing(); c != nil {
		b.steps = slices.Repeat([]int32{noStep}, len(r.machines))
		c.barriers = append(c.barriers, &b.barrierState)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range r.machines {
		m, end := &r.machines[i], &b.ends[i]
		end.barrier, end.machine, end.segment, b.seats[i].member = b, m, s, end
		m.mu.Lock()
		scope, found, gone := m.locate(n, &s)
		if found != nil {
			err = clashWith(s.Name, end.kind(), found)
		}
		if end.closed = gone.closed || found != nil; end.closed {
			b.seats[i].closed = true
			if b.steps != nil {
				b.steps[i] = gone.step
			}
		} else {
			end.scope = scope
			scope.slots.put(s, end)
			b.open++
			b.active++
		}
		m.mu.Unlock()
	}
	return &b.ends[n.Index()], err
}

func (*Rounds[M]) kind() kind { return kind{reflect.TypeFor[M](), true} }

// Send sends a message, to be read in the next round.
func (e *Rounds[M]) Send(p topology.Port, body M) error {
	t := e.machine.run.taking()
	if t == nil {
		return e.send(p, body)
	}
	if err := t.checkSender(); err != nil {
		return err
	}
	return t.sent(e.machine, e.send(p, body))
}

func (e *Rounds[M]) send(p topology.Port, body M) error {
	m, b := e.machine, e.barrier
	b.mu.Lock()
	defer b.mu.Unlock()
	if m.crashed.Load() {
		return nil
	}
	if e.closed {
		return ErrClosed
	}
	peer, back, err := e.peer(p)
	if err != nil {
		return err
	}
	if b.round+1 == Never {
		return fmt.Errorf("a message sent in round %d would never be read: it is the last", b.round)
	}
	if err := m.run.admit(m.index); err != nil {
		return err
	}
	to := &b.ends[peer]
	copies, id := depart(&e.station, p, peer, body)
	for range copies {
		if to.closed {
			discard(&e.station, to.machine, m.index, id, body)
		} else {
			to.coming = append(to.coming, delivery[M]{Message[M]{m.index, back, body}, id})
		}
	}
	if copies > 0 && !to.closed {
		b.post(peer)
	}
	return nil
}

// release is called by the barrier when this node has a part in the new round.
func (e *Rounds[M]) release(round int64) {
	m := e.machine
	e.in, e.coming = e.coming, e.in
	m.mu.Lock()
	defer m.mu.Unlock()
	e.released = round
	m.wakeAll(&e.waiter)
}

// Wait ends this node's round, and returns in the next that concerns it.
func (e *Rounds[M]) Wait(ctx context.Context, until int64) (round int64, in []Message[M], err error) {
	if err := e.endRound(ctx, until); err != nil {
		return 0, nil, err
	}
	m, b := e.machine, e.barrier
	m.mu.Lock()
	for err = m.interrupted(ctx); err == nil && e.released == 0 && !e.closed; err = m.interrupted(ctx) {
		if m.park(ctx, &e.waiter, forever) {
			m.report(e.segment.Name, "")
		}
	}
	m.mu.Unlock()

	b.mu.Lock()
	defer b.mu.Unlock()
	e.inWait = false
	if err == nil && e.closed {
		err = ErrClosed
	}
	if err != nil {
		b.withdraw(m.index) // if the round has come, the next Wait returns it
		return 0, nil, err
	}
	slices.SortStableFunc(e.in, func(x, y delivery[M]) int { return cmp.Compare(x.msg.Port, y.msg.Port) })
	for _, got := range e.in {
		in = append(in, got.msg)
		if m.run.observer != nil {
			trace(m, Received, got.msg.From, e.segment.Name, got.id, got.msg.Body)
		}
	}
	e.received += int64(len(in))
	clear(e.in)
	round, e.released, e.in = e.released, 0, e.in[:0]
	return round, in, nil
}

func (e *Rounds[M]) endRound(ctx context.Context, until int64) error {
	m, b := e.machine, e.barrier
	m.mu.Lock()
	err := m.interrupted(ctx)
	m.mu.Unlock()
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
	if e.inWait = true; e.released == 0 {
		b.arrive(m.index, until)
	}
	return nil
}

// Close takes the node out of the rounds to come.
func (e *Rounds[M]) Close() { e.shut() }

func (e *Rounds[M]) shut() {
	m, b := e.machine, e.barrier
	b.mu.Lock()
	defer b.mu.Unlock()
	if e.closed {
		return
	}
	for _, got := range slices.Concat(e.in, e.coming) {
		discard(&e.station, m, got.msg.From, got.id, got.msg.Body)
	}
	e.in, e.coming = nil, nil
	m.run.addUp(e.segment.Name, e.tally, e.received)
	m.mu.Lock()
	e.closed = true
	e.scope.forget(e.segment)
	m.wakeAll(&e.waiter)
	m.mu.Unlock()
	b.close(m.index)
}
