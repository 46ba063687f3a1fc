package trace

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/parley/parley/internal/sim/fault"
	"github.com/parley/parley/netsim"
)

// A layout is a diagram in the making.
type layout struct {
	diagram
	records []record
	laneOf  map[int]int // by node
	kindOf  func(*record) int
	timed   bool
	axis    *timeAxis // nil if the nodes share no clock

	floor    int         // no further point goes above this row
	free     []int       // by lane: the row after its last point
	justRead []bool      // by lane: that point is a receive
	arrowOf  map[int]int // by send: its latest arrow

	rounds  map[string]int64 // by conversation: the round that it is in
	lasting []lastingBand    // bands that have not ended, the earliest first
}

// layOut puts each event on the first row that is below its node's last event,
// below its send, and below every event that is known to be clearly earlier.
// But a send that directly follows a receive may share its row, so that a chain
// of replies reads as one line.
func layOut(r *recording) *diagram {
	l := &layout{
		diagram: diagram{Title: r.title, Replay: r.replay, Events: len(r.records)},
		records: r.records,
		timed:   slices.ContainsFunc(r.records, func(rec record) bool { return rec.Time != 0 }),
		axis:    newTimeAxis(r.records),
		arrowOf: make(map[int]int),
	}
	l.Kinds, l.kindOf = classify(r.records)
	l.addLanes(r)
	for i := range r.runs {
		if len(r.runs) > 1 {
			l.addRule(fmt.Sprint("run ", i+1))
		}
		first, end := r.span(i)
		l.addRun(&r.runs[i], first, end)
	}
	if l.axis != nil {
		for _, t := range l.axis.begins {
			l.Times = append(l.Times, clock(t))
		}
	}
	return &l.diagram
}

// addLanes makes a lane for every node that the recording mentions.
func (l *layout) addLanes(r *recording) {
	seen := make(map[int]bool)
	mention := func(nodes ...int) {
		for _, node := range nodes {
			if !seen[node] {
				seen[node] = false
			}
		}
	}
	for i := range r.records {
		rec := &r.records[i]
		seen[rec.Node] = true
		if isMessage(rec.Kind) {
			mention(rec.Peer)
		} else if f, ok := rec.Body.(fault.Fault); ok {
			mention(f.Nodes...)
		}
	}
	for i := range r.runs {
		for node := range r.runs[i].parts() {
			seen[node] = true
		}
	}
	l.laneOf = make(map[int]int, len(seen))
	for i, node := range slices.Sorted(maps.Keys(seen)) {
		l.laneOf[node] = i
		l.Lanes = append(l.Lanes, lane{Node: node, Name: r.name(node), Unseen: !seen[node]})
	}
	l.free, l.justRead = make([]int, len(l.Lanes)), make([]bool, len(l.Lanes))
}

// addRun lays out the run whose records lie between first and end.
func (l *layout) addRun(r *run, first, end int) {
	l.Outcomes = append(l.Outcomes, r.outcome())
	l.rounds = make(map[string]int64)
	for i := range l.Lanes {
		if !l.Lanes[i].Unseen {
			l.Lanes[i].begin(l.floor)
		}
	}
	b := r.blame(l.records[first:end])
	var now time.Duration
	// The errors that follow from the run's end may be observed before its cause.
	// They are held back, with the discards after them, and drawn below it.
	var aftermath []int
	held := make(map[int]bool) // by node
	for i := first; i < end; i++ {
		rec := &l.records[i]
		now = rec.Time
		l.endBands(now)
		for _, p := range b.before[i-first] {
			l.add(p, rec.Node, now)
		}
		if b.effects[i-first] || held[rec.Node] && rec.Kind == netsim.EventDiscard {
			held[rec.Node], aftermath = true, append(aftermath, i)
		} else {
			l.addRecord(i, b.causes[i-first])
		}
	}
	for _, node := range slices.Sorted(maps.Keys(b.last)) {
		for _, p := range b.last[node] {
			l.add(p, node, now)
		}
	}
	l.floor = l.Rows
	for _, i := range aftermath {
		l.addRecord(i, false)
	}
	l.endBands(fault.Forever)
}

// addRecord lays out the i-th record, which is bad if it is why the run failed.
func (l *layout) addRecord(i int, bad bool) {
	if rec := &l.records[i]; isMessage(rec.Kind) {
		l.addMessage(i)
	} else {
		l.addLocal(rec, bad)
	}
}

