package sim

import (
	"cmp"
	"slices"
	"time"
)

// A virtualBox holds messages from the moment that they are sent, so that the
// engine's queue, which serves every type, needs only a number for each. Cells are
// numbered from 1, which leaves 0 for the end of a list.
type virtualBox[M any] struct {
	cells       []cell[M]
	first, last int32 // the list of those that have landed
	free        int32 // the list of those that are empty
	full        int32 // how many are not
}

type cell[M any] struct {
	body   M
	id     uint64
	origin origin
	next   int32
	full   bool
}

func (b *virtualBox[M]) put(l *link[M], sent letter[M]) int32 {
	if b.free == 0 {
		b.cells = append(b.cells, cell[M]{})
		b.free = int32(len(b.cells))
	}
	i := b.free
	c := &b.cells[i-1]
	b.free, *c = c.next, cell[M]{body: sent.body, id: sent.id, origin: l.origin(), full: true}
	b.full++
	return i
}

func (b *virtualBox[M]) land(i int32) {
	if b.first == 0 {
		b.first = i
	} else {
		b.cells[b.last-1].next = i
	}
	b.last = i
}

func (b *virtualBox[M]) take() (msg Message[M], id uint64, due time.Duration) {
	i := b.first
	if i == 0 {
		return msg, 0, forever
	}
	c := &b.cells[i-1]
	msg, id, b.first = message(c.origin, c.body), c.id, c.next
	*c, b.free = cell[M]{next: b.free}, i
	b.full--
	return msg, id, taken
}

func (b *virtualBox[M]) empty() bool { return b.full == 0 }

func (b *virtualBox[M]) drain(f func(Message[M], uint64)) {
	slices.SortFunc(b.cells, func(x, y cell[M]) int { return cmp.Compare(x.id, y.id) })
	for _, c := range b.cells {
		if c.full {
			f(message(c.origin, c.body), c.id)
		}
	}
}

// A flight is a message between its send and its arrival, on the virtual engine.
type flight struct {
	to   destination
	cell int32
}

// A destination is an End of any type, or a timer.
type destination interface {
	// land makes the flight's cell arrive.
	land(cell int32)
	// gone reports whether landing would change nothing, and since when.
	gone() closing
}

// expect is accept on the virtual engine.
func (e *End[M]) expect(l *link[M], sent letter[M]) bool {
	m, r := e.machine, e.machine.run
	f := flight{to: e}
	m.mu.Lock()
	open := !e.closing.closed
	if open {
		f.cell = e.virtual.put(l, sent)
	}
	m.mu.Unlock()
	switch t := r.taking(); {
	case t == nil || t.ended:
	case r.chosen != nil:
		r.chosen.post(f, e.address(), int(l.from), m.index, l.back)
	case open:
		t.timeline.post(f, max(sent.due, m.now()), l.back == Self)
	}
	return open
}

func (e *End[M]) land(cell int32) {
	m := e.machine
	m.mu.Lock()
	if !e.closing.closed {
		e.virtual.land(cell)
		if m.run.chosen != nil {
			m.wakeAll(&e.receivers) // any of them may be the one that gets it
		} else {
			m.wakeOne(&e.receivers)
		}
	}
	m.mu.Unlock()
}

// landEarly spares a receiver its wait, if it can. It needs machine.mu.
func (e *End[M]) landEarly() bool {
	t := e.machine.run.taking()
	if t == nil || e.receivers.first != nil {
		return false
	}
	cell := t.timeline.shortcut(e.machine, e)
	if cell != 0 {
		e.virtual.land(cell)
	}
	return cell != 0
}

func (e *End[M]) gone() closing { return e.closing }
