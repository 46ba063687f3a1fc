package trace

import (
	"fmt"
	"slices"
	"time"

	"github.com/parley/parley/internal/sim/fault"
	"github.com/parley/parley/netsim"
)

// A layout is a diagram in the making.
type layout struct {
	diagram
	laneOf map[actor]int
	tracks []track // by lane
	kindOf func(*record) int
	floor  int // no further point goes above this row
	runLayout
}

// A runLayout is the part of a layout that begins again with each run.
type runLayout struct {
	run     *run
	timed   bool
	axis    *timeAxis        // nil if the nodes share no clock
	arrowOf map[int]int      // by send: its latest arrow
	rounds  map[string]int64 // by conversation: the round that it is in
	lasting []lastingBand    // bands that have not ended, the earliest first
	cycling bool             // the last of the Cycles has not ended
}

// layOut puts each event on the first row that is below its node's last event,
// below its send, and below every event that is known to be clearly earlier.
// But a send that directly follows a receive may share its row, so that a chain
// of replies reads as one line.
func layOut(r *recording) *diagram {
	l := &layout{diagram: diagram{Title: r.title, Replay: r.replay}}
	steps := make([][]step, len(r.runs))
	for i := range r.runs {
		steps[i] = r.runs[i].steps()
	}
	l.Kinds, l.kindOf = classify(r.records)
	l.addLanes(r, steps)
	for i := range r.runs {
		if len(r.runs) > 1 {
			l.addRule(fmt.Sprint("run ", i+1))
		}
		l.addRun(&r.runs[i], steps[i])
	}
	return &l.diagram
}

func (l *layout) addRun(r *run, steps []step) {
	l.Events += len(r.records)
	l.Outcomes = append(l.Outcomes, r.outcome())
	l.runLayout = runLayout{
		run:     r,
		timed:   slices.ContainsFunc(r.records, func(rec record) bool { return rec.Time != 0 }),
		axis:    newTimeAxis(r.records, l.Rows),
		arrowOf: make(map[int]int),
		rounds:  make(map[string]int64),
	}
	l.beginLives(steps)
	ending := false // the last step was part of the outcome
	for _, s := range steps {
		// The outcome has rows of its own, so that all that follows the end is below it.
		if s.ends != ending {
			l.floor = l.Rows
		}
		ending = s.ends
		if s.ends || r.records[s.record].late {
			l.endCycle()
		}
		l.addStep(s)
	}
	l.endCycle()
	l.endBands(fault.Forever)
	if l.axis != nil {
		l.Times = l.axis.appendTimes(l.Times)
	}
}

func (l *layout) addStep(s step) {
	if s.record == absent {
		l.endBands(s.time)
		l.add(s.point, s.actor, s.time)
		return
	}
	rec := &l.run.records[s.record]
	l.endBands(rec.Time)
	f, isFault := rec.Body.(fault.Fault)
	switch {
	case rec.Kind == netsim.EventDrop || rec.Kind == netsim.EventDuplicate:
		l.addLinkEvent(rec)
	case isMessage(rec.Kind):
		l.addMessage(s.record)
	case isFault:
		l.addFault(f, rec.actor(), rec.Time)
	case rec.beginsCycle():
		l.beginCycle(rec)
	default:
		l.addEvent(rec, point{Text: rec.text, Lines: rec.lines, Bad: s.cause})
	}
}

// addEvent completes p as the point of rec, adds it, and returns its index.
func (l *layout) addEvent(rec *record, p point) int {
	p.Kind, p.Round, p.Late = rec.Kind.String(), rec.Round, rec.late && !p.Bad
	i := l.add(p, rec.actor(), rec.Time)
	l.updateLives(rec, &l.Points[i])
	return i
}

// add puts p on an actor's lane, no higher than p.Row, and returns its index.
func (l *layout) add(p point, a actor, at time.Duration) int {
	p.Lane, p.Run, p.Repeats = l.laneOf[a], len(l.Outcomes)-1, l.cycling
	own := &l.tracks[p.Lane]
	host := &l.tracks[own.host]
	next := own.free
	if own.justRead && p.is(netsim.EventSend) {
		next--
	}
	p.Row = max(p.Row, next, own.jobsFree, l.floor)
	if own != host { // a node and the jobs on it keep their order
		p.Row = max(p.Row, host.free)
	}
	if l.timed {
		p.Time = clock(at)
	}
	if l.axis != nil {
		p.Row = l.axis.place(at, p.is(netsim.EventCrash) || p.is(netsim.EventTimer), p.Row)
	}
	own.free, own.justRead = p.Row+1, p.is(netsim.EventRecv)
	if own != host {
		host.jobsFree = max(host.jobsFree, own.free)
	}
	l.Rows = max(l.Rows, p.Row+1)
	l.Points = append(l.Points, p)
	return len(l.Points) - 1
}

func (p *point) is(k netsim.EventKind) bool { return p.Kind == k.String() }

// addMessage lays out the i-th record, which is the send or the arrival of a message.
func (l *layout) addMessage(i int) {
	rec := &l.run.records[i]
	l.enterRound(rec)
	if rec.beginsMessage() {
		from, to := rec.ends()
		a := arrow{ID: rec.ID, Kind: l.kindOf(rec), Conn: oneLine(rec.Conn), Text: rec.text, From: l.laneOf[from], To: l.laneOf[to]}
		here := l.addEvent(rec, point{})
		if rec.Kind == netsim.EventSend {
			a.Tail, a.Head = here, absent
		} else {
			a.Tail, a.Head, a.Fate = absent, here, rec.Kind.String()
		}
		l.arrowOf[i], l.Arrows = len(l.Arrows), append(l.Arrows, a)
		return
	}
	a := l.openArrow(rec.send)
	a.Head, a.Fate = l.addEvent(rec, point{Row: l.Points[a.Tail].Row + 1}), rec.Kind.String()
}

// openArrow returns an arrow of a send that has no fate yet. Each fate after the first is a copy's.
func (l *layout) openArrow(send int) *arrow {
	if a := l.Arrows[l.arrowOf[send]]; a.Fate != "" {
		a.Head, a.Fate, a.Copy, a.Copied, a.LinkTime = absent, "", true, false, ""
		l.arrowOf[send], l.Arrows = len(l.Arrows), append(l.Arrows, a)
	}
	return &l.Arrows[l.arrowOf[send]]
}

// addLinkEvent notes a drop or a copy on the arrow of its message. The copy gets
// an arrow when it arrives.
func (l *layout) addLinkEvent(rec *record) {
	if rec.send == noSend {
		return
	}
	a := &l.Arrows[l.arrowOf[rec.send]]
	if rec.Kind == netsim.EventDrop {
		a = l.openArrow(rec.send)
		a.Fate = rec.Kind.String()
	} else {
		a.Copied = true
	}
	if l.timed {
		a.LinkTime = clock(rec.Time)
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
