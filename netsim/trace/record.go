package trace

import (
	"cmp"
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
)

// A record is an event, with what had to be worked out when it was observed.
//
// The order of a run's records is causal: each node's are in its own order, and a
// send comes before its fates. The writers rely on that, and never on Time.
type record struct {
	netsim.Event
	description
	send int  // for the fate or the copy of a message, the index of its send; otherwise noSend
	late bool // the run had ended, and its tasks were finishing

	afterAttempt bool // the same, for the attempt at a job
}

const noSend = -1

// An actor is what has events: a node of the run, or a node of a job that runs on it.
type actor struct {
	node    int
	job     string
	jobNode int
}

func actorOf(node int, job string, jobNode int) actor {
	if job == "" {
		return actor{node: node}
	}
	return actor{node, job, jobNode}
}

// compare puts the nodes of jobs after the node that they run on.
func (a actor) compare(b actor) int {
	return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(a.job, b.job), cmp.Compare(a.jobNode, b.jobNode))
}

// number returns what the actor's peers call it.
func (a actor) number() int {
	if a.job != "" {
		return a.jobNode
	}
	return a.node
}

func (rec *record) actor() actor { return actorOf(rec.Node, rec.Job, rec.JobNode) }
func (rec *record) peer() actor  { return actorOf(rec.Peer, rec.Job, rec.JobPeer) }

// ends returns the sender and the receiver of the message that rec concerns.
func (rec *record) ends() (from, to actor) {
	if isArrival(rec.Kind) {
		return rec.peer(), rec.actor()
	}
	return rec.actor(), rec.peer()
}

// A message names one send. The ID alone would not: each host counts its own.
type message struct {
	from, to int
	id       uint64
}

func (rec *record) message() message {
	from, to := rec.ends()
	return message{from.node, to.node, rec.ID}
}

// beginsMessage reports whether rec is the first that the trace has of a message.
func (rec *record) beginsMessage() bool {
	return rec.Kind == netsim.EventSend || isArrival(rec.Kind) && rec.send == noSend
}

// beginsCycle reports whether the rest of the run is one lap of a livelock.
func (rec *record) beginsCycle() bool {
	return rec.Kind == netsim.EventNote && rec.text == sim.CycleNote
}

func (rec *record) err() error {
	err, _ := rec.Body.(error)
	return err
}

// isMessage reports whether events of kind k concern a message.
func isMessage(k netsim.EventKind) bool {
	return k == netsim.EventSend || k == netsim.EventDrop || k == netsim.EventDuplicate || isArrival(k)
}

// isArrival reports whether events of kind k happen at a message's receiver.
func isArrival(k netsim.EventKind) bool {
	return k == netsim.EventRecv || k == netsim.EventDiscard
}

// clock writes the time of an event, without the nanoseconds of a long one.
func clock(t time.Duration) string {
	if t >= 100*time.Microsecond {
		t = t.Round(time.Microsecond)
	}
	return t.String()
}
