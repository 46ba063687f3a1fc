package states

import (
	"fmt"
	"slices"
)

// A pass is one search, breadth first, under one set of messages that matter.
type pass struct {
	*tables
	lazy bool // see lister.arrival; it is sound only while nothing is owed

	cells       []*cell
	cellNumbers map[string]uint32
	budgets     budgets
	rows        rowSet
	preliminary int   // rows that only lead to an eager start, and do not count as states
	owing       graph // the steps from rows that owe something, but for faults

	// These are reused from call to call.
	key     []byte
	drafted []*message
	listing []step
	offer   []*step
	next    row
}

// A counterexample is a run that fails: a path from the first row, and perhaps a cycle.
type counterexample struct {
	err         error
	owed        bool // err is from Owed
	path, cycle []*step
}

func newPass(t *tables, lazy bool) *pass {
	t.meter.pass = 0
	p := &pass{
		tables:      t,
		lazy:        lazy,
		cellNumbers: map[string]uint32{},
		budgets:     budgets{meter: &t.meter, numbers: map[Budget]uint32{}},
		rows:        rowSet{meter: &t.meter, width: t.nodes + 2},
		next:        make(row, t.nodes+2),
	}
	first := make(row, t.nodes+2)
	for node := range first.cells() {
		first[node] = p.cell(t.idle(node, unstarted, nil), nil)
	}
	*first.budget() = p.budgets.number(t.Budget)
	p.rows.add(first, 0)
	return p
}

// run returns a counterexample, or else nil if every row is sound. Either rests only on
// guesses that are right. On a link that keeps order, a wrong one can invent a failure.
func (p *pass) run() (*counterexample, error) {
	found, err := p.visitAll()
	if err != nil {
		return nil, err
	}
	if err := p.checkGuesses(); err != nil {
		return nil, err
	}
	if found == nil {
		found = p.findLivelock()
	}
	return found, p.meter.check()
}

func (p *pass) visitAll() (*counterexample, error) {
	for at := uint32(0); at < p.rows.count; at++ {
		if err := p.checkLimits(at); err != nil {
			return nil, err
		}
		if at >= firstLookAhead && at&(at-1) == 0 {
			if found, err := p.lookAhead(int(at)); found != nil || err != nil {
				return found, err
			}
		}
		if found, err := p.visit(at); found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}

func (p *pass) checkLimits(at uint32) error {
	states := p.rows.len() - p.preliminary
	if int(at)-p.preliminary >= p.MaxStates || states > mostRows {
		return fmt.Errorf("%w after MaxStates(%d)", errLimit, min(p.MaxStates, mostRows))
	}
	if at%1024 == 0 && p.Progress != nil {
		p.Progress(states)
	}
	return p.meter.check()
}

// mostRows leaves room in a row's number for all that one more visit can add.
const mostRows = 1<<31 - 1

// visit checks a row, and adds the rows that follow it.
func (p *pass) visit(at uint32) (*counterexample, error) {
	r := p.rows.row(at)
	debt := p.owed(r)
	if debt != nil && p.lazy {
		return nil, errOwed
	}
	if debt != nil && p.atRest(r) {
		return &counterexample{err: debt, owed: true, path: p.pathTo(at)}, nil
	}
	steps, eager := p.enabled(r)
	if eager {
		p.preliminary++
	}
	for _, s := range steps {
		if err := p.apply(r, s, p.next); err != nil {
			return &counterexample{err: err, path: append(p.pathTo(at), s)}, nil
		}
		to := at
		if !slices.Equal(p.next, r) {
			to = p.rows.add(p.next, at)
		}
		if debt != nil && s.cost == 0 { // a budget only shrinks, so no cycle has a fault
			p.meter.charge(p.owing.addEdge(at, to))
		}
	}
	return nil, nil
}

// enabled returns the steps that can be taken from r, which are valid until the next
// call. If some node's start is eager, they are those of that node alone: it comes in
// every run, and no other step can tell when.
func (p *pass) enabled(r row) (steps []*step, eager bool) {
	cells, barred := r.cells(), whenBusy
	for node, n := range cells {
		c := p.cells[n]
		if !c.listed {
			p.list(c)
		}
		if c.busy {
			barred = whenQuiet
		}
		if c.eager {
			cells, eager = cells[node:node+1], true
			break
		}
	}
	steps = p.offer[:0]
	for _, n := range cells {
		own := p.cells[n].steps
		for i := range own {
			if s := &own[i]; s.when != barred && (s.cost == 0 || p.affords(r, s)) {
				steps = append(steps, s)
			}
		}
	}
	p.offer = steps
	return steps, eager
}

func (p *pass) affords(r row, s *step) bool {
	_, ok := p.budgets.pay(*r.budget(), s.cost)
	return ok
}

// apply sets next to the row that follows r by s, or returns the error of that step.
func (p *pass) apply(r row, s *step, next row) error {
	if s.fails {
		return s.move.err
	}
	copy(next, r)
	next[s.node] = s.next
	if s.cost != 0 {
		*next.budget(), _ = p.budgets.pay(*r.budget(), s.cost)
	}
	if s.facts != nil {
		v := p.monitors.observe(hearing{int(*r.monitor()), s.facts})
		if v.err != nil {
			return v.err
		}
		*next.monitor() = v.next
	}
	for _, m := range s.sends {
		next[m.to] = p.post(next[m.to], m)
	}
	return nil
}

// owed returns what must still happen in r, or nil.
func (p *pass) owed(r row) error {
	d := debtor{monitor: *r.monitor()}
	for node := 0; p.Budget.Crashes > 0 && node < p.nodes; node++ {
		if p.cells[r[node]].local.status == down {
			d.down |= 1 << node
		}
	}
	return p.monitors.owed(d)
}

// atRest reports whether a run may end in r, since nothing is bound to happen there.
func (p *pass) atRest(r row) bool {
	return !slices.ContainsFunc(r.cells(), func(n uint32) bool { return p.cells[n].busy || p.cells[n].local.armed })
}

// pathTo returns the steps from the first row to the given one. No path is shorter.
func (p *pass) pathTo(at uint32) []*step {
	var path []*step
	for ; at != 0; at = p.rows.parent(at) {
		from, to := p.rows.row(p.rows.parent(at)), p.rows.row(at)
		steps, _ := p.enabled(from)
		i := slices.IndexFunc(steps, func(s *step) bool { return p.apply(from, s, p.next) == nil && slices.Equal(p.next, to) })
		path = append(path, steps[i])
	}
	slices.Reverse(path)
	return path
}
