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
// # Jobs
//
// The nodes of a job are shown beside the member that they run on, with their own
// messages and notes. The packets that carry those are not recorded.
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
	"strings"
	"sync"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A Recorder keeps the events of a run in memory. The zero value is ready, and
// must not be copied after first use. Its methods are safe to call at any time,
// so a run that hangs can be written out while it does.
//
// Runs that share a Recorder are kept apart, in the order in which they began. But
// hosts or members that report to it at the same time are taken for one run.
type Recorder struct {
	mu sync.Mutex
	caption
	runs []*run
}

// A recording is all that the writers need.
type recording struct {
	caption
	runs []run
}

// records yields the records of all the runs.
func (r *recording) records(yield func(*record) bool) {
	for i := range r.runs {
		for j := range r.runs[i].records {
			if !yield(&r.runs[i].records[j]) {
				return
			}
		}
	}
}

// A run is one run's share of a recording. Its slices are only ever appended to.
type run struct {
	records  []record
	sends    map[message]int // the index of each message's send; not for the writers
	spread   bool            // its nodes are on several hosts
	hosts    int             // how many have reported
	endings  []ending        // one for each host that has finished
	failures []string        // given to Fail
}

func (r *run) ended() bool { return r.hosts > 0 && len(r.endings) == r.hosts }

// A host is one call of netsim.Run or netsim.Serve that reports to a Recorder.
type host struct {
	recorder *Recorder
	run      *run
	at       int // the index after the last record that it made before its end
}

// Option returns the option that makes a run report to r.
func (r *Recorder) Option() netsim.Option {
	return door.Option(func(c *sim.Config, g topology.Graph) error {
		var engine *sim.Run
		// A run counts from its first word, since another option may yet refuse it.
		joined := sync.OnceValue(func() *host { return r.join(engine.SpansHosts()) })
		c.Began = append(c.Began, func(run *sim.Run) { engine = run })
		c.Ended = append(c.Ended, func(e sim.Ending) { joined().end(e) })
		return door.Apply(c, g, netsim.Observe(func(e netsim.Event) {
			afterAttempt := e.Job != "" && engine.AttemptHasEnded(e.Node, e.Job)
			joined().observe(record{Event: e, late: engine.HasEnded(), afterAttempt: afterAttempt})
		}))
	})
}

// join begins a run, unless the host has only some of the nodes and such a run is going on.
func (r *Recorder) join(spread bool) *host {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := -1
	if spread {
		i = slices.IndexFunc(r.runs, func(run *run) bool { return run.spread && !run.ended() })
	}
	if i < 0 {
		i = len(r.runs)
		r.runs = append(r.runs, &run{spread: spread, sends: make(map[message]int)})
	}
	r.runs[i].hosts++
	return &host{r, r.runs[i], len(r.runs[i].records)}
}

// end records that the host has finished.
func (h *host) end(e sim.Ending) {
	end := ending{Ending: e}
	if e.Err != nil {
		end.text = errorLines(e.Err)
	}
	h.recorder.mu.Lock()
	defer h.recorder.mu.Unlock()
	end.at = h.at
	h.run.endings = append(h.run.endings, end)
}

// carriesJob reports whether a conversation holds the packets of a job, which would
// bury the job's own messages.
func carriesJob(conn string) bool { return strings.HasPrefix(conn, sim.JobConn) }

// observe completes a record, and keeps it.
func (h *host) observe(rec record) {
	if carriesJob(rec.Conn) && isMessage(rec.Kind) {
		return
	}
	// A fate borrows its send's text. That is cheaper, and the body of a
	// duplicate may by now be in the hands of whoever read the first copy.
	rec.send, rec.description = h.sendOf(&rec)
	if rec.send == noSend {
		rec.description = describeEvent(rec.Event) // runs the user's code, so outside the lock
	}

	h.recorder.mu.Lock()
	defer h.recorder.mu.Unlock()
	if rec.Kind == netsim.EventSend {
		h.run.sends[rec.message()] = len(h.run.records)
	}
	h.run.records = append(h.run.records, rec)
	if !rec.late {
		h.at = len(h.run.records)
	}
}

// sendOf finds the send that rec follows from. A message from another host has none.
func (h *host) sendOf(rec *record) (int, description) {
	if !isMessage(rec.Kind) || rec.Kind == netsim.EventSend {
		return noSend, description{}
	}
	h.recorder.mu.Lock()
	defer h.recorder.mu.Unlock()
	i, ok := h.run.sends[rec.message()]
	if !ok {
		return noSend, description{}
	}
	return i, h.run.records[i].description
}

// Events returns each run's events so far, in the order in which they were observed,
// without the packets that carry a job. The slice is the caller's. Each Body is the
// value that was sent, not a copy, so whatever it points to is as its receiver left it.
func (r *Recorder) Events() []netsim.Event {
	events := []netsim.Event{}
	for rec := range r.snapshot().records {
		events = append(events, rec.Event)
	}
	return events
}

// snapshot returns the recording so far, which the caller must not change.
func (r *Recorder) snapshot() *recording {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := &recording{caption: r.caption}
	for _, run := range r.runs {
		all.runs = append(all.runs, *run)
	}
	return all
}
