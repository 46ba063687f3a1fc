package states

import (
	"slices"

	"github.com/parley/parley/netsim/internal/plain"
	"github.com/parley/parley/netsim/internal/turn"
)

// A move is one turn of a machine, with one result for each of its calls of Choose.
type move struct {
	from  *local
	in    input
	picks []int

	to      *local
	writes  []turn.Write
	facts   *batch // nil if it told none
	sends   []*message
	retimes bool  // it set the timer, or stopped one that was set
	err     error // if not nil, the turn had no effect
}

type moveKey struct {
	from *local
	in   input
}

// effects counts the things that the move does, after each of which its node may crash:
// its writes, then the telling of its facts, and then its sends.
func (m *move) effects() int {
	if m.facts != nil {
		return len(m.writes) + 1 + len(m.sends)
	}
	return len(m.writes) + len(m.sends)
}

// movesOf returns the turns that an input can give.
func (t *tables) movesOf(l *local, in input) []*move {
	if known, ok := t.moves[moveKey{l, in}]; ok {
		return known
	}
	var moves []*move
	var picks []int
	for more := true; more; {
		if err := t.meter.check(); err != nil {
			moves = append(moves, &move{from: l, in: in, to: l, err: refusal{err}})
			break
		}
		// With room to spare, append shares memory wherever it can, and the encoder sees that.
		m, h := t.take(l, in, picks, plain.Roomy)
		moves = append(moves, m)
		t.meter.keep(m.size())
		picks, more = h.nextPicks()
	}
	t.moves[moveKey{l, in}] = moves
	t.moveList = append(t.moveList, moves...)
	return moves
}

func (m *move) size() int {
	size := entryBytes + sizeOf[move]() + 8*(len(m.picks)+len(m.sends))
	for _, w := range m.writes {
		size += sizeOf[turn.Write]() + len(w.Key) + len(w.Value)
	}
	if p, ok := m.err.(panicked); ok { //nolint:errorlint // guard does not wrap it
		size += cap(p.stack)
	}
	return size
}

// take calls a copy of the machine of l, or of a new one if the node is not up.
func (t *tables) take(l *local, in input, picks []int, fit plain.Fit) (*move, *host) {
	value := l.value
	if l.status != up {
		value = t.Program.machines[l.node]
	}
	value = plain.Clone(value, fit)
	h := &host{graph: t.Program.graph, node: l.node, disk: l.disk, fit: fit, picks: slices.Clone(picks)}
	out, err := t.Program.call(value, h, in)
	m := &move{from: l, in: in, picks: h.picks[:len(h.counts)]}
	if err == nil {
		err = t.enter(m, value, out)
	}
	if err != nil {
		*m = move{from: l, in: in, picks: m.picks, to: l, err: err}
	}
	return m, h
}

// enter puts what a turn did in the tables, and in m. The turn left its machine as value.
func (t *tables) enter(m *move, value any, out output) (err error) {
	l := m.from
	for _, s := range out.sends {
		msg, err := t.message(l.node, s)
		if err != nil {
			return err
		}
		m.sends = append(m.sends, msg)
	}
	if len(out.Facts) > 0 {
		m.facts, err = t.monitors.batch(l.node, out.Facts)
		if err != nil {
			return err
		}
	}
	wasArmed := l.armed && !m.in.timeout
	armed := out.Timer == turn.Set || out.Timer == turn.Untouched && wasArmed
	m.writes = out.Writes
	m.retimes = out.Timer == turn.Set || out.Timer == turn.Stopped && wasArmed
	if out.Finished {
		m.to = t.idle(l.node, finished, nil)
		return nil
	}
	m.to, err = t.running(l.node, value, armed, l.disk.after(m.writes))
	return err
}

// ignores reports whether the arrival of a message at l changes nothing.
func (t *tables) ignores(l *local, msg *message) bool {
	if l.status != up {
		return l.status != unstarted // which keeps it for later
	}
	moves := t.movesOf(l, input{message: msg})
	m := moves[0]
	return len(moves) == 1 && m.err == nil && m.to == l && !m.retimes && m.effects() == 0
}
