package states

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// A cell is a local, and the messages on their way to it.
type cell struct {
	steps  []step
	posted []posting // the cells with one message more, as far as they are known
	listed bool      // steps is filled in
	eager  bool      // it is unstarted, and nobody can see when it starts
	busy   bool      // something is bound to happen here that is no time-out

	local *local
	inbox []*message // by link and then age, or by id if links reorder
}

type posting struct{ message, cell uint32 }

// cell returns the number of the one cell with this local and these messages. It
// reorders inbox, and does not keep it.
func (p *pass) cell(l *local, inbox []*message) uint32 {
	inbox = slices.DeleteFunc(inbox, func(m *message) bool { return p.discards(l, m) })
	if p.Reorder {
		slices.SortFunc(inbox, func(a, b *message) int { return cmp.Compare(a.id, b.id) })
	} else {
		slices.SortStableFunc(inbox, func(a, b *message) int { return cmp.Compare(a.port, b.port) })
	}
	if p.Unreliable {
		inbox = slices.Compact(inbox) // one copy arrives any number of times
	}
	p.key = binary.AppendUvarint(p.key[:0], uint64(l.id))
	for _, m := range inbox {
		p.key = binary.AppendUvarint(p.key, uint64(m.id))
	}
	if n, known := p.cellNumbers[string(p.key)]; known {
		return n
	}
	n := uint32(len(p.cells))
	busy := l.status == unstarted || len(inbox) > 0 && !p.Unreliable
	p.cellNumbers[string(p.key)] = n
	p.cells = append(p.cells, &cell{local: l, inbox: slices.Clone(inbox), busy: busy})
	p.meter.charge(entryBytes + sizeOf[cell]() + len(p.key) + 8*len(inbox))
	return n
}

// post returns the number of the cell that has one message more than the n-th.
func (p *pass) post(n uint32, m *message) uint32 {
	c := p.cells[n]
	for _, known := range c.posted {
		if known.message == uint32(m.id) {
			return known.cell
		}
	}
	next := p.cell(c.local, append(p.draft(c.inbox), m))
	c.posted = append(c.posted, posting{uint32(m.id), next})
	p.meter.charge(12)
	return next
}

// draft returns a copy of inbox that is valid until the next call.
func (p *pass) draft(inbox []*message) []*message {
	p.drafted = append(slices.Grow(p.drafted[:0], len(inbox)+1), inbox...)
	return p.drafted
}
