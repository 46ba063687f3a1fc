package trace

import (
	"cmp"
	"slices"
	"time"
)

// A timeAxis keeps rows in the order of a clock that all nodes share. Causal
// order alone would put a crash after an hour beside another node's first send.
// Rows are not to scale, or one long time-out would squash all the rest.
type timeAxis struct {
	grain  time.Duration   // events closer in time than this are left to causal order
	begins []time.Duration // by row: the time of its first event
	top    int             // the run's first row

	now   time.Duration
	floor int // the first row for events at now
}

// newTimeAxis returns the axis of a run that begins on row top. It returns nil if the
// times say nothing about order: when they are all the same, or run backwards because
// each node has a clock of its own.
func newTimeAxis(records []record, top int) *timeAxis {
	if len(records) == 0 || !slices.IsSortedFunc(records, func(a, b record) int { return cmp.Compare(a.Time, b.Time) }) {
		return nil
	}
	first, last := records[0].Time, records[len(records)-1].Time
	if first == last {
		return nil
	}
	// A few mean gaps. In strict order of time a live run would take a row per event.
	grain := (last - first) / time.Duration(max(len(records)/3, 20))
	return &timeAxis{grain: grain, begins: make([]time.Duration, top), top: top, now: first, floor: top}
}

// appendTimes adds the times of the run's rows to those of earlier runs, which may have none.
func (x *timeAxis) appendTimes(times []string) []string {
	times = append(times, make([]string, x.top-len(times))...)
	for _, t := range x.begins[x.top:] {
		times = append(times, clock(t))
	}
	return times
}

// place returns the row for an event at time t that may not be above row least.
// An event that is exact, because its time is what matters about it, begins a row.
func (x *timeAxis) place(t time.Duration, exact bool, least int) int {
	t = max(t, x.now) // the outcome may come before events that were observed earlier
	if t > x.now && exact {
		x.floor = len(x.begins)
	}
	for x.floor < len(x.begins) && t-x.begins[x.floor] > x.grain {
		x.floor++
	}
	x.now = t
	row := max(least, x.floor)
	if row == len(x.begins) {
		x.begins = append(x.begins, t)
	}
	return row
}
