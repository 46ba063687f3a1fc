package trace

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"

	"github.com/parley/parley/netsim"
)

// The two lines of a log's header tell ShiViz how to parse an event, and where a run
// begins. The second is blank if the log holds one run.
const (
	shiVizEvent = `(?<host>\S*) (?<clock>{.*})\n(?<event>.*)`
	shiVizRun   = `^=== (?<trace>.*) ===$`
)

// WriteShiViz writes a log that the ShiViz viewer opens as it is. After a header
// of two lines, each event takes two: its node with a vector clock, and its text.
//
//	node1 {"node0":1,"node1":1}
//	recv #1 from 0 vote: ask term=3 (at 2ms)
//
// Only a receive whose send was recorded learns the sender's clock: a discarded
// message told its receiver nothing. A clock names every node that its own has
// heard of, so the log grows as events times nodes. Node 4 of the job "crawl", on
// node 1, is crawl.4@node1. Each run is an execution of its own.
func (r *Recorder) WriteShiViz(w io.Writer) error {
	runs := slices.DeleteFunc(r.snapshot().runs, func(r run) bool { return len(r.records) == 0 })
	out := bufio.NewWriter(w)
	delimiter := ""
	if len(runs) > 1 {
		delimiter = shiVizRun
	}
	fmt.Fprintf(out, "%s\n%s\n", shiVizEvent, delimiter)
	for i := range runs {
		if len(runs) > 1 {
			fmt.Fprintf(out, "=== run %d ===\n", i+1)
		}
		if err := writeClocks(out, runs[i].records); err != nil {
			return err
		}
	}
	return out.Flush()
}

// writeClocks writes the events of one run.
func writeClocks(out io.Writer, records []record) error {
	unread := make(map[int]int) // by send: receives still to come
	for i := range records {
		if rec := &records[i]; rec.Kind == netsim.EventRecv && rec.send != noSend {
			unread[rec.send]++
		}
	}

	number, hosts := numberActors(records)
	clocks := make([]vector, len(hosts))
	carried := make(map[int]vector) // by send, until it is read
	for i := range records {
		rec := &records[i]
		host := number[rec.actor()]
		now := clocks[host].tick(host)
		if rec.Kind == netsim.EventRecv && rec.send != noSend {
			now = now.merge(carried[rec.send])
			unread[rec.send]--
			if unread[rec.send] == 0 {
				delete(carried, rec.send)
			}
		}
		clocks[host] = now
		if unread[i] > 0 {
			carried[i] = slices.Clone(now)
		}
		if _, err := fmt.Fprintf(out, "%s %s\n%s\n", hosts[host], now.json(hosts), rec.sentence()); err != nil {
			return err
		}
	}
	return nil
}

// numberActors gives each actor a place in a list of the names by which ShiViz knows them.
func numberActors(records []record) (number map[actor]int, names []string) {
	number = make(map[actor]int)
	for i := range records {
		number[records[i].actor()] = 0
	}
	for i, a := range slices.SortedFunc(maps.Keys(number), actor.compare) {
		name := fmt.Sprint("node", a.node)
		if a.job != "" { // a name has no spaces, and needs no escapes in JSON
			name = fmt.Sprintf("%s.%d@%s", url.QueryEscape(a.job), a.jobNode, name)
		}
		number[a], names = i, append(names, name)
	}
	return number, names
}

// sentence says all about an event but its node.
func (rec *record) sentence() string {
	s := rec.Kind.String()
	if isMessage(rec.Kind) {
		s += " " + rec.route() + " " + rec.content()
	} else if rec.text != "" {
		s += " " + rec.text
	}
	if rec.Time != 0 {
		s += " (at " + clock(rec.Time) + ")"
	}
	return s
}

// A vector is a vector clock without its zeros, in ascending order of node.
type vector []tally

type tally struct{ node, count int }

// tick counts an event at node. Like append, it may change v.
func (v vector) tick(node int) vector {
	i, found := slices.BinarySearchFunc(v, node, func(t tally, node int) int { return cmp.Compare(t.node, node) })
	if !found {
		v = slices.Insert(v, i, tally{node: node})
	}
	v[i].count++
	return v
}

// merge returns a new vector with the greater count for each node.
func (v vector) merge(w vector) vector {
	both := make(vector, 0, max(len(v), len(w)))
	for len(v) > 0 && len(w) > 0 {
		switch {
		case v[0].node < w[0].node:
			both, v = append(both, v[0]), v[1:]
		case v[0].node > w[0].node:
			both, w = append(both, w[0]), w[1:]
		default:
			both = append(both, tally{v[0].node, max(v[0].count, w[0].count)})
			v, w = v[1:], w[1:]
		}
	}
	return append(append(both, v...), w...)
}

func (v vector) json(names []string) []byte {
	b := []byte{'{'}
	for i, t := range v {
		if i > 0 {
			b = append(b, ',')
		}
		b = fmt.Appendf(b, `"%s":%d`, names[t.node], t.count)
	}
	return append(b, '}')
}
