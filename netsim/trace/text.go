package trace

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// WriteText writes a transcript: one line for each event, in the order in which
// they were observed, and then how the run ended.
//
//	 0s  node 0  send  #1 to 1    vote: ask term=3
//	2ms  node 1  recv  #1 from 0  vote: ask term=3
//	The run ended without an error.
//
// The columns are the event's time, which is left out if every time
// is zero; the node; the kind of event; and for a message its ID, its other end,
// its conversation and its body. The layout is for people, and may change: a
// program should read [Recorder.Events].
func (r *Recorder) WriteText(w io.Writer) error {
	all := r.snapshot()
	width := measure(all)
	out := bufio.NewWriter(w)
	for i := range all.runs {
		for j := range all.runs[i].records {
			rec := &all.runs[i].records[j]
			fmt.Fprintln(out, width.line(rec, all.who(rec.actor())))
		}
		all.runs[i].outcome().writeText(out)
	}
	return out.Flush()
}

// columns holds the widths of a transcript's columns. That of a column left out is 0.
type columns struct{ time, node, kind, route int }

func measure(all *recording) columns {
	var width columns
	timed := false
	for rec := range all.records {
		timed = timed || rec.Time != 0
		width.time = max(width.time, utf8.RuneCountInString(clock(rec.Time)))
		width.node = max(width.node, utf8.RuneCountInString(all.who(rec.actor())))
		width.kind = max(width.kind, len(rec.Kind.String()))
		width.route = max(width.route, len(rec.route()))
	}
	if !timed {
		width.time = 0
	}
	return width
}

// line words one event. The page's search.js words it likewise, so that a line
// of a transcript finds its event in the diagram.
func (width columns) line(rec *record, who string) string {
	detail := rec.text
	if isMessage(rec.Kind) {
		detail = fmt.Sprintf("%-*s  %s", width.route, rec.route(), rec.content())
	}
	line := fmt.Sprintf("%-*s  %-*s  %s", width.node, who, width.kind, rec.Kind, detail)
	if width.time > 0 {
		line = fmt.Sprintf("%*s  %s", width.time, clock(rec.Time), line)
	}
	return strings.TrimRight(line, " ")
}

// writeText indents the users' text, so that none of it can pass for an event.
func (o outcome) writeText(out *bufio.Writer) {
	block := func(heading string, texts ...string) {
		fmt.Fprintf(out, "%s:\n", heading)
		for line := range strings.SplitSeq(strings.Join(texts, "\n"), "\n") {
			fmt.Fprintln(out, strings.TrimRight("\t"+line, "\t "))
		}
	}
	for _, warning := range o.Warnings {
		block("Warning", warning)
	}
	if o.Verdict == failed {
		block(o.Headline, o.Errors...)
	} else {
		fmt.Fprintf(out, "%s.\n", o.Headline)
	}
}

// route says which message an event concerns, as in "#4 to 2".
func (rec *record) route() string {
	switch {
	case isArrival(rec.Kind):
		return fmt.Sprintf("#%d from %d", rec.ID, rec.peer().number())
	case isMessage(rec.Kind):
		return fmt.Sprintf("#%d to %d", rec.ID, rec.peer().number())
	}
	return ""
}

// content gives a message's conversation and body, and its round if it has one.
func (rec *record) content() string {
	s := oneLine(rec.Conn) + ": " + rec.text
	if rec.Round != 0 {
		s += fmt.Sprintf(" (round %d)", rec.Round)
	}
	return s
}
