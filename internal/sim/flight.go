package sim

import (
	"cmp"
	"slices"
	"time"
)

// A virtualBox holds messages from the moment that they are sent, so that the
// engine's queue, which serves every type, needs only a number for each.
type virtualBox[M any] struct {
	cells  []cell[M]
	free   []int32
	landed ring[int32]
}

type cell[M any] struct {
	delivery[M]
	full bool
}

func (b *virtualBox[M]) put(l *link[M], sent letter[M]) int32 {
	c := cell[M]{delivery[M]{l.message(sent.body), sent.id}, true}
	if last := len(b.free) - 1; last >= 0 {
		i := b.free[last]
		b.free, b.cells[i] = b.free[:last], c
		return i
	}
	b.cells = append(b.cells, c)
	return int32(len(b.cells) - 1)
}

func (b *virtualBox[M]) take() (msg Message[M], id uint64, due time.Duration) {
	if b.landed.size == 0 {
		return msg, 0, forever
	}
	i := b.landed.pop()
	got := b.cells[i]
	b.cells[i], b.free = cell[M]{}, append(b.free, i)
	return got.msg, got.id, taken
}

func (b *virtualBox[M]) empty() bool { return len(b.free) == len(b.cells) }

func (b *virtualBox[M]) drain(f func(Message[M], uint64)) {
	slices.SortFunc(b.cells, func(x, y cell[M]) int { return cmp.Compare(x.id, y.id) })
	for _, c := range b.cells {
		if c.full {
			f(c.msg, c.id)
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
		f.cell = e.box.put(l, sent)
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
		e.box.(*virtualBox[M]).landed.push(cell)
		if m.run.chosen != nil {
			m.wakeAll(&e.receivers) // any of them may be the one that gets it
		} else {
			m.wakeOne(&e.receivers)
		}
	}
	m.mu.Unlock()
}

func (e *End[M]) gone() closing { return e.closing }
