package trace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/parley/parley/netsim"
)

// A diagram is a trace laid out on a grid of lanes and rows. The page's script
// reads it as JSON, and decides only on pixels.
type diagram struct {
	Events int      `json:"events"`
	Rows   int      `json:"rows"`
	Times  []string `json:"times,omitzero"` // when each row begins, if the nodes share a clock
	Lanes  []lane   `json:"lanes,omitzero"`
	Kinds  []kind   `json:"kinds,omitzero"`
	Points []point  `json:"points,omitzero"` // in causal order
	Arrows []arrow  `json:"arrows,omitzero"`
}

// A lane is the line of one node.
type lane struct {
	Node   int  `json:"node"`
	End    int  `json:"end"`             // the point at which it crashed or returned, or absent
	Unseen bool `json:"unseen,omitzero"` // it is known only as the other end of a message
}

// A point is an event on a lane. Drops and copies happen on a link, so they
// have none.
type point struct {
	Kind string `json:"kind"`
	Lane int    `json:"lane"`
	Row  int    `json:"row"`
	Time string `json:"time,omitzero"`
	Text string `json:"text,omitzero"` // of an event that concerns no message
	Bad  bool   `json:"bad,omitzero"`  // a crash, or an error other than being cancelled
}

// An arrow is the way of a message, or of its copy.
type arrow struct {
	ID   uint64 `json:"id,string"`
	Kind int    `json:"kind"`
	Conn string `json:"conn"`
	Text string `json:"text"`
	From int    `json:"from"`          // a lane
	To   int    `json:"to"`            // a lane
	Tail int    `json:"tail"`          // the point of its send; absent if that was on another host
	Head int    `json:"head"`          // the point of its arrival, or absent
	Fate string `json:"fate,omitzero"` // recv, discard or drop; empty if none was recorded
	Copy bool   `json:"copy,omitzero"`
}

// absent stands for a point that the trace does not have.
const absent = -1

// layOut puts each event on the first row that is below its node's last event,
// below its send, and below every event that is known to be clearly earlier.
// But a send that directly follows a receive may share its row, so that a chain
// of replies reads as one line.
func layOut(r *recording) *diagram {
	records := r.records
	d := &diagram{Events: len(records)}
	laneOf := d.addLanes(records)
	kinds, kindOf := classify(records)
	d.Kinds = kinds
	timed := slices.ContainsFunc(records, func(rec record) bool { return rec.Time != 0 })
	axis := newTimeAxis(records)

	free := make([]int, len(d.Lanes))      // by lane: the row after its last point
	justRead := make([]bool, len(d.Lanes)) // by lane: that point is a receive
	arrowOf := make(map[int]int)           // by send: its latest arrow
	for i := range records {
		rec := &records[i]
		if rec.Kind == netsim.EventDuplicate {
			continue // the copy's own fate draws it
		}
		if rec.Kind == netsim.EventDrop {
			d.Arrows[arrowOf[rec.send]].Fate = rec.Kind.String()
			continue
		}

		here := len(d.Points)
		p := point{Kind: rec.Kind.String(), Lane: laneOf[rec.Node]}
		p.Row = free[p.Lane]
		if justRead[p.Lane] && rec.Kind == netsim.EventSend {
			p.Row--
		}
		if timed {
			p.Time = clock(rec.Time)
		}
		switch {
		case rec.beginsMessage():
			from, to := ends(rec.Event)
			a := arrow{ID: rec.ID, Kind: kindOf(rec), Conn: oneLine(rec.Conn), Text: rec.text, From: laneOf[from], To: laneOf[to]}
			if rec.Kind == netsim.EventSend {
				a.Tail, a.Head = here, absent
			} else {
				a.Tail, a.Head, a.Fate = absent, here, p.Kind
			}
			arrowOf[i], d.Arrows = len(d.Arrows), append(d.Arrows, a)
		case isArrival(rec.Kind):
			if a := d.Arrows[arrowOf[rec.send]]; a.Fate != "" {
				a.Copy = true
				arrowOf[rec.send], d.Arrows = len(d.Arrows), append(d.Arrows, a)
			}
			a := &d.Arrows[arrowOf[rec.send]]
			a.Head, a.Fate = here, p.Kind
			p.Row = max(p.Row, d.Points[a.Tail].Row+1)
		default:
			err, _ := rec.Body.(error)
			p.Text, p.Bad = rec.text, rec.Kind == netsim.EventCrash || err != nil && !errors.Is(err, context.Canceled)
			if rec.Kind == netsim.EventCrash || rec.Kind == netsim.EventReturn {
				d.Lanes[p.Lane].End = here
			}
		}
		if axis != nil {
			p.Row = axis.place(rec.Event, p.Row)
		}
		free[p.Lane], justRead[p.Lane] = p.Row+1, rec.Kind == netsim.EventRecv
		d.Rows = max(d.Rows, p.Row+1)
		d.Points = append(d.Points, p)
	}
	if axis != nil {
		for _, t := range axis.begins {
			d.Times = append(d.Times, clock(t))
		}
	}
	return d
}

// addLanes makes a lane for every node that the records mention.
func (d *diagram) addLanes(records []record) (laneOf map[int]int) {
	seen := make(map[int]bool)
	for i := range records {
		rec := &records[i]
		seen[rec.Node] = true
		if isMessage(rec.Kind) && !seen[rec.Peer] {
			seen[rec.Peer] = false
		}
	}
	laneOf = make(map[int]int, len(seen))
	for i, node := range slices.Sorted(maps.Keys(seen)) {
		laneOf[node] = i
		d.Lanes = append(d.Lanes, lane{Node: node, End: absent, Unseen: !seen[node]})
	}
	return laneOf
}

// A timeAxis keeps rows in the order of a clock that all nodes share. Causal
// order alone would put a crash after an hour beside another node's first send.
// Rows are not to scale, or one long time-out would squash all the rest.
type timeAxis struct {
	grain  time.Duration   // events closer in time than this are left to causal order
	begins []time.Duration // by row: the time of its first event

	now   time.Duration
	floor int // the first row for events at now
}

// newTimeAxis returns nil if the times say nothing about order: when they are
// all the same, or run backwards because each node has a clock of its own.
func newTimeAxis(records []record) *timeAxis {
	if len(records) == 0 || !slices.IsSortedFunc(records, func(a, b record) int { return cmp.Compare(a.Time, b.Time) }) {
		return nil
	}
	first, last := records[0].Time, records[len(records)-1].Time
	if first == last {
		return nil
	}
	// A few mean gaps. In strict order of time a live run would take a row per event.
	return &timeAxis{grain: (last - first) / time.Duration(max(len(records)/3, 20)), now: first}
}

// place returns the row for an event that may not be above row least. The
// time of a crash or a timer is what matters about it, so it begins a row.
func (x *timeAxis) place(e netsim.Event, least int) int {
	t := e.Time
	if t > x.now && (e.Kind == netsim.EventCrash || e.Kind == netsim.EventTimer) {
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
