package trace

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
)

// WriteText writes a transcript: one line for each event, in the order in which
// they were observed.
//
//	 0s  node 0  send  #1 to 1    vote: ask term=3
//	2ms  node 1  recv  #1 from 0  vote: ask term=3
//
// The columns are the time on the node's clock, which is left out if every time
// is zero; the node; the kind of event; and for a message its ID, its other end,
// its conversation and its body. The layout is for people, and may change: a
// program should read [Recorder.Events].
func (r *Recorder) WriteText(w io.Writer) error {
	records := r.snapshot()
	var width struct{ time, node, kind, route int }
	timed := false
	for i := range records {
		rec := &records[i]
		timed = timed || rec.Time != 0
		width.time = max(width.time, utf8.RuneCountInString(clock(rec.Time)))
		width.node = max(width.node, len(strconv.Itoa(rec.Node)))
		width.kind = max(width.kind, len(rec.Kind.String()))
		width.route = max(width.route, len(rec.route()))
	}

	out := bufio.NewWriter(w)
	for i := range records {
		rec := &records[i]
		if timed {
			fmt.Fprintf(out, "%*s  ", width.time, clock(rec.Time))
		}
		detail := rec.text
		if isMessage(rec.Kind) {
			detail = fmt.Sprintf("%-*s  %s", width.route, rec.route(), rec.content())
		}
		line := fmt.Sprintf("node %-*d  %-*s  %s", width.node, rec.Node, width.kind, rec.Kind, detail)
		fmt.Fprintln(out, strings.TrimRight(line, " "))
	}
	return out.Flush()
}

// route says which message an event concerns, as in "#4 to 2".
func (rec *record) route() string {
	switch {
	case isArrival(rec.Kind):
		return fmt.Sprintf("#%d from %d", rec.ID, rec.Peer)
	case isMessage(rec.Kind):
		return fmt.Sprintf("#%d to %d", rec.ID, rec.Peer)
	}
	return ""
}

// content gives a message's conversation and body.
func (rec *record) content() string { return oneLine(rec.Conn) + ": " + rec.text }
