package trace

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/parley/parley/netsim"
)

// The kinds of point that tell of the outcome, and are no kind of event.
const (
	failurePoint = "failure" // the node ended the run with an error that its process did not return at once
	waitPoint    = "wait"    // one of its goroutines was waiting when the run ended
	stopPoint    = "stop"    // it called Stop
	cyclePoint   = "cycle"   // the steps of a livelock begin here
)

// A step is one thing to lay out: a record, or a node's part in the outcome.
type step struct {
	record int  // absent for a part in the outcome
	cause  bool // the record is why the run failed
	ends   bool // it shows how a run or an attempt ended
	part
}

// A part is a point that shows what an actor had to do with the outcome.
type part struct {
	actor actor
	point point
	time  time.Duration
}

// steps returns the run in the order in which it is drawn: the records as they were
// observed, with each host's outcome at the moment at which it ended. The errors that
// follow the end are no cause, whatever they say, and are not marked.
func (r *run) steps() []step {
	b := newBlame(r)
	for i := range r.endings {
		b.addEnding(&r.endings[i])
	}
	b.raiseWaits()
	steps := make([]step, 0, len(r.records))
	for i := range r.records {
		steps = append(steps, b.before[i]...)
		if !b.moved[i] {
			steps = append(steps, step{record: i, cause: i == b.firstError, ends: i == b.firstError})
		}
	}
	return append(steps, b.before[len(r.records)]...)
}

// A blame says where among a run's records its outcome shows.
type blame struct {
	*run
	returns    map[actor]int // the return of the last life
	firstLate  map[actor]int // the first record after the end, but for discards
	firstError int           // the return that will end a run which is still unwinding, or absent
	cyclic     bool

	before map[int][]step // by record: the steps that come just before it
	moved  map[int]bool   // the records that are among those steps
}

func newBlame(r *run) *blame {
	b := &blame{
		run: r, returns: make(map[actor]int), firstLate: make(map[actor]int), firstError: absent,
		before: make(map[int][]step), moved: make(map[int]bool),
	}
	for i := range r.records {
		rec := &r.records[i]
		if _, seen := b.firstLate[rec.actor()]; !seen && rec.late && rec.Kind != netsim.EventDiscard {
			b.firstLate[rec.actor()] = i
		}
		b.cyclic = b.cyclic || rec.beginsCycle()
		switch rec.Kind {
		case netsim.EventRestart:
			delete(b.returns, rec.actor())
		case netsim.EventReturn:
			b.returns[rec.actor()] = i
			if len(r.endings) == 0 && b.firstError == absent && rec.endsRun() {
				b.firstError = i
			}
		}
	}
	return b
}

// endsRun reports whether a return has an error of its own. That of a job's node
// ends only an attempt.
func (rec *record) endsRun() bool {
	return rec.Job == "" && rec.err() != nil && !errors.Is(rec.err(), context.Canceled)
}

func (b *blame) addEnding(e *ending) {
	culprit := e.culprit()
	if culprit != nobody {
		b.addFailure(e, actor{node: culprit})
	} else if e.Stopped && e.Node != nobody {
		b.addPart(e.at, actor{node: e.Node}, point{Kind: stopPoint, Text: "called Stop"})
	}
	// Where one node or a livelock is at fault, the waiters are bystanders.
	bad := e.Err != nil && culprit == nobody && !b.cyclic
	for _, w := range e.Waiting {
		if !carriesJob(w.Conn) {
			b.addPart(e.at, actorOf(w.Node, w.Job, w.JobNode), waiting(w, bad))
		}
	}
}

// addFailure marks the culprit's return if that is the failure itself. A process that
// did more after the run had ended gets a point of its own, at the end.
func (b *blame) addFailure(e *ending, culprit actor) {
	i, returned := b.returns[culprit]
	at := e.at
	if returned && (e.Late || i < at) {
		at = i
	}
	prompt := at == i || b.firstLate[culprit] == i
	if returned && prompt && errors.Is(e.Err, b.records[i].err()) {
		b.before[at], b.moved[i] = append(b.before[at], step{record: i, cause: true, ends: true}), true
		return
	}
	p := failing(culprit.node, e.text)
	p.Late = e.Late
	b.addPart(at, culprit, p)
}

// raiseWaits moves the notes that say where a job's nodes were waiting to the end of
// their attempt. The engine makes them only once those nodes have returned.
func (b *blame) raiseWaits() {
	ended := make(map[actor]int) // by member and job: the first record after the end
	for i := range b.records {
		rec := &b.records[i]
		share := actor{node: rec.Node, job: rec.Job}
		if !rec.afterAttempt {
			delete(ended, share)
			continue
		}
		at, seen := ended[share]
		if !seen {
			ended[share] = i
		} else if rec.Kind == netsim.EventNote && strings.HasPrefix(rec.text, "waits") {
			b.before[at], b.moved[i] = append(b.before[at], step{record: i, ends: true}), true
		}
	}
}

// addPart puts p before a record. It takes its time from the actor's own clock, if it can.
func (b *blame) addPart(before int, a actor, p point) {
	var now time.Duration
	if i, ok := b.firstLate[a]; ok {
		now = b.records[i].Time
	} else if len(b.records) > 0 {
		now = b.records[min(before, len(b.records)-1)].Time
	}
	b.before[before] = append(b.before[before], step{record: absent, ends: true, part: part{a, p, now}})
}

func waiting(w netsim.Waiter, bad bool) point {
	text := "waits"
	if w.Child != "" {
		text = fmt.Sprintf("waits for its goroutine %q", w.Child)
	} else if w.Conn != "" {
		text = fmt.Sprintf("waits on %q", w.Conn)
	}
	p := point{Kind: waitPoint, Text: oneLine(text), Bad: bad}
	if w.Where != "" {
		p.Lines = manyLines(text + "\nat " + w.Where)
	}
	return p
}

// failing makes a point of a run's error, without the part that names the node.
func failing(node int, text string) point {
	if _, own, ok := strings.Cut(text, fmt.Sprintf("node %d: ", node)); ok {
		text = own
	}
	p := point{Kind: failurePoint, Bad: true}
	var more bool
	p.Text, _, more = strings.Cut(text, "\n")
	if more {
		p.Lines = text
	}
	return p
}
