// Package trace records a run of netsim and writes it out for people: as a text
// transcript, as a space-time diagram in one HTML file, or as a log for ShiViz.
//
// Pass a [Recorder]'s Option to netsim.Run, or to anything that takes netsim
// options, and write the trace afterwards, whether or not the run failed.
//
// # Outcomes
//
// The transcript ends, and the page begins, with how the run ended. A Recorder
// learns of the run's error by itself. If your own check of the results fails
// afterwards, pass that error to [Recorder.Fail].
//
// # Bodies
//
// A message becomes text when it is sent, since its receiver may change it. Give
// its type a String method whose first word says what kind of message it is, as
// in "vote term=3": the diagram colours arrows by that word. Any other value is
// shown field by field, and its kind is its type.
//
// A body is cut after 200 bytes, and a note or an error after 1,000. Line breaks
// and other unprintable characters are escaped as in Go, so an event is always
// one line of a transcript. The outcome, and notes and errors on the page, keep
// their lines and are cut after 16,000 bytes. A String method that panics is
// reported in the text, and does not fail the run.
package trace

import (
	"slices"
	"sync"
	"time"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A Recorder keeps the events of a run in memory. The zero value is ready, and
// must not be copied after first use. Its methods are safe to call at any time,
// so a run that hangs can be written out while it does.
//
// Runs that use it one after another are recorded one after another. Runs that
// overlap need a Recorder each, unless they are hosts of the same run.
type Recorder struct {
	mu sync.Mutex
	recording
	sends map[message]int // the index of each message's send
}

// A recording is all that the writers need.
type recording struct {
	caption
	records []record // only ever appended to
	runs    []run
}

// span returns the indices between which the records of the i-th run lie.
func (r *recording) span(i int) (first, end int) {
	if i+1 < len(r.runs) {
		return r.runs[i].first, r.runs[i+1].first
	}
	return r.runs[i].first, len(r.records)
}

// A record is an event, with what had to be worked out when it was observed.
//
// The order of records is causal: each node's are in its own order, and a send
// comes before its fates. The writers rely on that, and never on Time.
type record struct {
	netsim.Event
	description
	send int // for the fate or the copy of a message, the index of its send; otherwise noSend
}

const noSend = -1

// A message names one send. The ID alone would not: each host counts its own.
type message struct {
	from, to int
	id       uint64
}

// Option returns the option that makes a run report to r.
func (r *Recorder) Option() netsim.Option {
	return door.Option(func(c *sim.Config, g topology.Graph) error {
		// A run counts from its first word, since another option may yet refuse it.
		join := sync.OnceValue(r.join)
		c.Ended = append(c.Ended, func(e sim.Ending) { r.end(join(), e) })
		return door.Apply(c, g, netsim.Observe(func(e netsim.Event) {
			join()
			r.observe(e)
		}))
	})
}

// join counts a host into the run that is going on, or else into a new one, and
// returns the index of that run.
func (r *Recorder) join() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := len(r.runs); n == 0 || len(r.runs[n-1].endings) == r.runs[n-1].hosts {
		r.runs = append(r.runs, run{first: len(r.records)})
	}
	r.runs[len(r.runs)-1].hosts++
	return len(r.runs) - 1
}

// end records that one host of the i-th run has finished.
func (r *Recorder) end(i int, e sim.Ending) {
	end := ending{Ending: e}
	if e.Err != nil {
		end.text = errorLines(e.Err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runs[i].endings = append(r.runs[i].endings, end)
}

// Events returns the events so far, in the order in which they were observed.
// The slice is the caller's. Each Body is the value that was sent, not a copy,
// so whatever it points to is as its receiver left it.
func (r *Recorder) Events() []netsim.Event {
	records := r.snapshot().records
	events := make([]netsim.Event, len(records))
	for i := range records {
		events[i] = records[i].Event
	}
	return events
}

func (r *Recorder) observe(e netsim.Event) {
	// A fate borrows its send's text. That is cheaper, and the body of a
	// duplicate may by now be in the hands of whoever read the first copy.
	rec := record{Event: e}
	rec.send, rec.description = r.sendOf(e)
	if rec.send == noSend {
		rec.description = describeEvent(e) // runs the user's code, so outside the lock
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if e.Kind == netsim.EventSend {
		if r.sends == nil {
			r.sends = make(map[message]int)
		}
		r.sends[message{e.Node, e.Peer, e.ID}] = len(r.records)
	}
	r.records = append(r.records, rec)
}

// sendOf finds the send that e follows from. A message from another host has none.
func (r *Recorder) sendOf(e netsim.Event) (int, description) {
	if !isMessage(e.Kind) || e.Kind == netsim.EventSend {
		return noSend, description{}
	}
	from, to := ends(e)
	r.mu.Lock()
	defer r.mu.Unlock()
	i, ok := r.sends[message{from, to, e.ID}]
	if !ok {
		return noSend, description{}
	}
	return i, r.records[i].description
}

// snapshot returns the recording so far, which the caller must not change.
func (r *Recorder) snapshot() *recording {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &recording{r.caption, r.records, slices.Clone(r.runs)}
}

// isMessage reports whether events of kind k concern a message.
func isMessage(k netsim.EventKind) bool {
	return k == netsim.EventSend || k == netsim.EventDrop || k == netsim.EventDuplicate || isArrival(k)
}

// isArrival reports whether events of kind k happen at a message's receiver.
func isArrival(k netsim.EventKind) bool {
	return k == netsim.EventRecv || k == netsim.EventDiscard
}

// ends returns the sender and the receiver of the message that e concerns.
func ends(e netsim.Event) (from, to int) {
	if isArrival(e.Kind) {
		return e.Peer, e.Node
	}
	return e.Node, e.Peer
}

// clock writes the time of an event, without the nanoseconds of a long one.
func clock(t time.Duration) string {
	if t >= 100*time.Microsecond {
		t = t.Round(time.Microsecond)
	}
	return t.String()
}
