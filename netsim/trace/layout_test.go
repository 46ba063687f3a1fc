package trace

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/netsim"
)

// checkDiagram says whether d shows these events, with every cause above its effect.
func checkDiagram(d *diagram, events []netsim.Event) error {
	var onLanes []netsim.Event
	fates := make(map[string]int)
	for _, e := range events {
		if e.Kind != netsim.EventDrop && e.Kind != netsim.EventDuplicate {
			onLanes = append(onLanes, e)
		}
		if e.Kind == netsim.EventDrop || isArrival(e.Kind) {
			fates[fmt.Sprint(e.ID, " ", e.Kind)]++
		}
	}
	if len(d.Points) != len(onLanes) {
		return fmt.Errorf("%d points for %d events", len(d.Points), len(onLanes))
	}
	last := make(map[int]point)
	slack := events[len(events)-1].Time / 20
	for i, p := range d.Points {
		if e := onLanes[i]; d.Lanes[p.Lane].Node != e.Node || p.Kind != e.Kind.String() {
			return fmt.Errorf("point %+v for event %+v", p, e)
		}
		before, ok := last[p.Lane]
		reply := before.Kind == "recv" && p.Kind == "send"
		if ok && (p.Row < before.Row || p.Row == before.Row && !reply) || p.Row >= d.Rows {
			return fmt.Errorf("point %+v is out of place on its lane", p)
		}
		last[p.Lane] = p
		for j, earlier := range d.Points[:i] {
			if d.Times != nil && onLanes[i].Time-onLanes[j].Time > slack && earlier.Row >= p.Row {
				return fmt.Errorf("point %+v is not below the earlier %+v", p, earlier)
			}
		}
	}
	for _, a := range d.Arrows {
		if a.Tail != absent && (onLanes[a.Tail].ID != a.ID || d.Points[a.Tail].Lane != a.From) ||
			a.Head != absent && (onLanes[a.Head].ID != a.ID || d.Points[a.Head].Lane != a.To) {
			return fmt.Errorf("arrow %+v joins the wrong points", a)
		}
		if a.Tail != absent && a.Head != absent && d.Points[a.Tail].Row >= d.Points[a.Head].Row {
			return fmt.Errorf("arrow %+v does not point down", a)
		}
		if a.Fate != "" {
			fates[fmt.Sprint(a.ID, " ", a.Fate)]--
		}
	}
	for fate, missing := range fates {
		if missing != 0 {
			return fmt.Errorf("%d arrows are missing for message %s", missing, fate)
		}
	}
	return nil
}

func TestLayoutFollowsCausalOrder(t *testing.T) {
	t.Parallel()
	eachRandomTrace(t, func(t *testing.T, r *Recorder) {
		if err := checkDiagram(layOut(r.snapshot()), r.Events()); err != nil {
			t.Error(err)
		}
	})
}

func TestCheckDiagramSeesMistakes(t *testing.T) {
	t.Parallel()
	r := replay(
		msg(netsim.EventSend, 0, 1, 1, 0),
		msg(netsim.EventRecv, 1, 0, 1, 0),
		local(netsim.EventReturn, 0, 0, nil),
		local(netsim.EventCrash, 2, time.Second, nil),
	)
	for name, spoil := range map[string]func(*diagram){
		"a level arrow":     func(d *diagram) { d.Points[1].Row = 0 },
		"two in one place":  func(d *diagram) { d.Points[2].Row = 0 },
		"a crash too early": func(d *diagram) { d.Points[3].Row = 0 },
		"no arrow":          func(d *diagram) { d.Arrows = nil },
		"the wrong lane":    func(d *diagram) { d.Arrows[0].To = 2 },
	} {
		d := layOut(r.snapshot())
		spoil(d)
		if checkDiagram(d, r.Events()) == nil {
			t.Errorf("%s passed", name)
		}
	}
}

