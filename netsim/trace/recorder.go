// Package trace records a run of netsim and writes it out for people: as a text
// transcript, as a space-time diagram in one HTML file, or as a log for ShiViz.
//
// Pass a [Recorder]'s Option to netsim.Run, or to anything that takes netsim
// options, and write the trace afterwards, whether or not the run failed.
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
// one line. A String method that panics is reported in the text, and does not
// fail the run.
package trace

import (
	"sync"
	"time"

	"github.com/parley/parley/netsim"
)

// A Recorder keeps the events of a run in memory. The zero value is ready, and
// must not be copied after first use. Its methods are safe to call at any time,
// so a run that hangs can be written out while it does.
//
// Runs that use it one after another are recorded one after another. Runs that
// overlap need a Recorder each, unless they are hosts of the same run.
type Recorder struct {
	mu      sync.Mutex
	records []record        // only ever appended to
	sends   map[message]int // the index of each message's send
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
func (r *Recorder) Option() netsim.Option { return netsim.Observe(r.observe) }

// Events returns the events so far, in the order in which they were observed.
// The slice is the caller's. Each Body is the value that was sent, not a copy,
// so whatever it points to is as its receiver left it.
func (r *Recorder) Events() []netsim.Event {
	records := r.snapshot()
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
	if rec.send, rec.description = r.sendOf(e); rec.send == noSend {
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

// snapshot returns the records so far, which the caller must not change.
func (r *Recorder) snapshot() []record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.records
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
