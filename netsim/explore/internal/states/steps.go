package states

import "slices"

// A Kind says what happens in a step.
type Kind uint8

// The kinds of step. Those of a [Failure] are the first five.
const (
	Start   Kind = iota
	Restart      // a node that is down starts again
	Deliver
	Fire
	Crash
	repeat // a message is delivered, and a copy stays on its way
	drop
)

// A step is something that can happen at a cell.
type step struct {
	kind  Kind
	cost  cost
	when  condition
	node  uint8
	next  uint32     // the node's cell afterwards, without what it sends itself
	facts *batch     // what it tells; may be nil
	sends []*message // what it sends
	fails bool       // its move has an error

	message *message // the one that arrives or is lost
	move    *move    // nil if the machine is not called
	cut     int32    // if not 0, the node crashes after so many of the move's effects
}

// A condition says in which rows a step of a cell can be taken.
type condition uint8

const (
	always    condition = iota
	whenBusy            // some cell is
	whenQuiet           // none is
)

// A lister lists the steps of one cell.
type lister struct {
	*pass
	from   *cell
	mortal bool
}

// list fills in the steps of c.
func (p *pass) list(c *cell) {
	node := c.local.node
	mortal := p.Budget.Crashes > 0 && (p.Mortal == nil || slices.Contains(p.Mortal, node))
	l := lister{pass: p, from: c, mortal: mortal}
	p.listing = p.listing[:0]
	switch status := c.local.status; {
	case status == unstarted:
		l.turns(step{kind: Start}, input{}, c.inbox)
		c.eager = !slices.ContainsFunc(p.listing, func(s step) bool { return s.facts != nil })
	case status == down && p.Budget.Restarts > 0:
		l.turns(step{kind: Restart, cost: aRestart}, input{}, c.inbox)
	case c.local.armed:
		l.timeouts()
	}
	if c.local.status != unstarted {
		l.arrivals()
	}
	if mortal && (c.local.status == unstarted || c.local.status == up) {
		l.add(step{kind: Crash, cost: aCrash}, p.idle(node, down, c.local.disk), c.inbox)
	}
	c.steps, c.listed = slices.Clone(p.listing), true
	p.meter.charge(cap(c.steps) * sizeOf[step]())
}

func (l lister) timeouts() {
	in := input{timeout: true}
	if l.Budget.Timeouts == Unlimited {
		l.turns(step{kind: Fire}, in, l.from.inbox)
		return
	}
	l.turns(step{kind: Fire, when: whenQuiet}, in, l.from.inbox)
	l.turns(step{kind: Fire, when: whenBusy, cost: anEarlyTimeout}, in, l.from.inbox)
}

// arrivals lists what can happen to each message that may come next.
func (l lister) arrivals() {
	inbox := l.from.inbox
	for i, m := range inbox {
		if i > 0 && (inbox[i-1] == m || !l.Reorder && inbox[i-1].port == m.port) {
			continue
		}
		rest := inbox
		if !l.Unreliable {
			rest = slices.Concat(inbox[:i], inbox[i+1:])
		}
		l.arrival(m, rest)
	}
}

// arrival lists what can happen to m, after which the rest are still on their way.
//
// A lazy pass neither loses a message nor delivers one that would change nothing. For
// safety that is as good as either, since the message need never arrive.
func (l lister) arrival(m *message, rest []*message) {
	here, in := l.from.local, input{message: m}
	if l.ignores(here, m) {
		if !l.lazy {
			l.add(step{kind: Deliver, message: m}, here, rest)
		}
		return
	}
	l.turns(step{kind: Deliver, message: m}, in, rest)
	if l.Budget.Duplicates > 0 {
		l.turns(step{kind: repeat, message: m, cost: aDuplicate}, in, l.from.inbox)
	}
	if l.Budget.Drops > 0 && !l.lazy {
		l.add(step{kind: drop, message: m, cost: aDrop}, here, rest)
	}
}

// turns lists a step like s for each move that the input gives, and for each place at
// which a crash can cut that short.
func (l lister) turns(s step, in input, inbox []*message) {
	for _, m := range l.movesOf(l.from.local, in) {
		s.move, s.facts, s.sends, s.fails = m, m.facts, m.sends, m.err != nil
		l.add(s, m.to, inbox)
		for done := 1; l.mortal && done <= m.effects(); done++ {
			l.cut(s, done, inbox)
		}
	}
}

// cut lists the step in which the node crashes when so many effects of s are done.
func (l lister) cut(s step, done int, inbox []*message) {
	m := s.move
	unsent := min(m.effects()-done, len(m.sends))
	s.cut, s.cost, s.sends = int32(done), s.cost|aCrash, m.sends[:len(m.sends)-unsent]
	if done <= len(m.writes) {
		s.facts = nil
	}
	kept := m.from.disk.after(m.writes[:min(done, len(m.writes))])
	l.add(s, l.idle(m.from.node, down, kept), inbox)
}

// add lists a step that leaves the node with this local and these messages.
func (l lister) add(s step, to *local, inbox []*message) {
	if l.meter.check() != nil {
		return // the search is over, and no verdict will rest on this list
	}
	here := l.from.local
	if to != here && !slices.Contains(here.next, to) {
		here.next = append(here.next, to)
		l.meter.keep(12)
	}
	s.node, s.next = uint8(here.node), l.cell(to, l.draft(inbox))
	l.listing = append(l.listing, s)
}
