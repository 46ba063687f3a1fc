package sim

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/parley/parley/topology"
)

// A wire is one end of a link between hosts. Each link is a gob stream of its
// own, so that a type is described once, and an end that has closed can drop
// its parcels unread.
type wire struct {
	buffer  bytes.Buffer
	encoder *gob.Encoder
	decoder *gob.Decoder
	inspect func(reflect.Value) error
	path    []Segment
	kind    string
	broken  error // the stream has a hole, so nothing can follow
}

// boxed lets gob carry what it refuses at the top level: interfaces and nil
// pointers. The name of its field is part of the wire format.
type boxed[M any] struct{ Body M }

// forward hands a letter to the Host.
func (e *End[M]) forward(l *link[M], sent letter[M]) error {
	m := e.machine
	if l.wire == nil {
		l.wire = e.newWire()
	}
	w := l.wire
	if w.broken == nil {
		if err := e.pack(l, sent); err != nil {
			w.broken = fmt.Errorf("sending to node %d on %q: %w", l.peer, e.segment.Name, err)
			m.run.fail(m.index, w.broken)
		}
	}
	if w.broken != nil {
		e.tally.discarded++
	}
	return w.broken
}

func (e *End[M]) newWire() *wire {
	k := e.kind()
	w := &wire{path: []Segment{e.segment}, kind: k.String(), inspect: e.machine.run.Host.Inspector(k.message)}
	w.encoder = gob.NewEncoder(&w.buffer)
	for n := e.scope; n.parent != nil; n = n.parent {
		w.path = append(w.path, n.segment)
	}
	slices.Reverse(w.path)
	return w
}

func (e *End[M]) pack(l *link[M], sent letter[M]) error {
	m, w, box := e.machine, l.wire, &boxed[M]{sent.body}
	if w.inspect != nil {
		if err := w.inspect(reflect.ValueOf(&box.Body).Elem()); err != nil {
			return err
		}
	}
	w.buffer.Reset()
	if err := w.encoder.Encode(box); err != nil {
		return err
	}
	p := Parcel{Path: w.path, Type: w.kind, From: m.index, To: int(l.peer), Port: l.back, ID: sent.id, Body: w.buffer.Bytes()}
	if sent.due > 0 {
		p.Delay = max(sent.due-m.now(), 0)
	}
	return m.run.Host.Forward(p)
}

// decode reads the one message that body holds. It runs under machine.mu, and
// on no process's goroutine, so it catches a panic in the type's own unmarshaler.
func decode[M any](w *wire, body []byte) (got M, err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v", v)
		}
	}()
	var box boxed[M]
	w.buffer.Write(body)
	if err = w.decoder.Decode(&box); err == nil && w.buffer.Len() > 0 {
		err = fmt.Errorf("%d bytes are left over", w.buffer.Len())
	}
	return box.Body, err
}

// Deliver takes in a parcel from another host. It does not keep p.Body or p.Path.
// Calls must not overlap. An error means that the parcel makes no sense here.
func (in Inbox) Deliver(p Parcel) error {
	r := in.run
	if err := r.checkParcel(p); err != nil {
		return err
	}
	m := &r.machines[p.To]
	var due time.Duration
	if p.Delay > 0 || r.timed {
		due = later(m.now(), p.Delay)
	}
	m.mu.Lock()
	open, err := m.deliver(p, due)
	m.mu.Unlock()
	if !open {
		m.discardParcel(p)
	}
	return err
}

