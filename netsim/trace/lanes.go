package trace

import (
	"maps"
	"slices"

	"github.com/parley/parley/internal/sim/fault"
	"github.com/parley/parley/netsim"
)

// A track is what the layout keeps about a lane.
type track struct {
	free     int  // the row after its last point
	justRead bool // that point is a receive
	host     int  // the lane of its node, which is another if it belongs to a job
	jobsFree int  // the row after the last point of the jobs on this node
}

// addLanes makes a lane for every actor that the runs mention.
func (l *layout) addLanes(r *recording, steps [][]step) {
	seen := make(map[actor]bool)
	mention := func(a actor, own bool) {
		seen[a] = seen[a] || own
		if a.job != "" {
			host := actor{node: a.node}
			seen[host] = seen[host] || own
		}
	}
	for i := range r.runs {
		for _, s := range steps[i] {
			mention(r.runs[i].actorOf(s), true)
		}
		for j := range r.runs[i].records {
			rec := &r.runs[i].records[j]
			if isMessage(rec.Kind) {
				mention(rec.peer(), false)
			} else if f, ok := rec.Body.(fault.Fault); ok {
				for _, node := range f.Nodes {
					mention(actor{node: node}, false)
				}
			}
		}
	}
	l.laneOf = make(map[actor]int, len(seen))
	for i, a := range slices.SortedFunc(maps.Keys(seen), actor.compare) {
		l.laneOf[a] = i
		n := lane{Node: a.node, Job: shortName(a.job), JobNode: a.jobNode, Unseen: !seen[a]}
		if a.job == "" {
			n.Name = r.name(a.node)
		}
		l.Lanes = append(l.Lanes, n)
		l.tracks = append(l.tracks, track{host: l.laneOf[actor{node: a.node}]})
	}
}

func (r *run) actorOf(s step) actor {
	if s.record == absent {
		return s.actor
	}
	return r.records[s.record].actor()
}

// lanesOn returns the lane of a node, and then those of the jobs that run on it.
func (l *layout) lanesOn(node int) (lanes []int) {
	for i := l.laneOf[actor{node: node}]; i < len(l.Lanes) && l.Lanes[i].Node == node; i++ {
		lanes = append(lanes, i)
	}
	return lanes
}

// beginLives ends the lives of the run before, and begins those of the nodes of this one.
func (l *layout) beginLives(steps []step) {
	for i := range l.Lanes {
		l.Lanes[i].end(l.Rows - 1)
	}
	for _, s := range steps {
		l.Lanes[l.laneOf[actor{node: l.run.actorOf(s).node}]].begin(l.floor)
	}
}

// updateLives follows an event that is drawn at p. A job's node lives from its first
// event in an attempt, and dies with the node that it runs on.
func (l *layout) updateLives(rec *record, p *point) {
	n := &l.Lanes[p.Lane]
	if rec.Kind == netsim.EventRestart || rec.Job != "" && rec.Kind != netsim.EventDiscard {
		n.begin(p.Row)
	}
	switch rec.Kind {
	case netsim.EventReturn:
		n.end(p.Row)
	case netsim.EventCrash:
		for _, i := range l.lanesOn(rec.Node) {
			l.Lanes[i].end(p.Row)
		}
	}
}

func (n *lane) alive() bool { return len(n.Lives) > 0 && n.Lives[len(n.Lives)-1].Bottom == absent }

func (n *lane) begin(row int) {
	if !n.alive() {
		n.Lives = append(n.Lives, life{row, absent})
	}
}

func (n *lane) end(row int) {
	if n.alive() {
		n.Lives[len(n.Lives)-1].Bottom = row
	}
}