func TestLayoutOfEveryFate(t *testing.T) {
	t.Parallel()
	r := replay(
		msg(netsim.EventSend, 0, 1, 1, says("twice")),
		msg(netsim.EventDuplicate, 0, 1, 1, nil),
		msg(netsim.EventSend, 0, 1, 2, says("lost")),
		msg(netsim.EventDrop, 0, 1, 2, nil),
		msg(netsim.EventSend, 0, 7, 3, says("out")),
		msg(netsim.EventRecv, 1, 7, 1, says("in")),
		msg(netsim.EventRecv, 1, 0, 1, nil),
		local(netsim.EventReturn, 1, 0, errors.New("no")),
		msg(netsim.EventDiscard, 1, 0, 1, nil),
	)
	want := &diagram{
		Outcomes: []outcome{{Verdict: running, Headline: "The run has not ended"}},
		Events:   9, Rows: 5,
		Lanes: []lane{{Node: 0, Lives: []life{{0, absent}}}, {Node: 1, Lives: []life{{0, 3}}}, {Node: 7, Unseen: true}},
		Kinds: []kind{{"c", "twice", 1, false}, {"c", "lost", 1, false}, {"c", "out", 1, false}, {"c", "in", 1, false}},
		Points: []point{
			{Kind: "send"}, {Kind: "send", Row: 1}, {Kind: "send", Row: 2},
			{Kind: "recv", Lane: 1}, {Kind: "recv", Lane: 1, Row: 1},
			{Kind: "return", Lane: 1, Row: 3, Text: "no", Bad: true}, {Kind: "discard", Lane: 1, Row: 4},
		},
		Arrows: []arrow{
			{ID: 1, Kind: 0, Conn: "c", Text: "twice", To: 1, Tail: 0, Head: 4, Fate: "recv", Copied: true},
			{ID: 2, Kind: 1, Conn: "c", Text: "lost", To: 1, Tail: 1, Head: absent, Fate: "drop"},
			{ID: 3, Kind: 2, Conn: "c", Text: "out", To: 2, Tail: 2, Head: absent},
			{ID: 1, Kind: 3, Conn: "c", Text: "in", From: 2, To: 1, Tail: absent, Head: 3, Fate: "recv"},
			{ID: 1, Kind: 0, Conn: "c", Text: "twice", To: 1, Tail: 0, Head: 6, Fate: "discard", Copy: true},
		},
	}
	if diff := cmp.Diff(want, layOut(r.snapshot())); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEachCopyHasItsOwnFate(t *testing.T) {
	t.Parallel()
	r := replay(msg(netsim.EventSend, 0, 1, 1, 0))
	for _, fate := range []netsim.Event{msg(netsim.EventRecv, 1, 0, 1, nil), msg(netsim.EventDrop, 0, 1, 1, nil), msg(netsim.EventRecv, 1, 0, 1, nil)} {
		r.observe(msg(netsim.EventDuplicate, 0, 1, 1, nil))
		r.observe(fate)
	}
	if err := checkDiagram(layOut(r.snapshot()), r.Events()); err != nil {
		t.Error(err)
	}
}

func TestRowsFollowOnlyASharedClock(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name  string
		at    []time.Duration // of a note on each node
		rows  []int
		times []string
	}{
		{"no time passes", []time.Duration{0, 0, 0}, []int{0, 0, 0}, nil},
		{"a clock each", []time.Duration{0, time.Hour, 0}, []int{0, 0, 0}, nil},
		{"one clock", []time.Duration{0, 1, time.Hour}, []int{0, 0, 1}, []string{"0s", "1h0m0s"}},
	} {
		r := replay()
		for node, at := range c.at {
			r.observe(local(netsim.EventNote, node, at, "x"))
		}
		d := layOut(r.snapshot())
		var rows []int
		for _, p := range d.Points {
			rows = append(rows, p.Row)
		}
		if !cmp.Equal(rows, c.rows) || !cmp.Equal(d.Times, c.times) {
			t.Errorf("%s: got rows %v at %q, want %v at %q", c.name, rows, d.Times, c.rows, c.times)
		}
	}
}

func TestKindsOfMessage(t *testing.T) {
	t.Parallel()
	r := replay()
	send := func(conn string, body any) {
		r.observe(netsim.Event{Kind: netsim.EventSend, Peer: 1, Conn: conn, Body: body})
	}
	send("vote", says("ask 1"))
	send("log", ack{})
	send("vote", says("grant 1"))
	send("vote", says("ask 2"))
	send("log", &entry{})
	send("log", 3)
	for i := range maxKinds + 1 {
		send("crawl", fmt.Sprintf("page%d.html", i))
	}
	want := []kind{
		{"vote", "ask", 2, false}, {"vote", "grant", 1, false},
		{"log", "ack", 1, false}, {"log", "entry", 1, false}, {"log", "int", 1, false},
		{"crawl", "string", maxKinds + 1, false},
	}
	if diff := cmp.Diff(want, layOut(r.snapshot()).Kinds); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	for i := range maxKinds {
		send(fmt.Sprint("job", i), 0)
	}
	d := layOut(r.snapshot())
	if got := d.Kinds[len(d.Kinds)-1]; len(d.Kinds) != maxKinds+1 || got != (kind{"", "other", len(want), true}) {
		t.Errorf("with too many kinds, got %v", d.Kinds)
	}
	for _, a := range d.Arrows {
		d.Kinds[a.Kind].Count--
	}
	for _, k := range d.Kinds {
		if k.Count != 0 {
			t.Errorf("the count of %s is off by %d", k.Name, k.Count)
		}
	}
}