// add puts p on a node's lane, no higher than p.Row, and returns its index.
func (l *layout) add(p point, node int, at time.Duration) int {
	p.Lane = l.laneOf[node]
	next := l.free[p.Lane]
	if l.justRead[p.Lane] && p.is(netsim.EventSend) {
		next--
	}
	p.Row = max(p.Row, next, l.floor)
	if l.timed {
		p.Time = clock(at)
	}
	if l.axis != nil {
		p.Row = l.axis.place(at, p.is(netsim.EventCrash) || p.is(netsim.EventTimer), p.Row)
	}
	l.free[p.Lane], l.justRead[p.Lane] = p.Row+1, p.is(netsim.EventRecv)
	l.Rows = max(l.Rows, p.Row+1)
	l.Points = append(l.Points, p)
	return len(l.Points) - 1
}

func (p *point) is(k netsim.EventKind) bool { return p.Kind == k.String() }

// addMessage lays out the i-th record, which concerns a message.
func (l *layout) addMessage(i int) {
	rec := &l.records[i]
	if rec.Kind == netsim.EventDrop || rec.Kind == netsim.EventDuplicate {
		l.addLinkEvent(rec)
		return
	}
	l.enterRound(rec)
	p := point{Kind: rec.Kind.String(), Round: rec.Round}
	if rec.beginsMessage() {
		from, to := ends(rec.Event)
		a := arrow{ID: rec.ID, Kind: l.kindOf(rec), Conn: oneLine(rec.Conn), Text: rec.text, From: l.laneOf[from], To: l.laneOf[to]}
		if here := l.add(p, rec.Node, rec.Time); rec.Kind == netsim.EventSend {
			a.Tail, a.Head = here, absent
		} else {
			a.Tail, a.Head, a.Fate = absent, here, p.Kind
		}
		l.arrowOf[i], l.Arrows = len(l.Arrows), append(l.Arrows, a)
		return
	}
	if a := l.Arrows[l.arrowOf[rec.send]]; a.Fate != "" {
		a.Copy, a.Copied, a.LinkTime = true, false, ""
		l.arrowOf[rec.send], l.Arrows = len(l.Arrows), append(l.Arrows, a)
	}
	a := &l.Arrows[l.arrowOf[rec.send]]
	p.Row = l.Points[a.Tail].Row + 1
	a.Head, a.Fate = l.add(p, rec.Node, rec.Time), p.Kind
}

// addLinkEvent notes a drop or a copy on the arrow of its message. The copy gets
// an arrow when it arrives.
func (l *layout) addLinkEvent(rec *record) {
	if rec.send == noSend {
		return
	}
	a := &l.Arrows[l.arrowOf[rec.send]]
	if rec.Kind == netsim.EventDrop {
		a.Fate = rec.Kind.String()
	} else {
		a.Copied = true
	}
	if l.timed {
		a.LinkTime = clock(rec.Time)
	}
}

// addLocal lays out an event that concerns no message.
func (l *layout) addLocal(rec *record, bad bool) {
	if f, ok := rec.Body.(fault.Fault); ok {
		l.addFault(f, rec.Node, rec.Time)
		return
	}
	p := l.Points[l.add(point{Kind: rec.Kind.String(), Text: rec.text, Lines: rec.lines, Bad: bad}, rec.Node, rec.Time)]
	switch rec.Kind {
	case netsim.EventCrash, netsim.EventReturn:
		l.Lanes[p.Lane].end(p.Row)
	case netsim.EventRestart:
		l.Lanes[p.Lane].begin(p.Row)
	}
}

// enterRound draws a rule if rec is the first of a round. A receipt may be
// observed late, so only a send can show that the count has started again.
func (l *layout) enterRound(rec *record) {
	current := l.rounds[rec.Conn]
	if rec.Round > current || rec.Round != 0 && rec.Round < current && rec.Kind == netsim.EventSend {
		l.rounds[rec.Conn] = rec.Round
		l.addRule(fmt.Sprint("round ", rec.Round))
	}
}

// addRule draws a line under all that is laid out so far.
func (l *layout) addRule(text string) {
	l.floor = l.Rows
	if n := len(l.Rules); n > 0 && l.Rules[n-1].Row == l.floor {
		l.Rules[n-1].Text += ", " + text
		return
	}
	l.Rules = append(l.Rules, rule{l.floor, text})
}

func (n *lane) alive() bool { return len(n.Lives) > 0 && n.Lives[len(n.Lives)-1].Bottom == absent }

func (n *lane) begin(row int) {
	if !n.alive() {
		n.Lives = append(n.Lives, life{row, absent})
	}
}

func (n *lane) end(row int) {
	if n.alive() {
		n.Lives[len(n.Lives)-1].Bottom = row
	}
}
