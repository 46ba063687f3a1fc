package sim

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/parley/parley/topology"
)

// A Message is netsim.Message.
type Message[M any] struct {
	From int
	Port topology.Port
	Body M
}

// An End is one node's end of a conversation. The first message for it makes it,
// if the node has not opened it yet.
//
// What a message needs lies within the End, and not behind pointers: with a
// thousand nodes, misses in the cache are most of its cost.
type End[M any] struct {
	// Guarded by machine.mu.
	camp      camp[M] // in a plain run
	pipes     pipes[M]
	receivers gate
	received  int64
	closing   closing    // written under sendMu too
	box       mailbox[M] // in any other
	virtual   virtualBox[M]

	station
	sendMu     sync.Mutex // held for the whole of a Send, so that Close waits for it
	plainLinks byPort[plainLink[M]]
	links      byPort[*link[M]]
}

// Open returns the goroutine's end of its next conversation under name.
func Open[M any](n *Node, name string) *End[M] {
	m := n.machine
	s := Segment{Name: name}
	m.mu.Lock()
	n.number(&s)
	e, err := settle[M](n, &s, n.slots.get(s))
	m.mu.Unlock()
	if err == nil {
		err = m.run.declare(name, e.address(), e.kind())
	}
	if err == nil && m.run.Host != nil {
		err = m.run.Host.Carries(name, reflect.TypeFor[M]())
	}
	if err != nil {
		m.run.fail(m.index, err)
	}
	return e
}

// settle returns the End that is s in scope, given what the slot holds now. If
// there can be none, it returns a closed one. It needs machine.mu.
func settle[M any](scope *Node, s *Segment, found slot) (*End[M], error) {
	if e, ok := found.(*End[M]); ok {
		return e, nil
	}
	e := new(End[M])
	e.machine, e.scope, e.segment, e.closing = scope.machine, scope, *s, scope.closing
	if e.closing.closed {
		return e, nil
	}
	if found != nil {
		return e, e.replace(found)
	}
	e.install()
	return e, nil
}

// replace puts e in a slot that holds early parcels. Anything else there is a clash.
func (e *End[M]) replace(found slot) error {
	early, ok := found.(*parcels)
	if !ok {
		e.closing.closed = true
		return clashWith(e.segment.Name, e.kind(), found)
	}
	e.install()
	return e.adopt(early)
}

// install gives e its slot, and the mailbox that the run calls for.
func (e *End[M]) install() {
	if r := e.machine.run; r.turns != nil {
		e.box = &e.virtual
	} else if !r.plain {
		e.box = &timedBox[M]{machine: e.machine}
	}
	e.scope.slots.put(e.segment, e)
}

func (e *End[M]) kind() kind { return kind{message: reflect.TypeFor[M]()} }

// obstacle returns the error with which Recv must end, if any. It needs machine.mu.
func (e *End[M]) obstacle(ctx context.Context) error {
	if err := e.machine.interrupted(ctx); err != nil || !e.closing.closed {
		return err
	}
	return ErrClosed
}

// recvLetter is Recv in a run that is not plain.
func (e *End[M]) recvLetter(ctx context.Context) (msg Message[M], err error) {
	m := e.machine
	var id uint64
	m.mu.Lock()
	for err = e.obstacle(ctx); err == nil; err = e.obstacle(ctx) {
		var due time.Duration
		if msg, id, due = e.box.take(); due == taken {
			e.received++
			break
		}
		if !e.landEarly() && m.park(ctx, &e.receivers, due) {
			m.report(e.segment.Name, "")
		}
	}
	if e.receivers.first != nil && !e.box.empty() {
		m.wakeOne(&e.receivers) // this goroutine may have had the call that was meant for them
	}
	m.mu.Unlock()
	if err == nil && m.run.observer != nil {
		trace(m, Received, msg.From, e.segment.Name, id, msg.Body)
	}
	return msg, err
}

// Close closes the end, and discards the messages that wait at it.
func (e *End[M]) Close() { e.shut() }

func (e *End[M]) shut() {
	m := e.machine
	e.sendMu.Lock()
	defer e.sendMu.Unlock()
	if e.closing.closed {
		return
	}
	m.mu.Lock()
	e.closing = m.run.closedNow()
	box := e.box
	e.tally.discarded += e.pipes.size()
	e.box, e.pipes, e.plainLinks, e.links = nil, pipes[M]{}, byPort[plainLink[M]]{}, byPort[*link[M]]{}
	m.wakeAll(&e.receivers)
	m.mu.Unlock()

	if box != nil && !box.empty() {
		box.drain(func(msg Message[M], id uint64) { discard(&e.station, m, msg.From, id, msg.Body) })
	}
	e.virtual = virtualBox[M]{} // the senders' links keep the End
	m.run.addUp(e.segment.Name, e.tally, e.received)
	m.mu.Lock()
	e.scope.forget(e.segment)
	m.mu.Unlock()
}

// discard counts, at s, a message that reached a closed end on the machine at.
func discard[M any](s *station, at *machine, from int, id uint64, body M) {
	s.tally.discarded++
	if at.run.observer != nil {
		trace(at, Discarded, from, s.segment.Name, id, body)
	}
}
