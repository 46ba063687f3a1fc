package trace

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
)

// The kinds of point that show a node's part in the outcome, and are no event.
const (
	failurePoint = "failure" // it ended the run with an error that its process did not return
	waitPoint    = "wait"    // one of its goroutines was waiting when the run ended
	stopPoint    = "stop"    // it called Stop
)

// A blame says where a run's outcome shows on the lanes. Indices count from the
// run's first record.
type blame struct {
	causes map[int]bool    // the returns whose error ended the run
	before map[int][]point // by return: the points that go just above it
	last   map[int][]point // by node that has not returned: the points that end its lane

	effects map[int]bool // the returns whose error only follows from the run's end
}

// blame finds the cause of the run's end among its records. The other nodes'
// errors only follow from it, whatever they say, and are not marked.
func (r *run) blame(records []record) blame {
	b := blame{make(map[int]bool), make(map[int][]point), make(map[int][]point), make(map[int]bool)}
	returns := make(map[int]int) // by node: the return of its last life
	for i := range records {
		switch rec := &records[i]; rec.Kind {
		case netsim.EventRestart:
			delete(returns, rec.Node)
		case netsim.EventReturn:
			returns[rec.Node] = i
			// The run is still unwinding, and the first error is what will end it.
			if err := rec.err(); len(r.endings) == 0 && len(b.causes) == 0 && err != nil && !errors.Is(err, context.Canceled) {
				b.causes[i] = true
			}
		}
	}
	for node, p := range r.parts() {
		i, returned := returns[node]
		switch {
		case !returned:
			b.last[node] = append(b.last[node], p)
		case p.Kind == failurePoint && r.failedWith(records[i].err()):
			b.causes[i] = true
		default:
			b.before[i] = append(b.before[i], p)
		}
	}
	for _, i := range returns {
		b.effects[i] = records[i].err() != nil && !b.causes[i]
	}
	return b
}

func (rec *record) err() error {
	err, _ := rec.Body.(error)
	return err
}

func (r *run) failedWith(err error) bool {
	return err != nil && slices.ContainsFunc(r.endings, func(e ending) bool { return errors.Is(e.Err, err) })
}

// parts yields each node that had a part in the outcome, with a point that shows it.
func (r *run) parts() iter.Seq2[int, point] {
	return func(yield func(int, point) bool) {
		for _, e := range r.endings {
			culprit := e.culprit()
			for _, w := range e.Waiting {
				// Where one node is at fault, the waiters are bystanders.
				if !yield(w.Node, waiting(w, e.Err != nil && culprit == nobody)) {
					return
				}
			}
			if culprit != nobody && !yield(culprit, failing(culprit, e.text)) {
				return
			}
		}
		if node, _ := r.stopper(); node != nobody {
			yield(node, point{Kind: stopPoint, Text: "called Stop"})
		}
	}
}

func waiting(w sim.Waiter, bad bool) point {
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