func (r *run) checkParcel(p Parcel) error {
	g := r.graph
	if p.To < 0 || p.To >= g.Len() || r.machines[p.To].remote {
		return fmt.Errorf("a message came for node %d, which does not run here", p.To)
	}
	if p.From < 0 || p.From >= g.Len() || !r.machines[p.From].remote {
		return fmt.Errorf("a message came from node %d, which is on no other host", p.From)
	}
	if p.Port < 0 || int(p.Port) >= g.Degree(p.To) {
		return fmt.Errorf("a message came on port %d of node %d, which has no such port", p.Port, p.To)
	}
	if peer, _ := g.Peer(p.To, p.Port); peer != p.From {
		return fmt.Errorf("a message from node %d came on port %d of node %d, which leads to node %d", p.From, p.Port, p.To, peer)
	}
	last := slices.IndexFunc(p.Path, func(s Segment) bool { return !s.Child })
	if last < 0 || last != len(p.Path)-1 || p.Delay < 0 {
		return fmt.Errorf("a message from node %d has a malformed address or delay", p.From)
	}
	return nil
}

// deliver needs machine.mu. It reports whether the end is still open.
func (m *machine) deliver(p Parcel, due time.Duration) (open bool, err error) {
	scope, gone := &m.root, m.root.closing
	last := len(p.Path) - 1
	for i := 0; i < last && !gone.closed; i++ {
		scope, gone = scope.descend(p.Path[i])
	}
	s := p.Path[last]
	if gone.closed || scope.slots.get(s) == nil && scope.past(s) {
		return false, nil
	}
	if scope.slots.get(s) == nil {
		scope.slots.put(s, &parcels{machine: m})
	}
	return scope.slots.get(s).(unpacker).unpack(p, due)
}

func (m *machine) discardParcel(p Parcel) {
	name := p.Path[len(p.Path)-1].Name
	m.run.addUp(name, tally{discarded: 1}, 0)
	if o := m.run.observer; o != nil {
		o.emit(m, Event{Kind: Discarded, Peer: p.From, Conn: name, ID: p.ID})
	}
}

// An unpacker is a slot that takes parcels. It needs machine.mu.
type unpacker interface {
	unpack(p Parcel, due time.Duration) (open bool, err error)
}

// parcels keeps the messages for an end whose type is not known here yet.
type parcels struct {
	machine *machine
	kept    []pair[time.Duration, Parcel]
}

func (ps *parcels) unpack(p Parcel, due time.Duration) (bool, error) {
	p.Body, p.Path = bytes.Clone(p.Body), slices.Clone(p.Path)
	ps.kept = append(ps.kept, pair[time.Duration, Parcel]{due, p})
	return true, nil
}

func (ps *parcels) shut() {
	ps.machine.mu.Lock()
	kept := ps.kept
	ps.kept = nil
	ps.machine.mu.Unlock()
	for _, k := range kept {
		ps.machine.discardParcel(k.value)
	}
}

// adopt takes over the parcels that came before the end was made.
func (e *End[M]) adopt(early *parcels) error {
	for _, k := range early.kept {
		if _, err := e.unpack(k.value, k.key); err != nil {
			return err
		}
	}
	early.kept = nil
	return nil
}

func (e *End[M]) unpack(p Parcel, due time.Duration) (bool, error) {
	if e.closing.closed {
		return false, nil
	}
	box := e.box.(*timedBox[M])
	l := box.remote[p.Port]
	if l == nil {
		if own := e.kind().String(); p.Type != own {
			return true, clash(e.segment.Name, own, p.Type)
		}
		l = &link[M]{from: int32(p.From), back: p.Port, wire: new(wire)}
		l.wire.decoder = gob.NewDecoder(&l.wire.buffer)
		if box.remote == nil {
			box.remote = map[topology.Port]*link[M]{}
		}
		box.remote[p.Port] = l
	}
	body, err := decode[M](l.wire, p.Body)
	if err != nil {
		return true, fmt.Errorf("a message from node %d on %q cannot be decoded: %w", p.From, e.segment.Name, err)
	}
	if !e.machine.run.Reorder {
		due = max(due, l.last)
		l.last = due
	}
	box.put(l, letter[M]{body: body, id: p.ID, due: due})
	e.machine.wakeOne(&e.receivers)
	return true, nil
}
