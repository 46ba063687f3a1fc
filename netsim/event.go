package netsim

import "github.com/parley/parley/internal/sim"

// An Event is one thing that happened in a run. See [Observe]. Its fields are:
//
//	Kind  EventKind
//	Time  time.Duration // since the run began; under explore and across hosts, by the clock of Node
//	Node  int           // where it happened
//	Peer  int           // the other end of a message; otherwise -1
//	Conn  string        // the name of a message's conversation
//	ID    uint64        // the same for a message's send and its fate, and for its copy
//	Body  any           // the message, or as the Kind says
//	Round int64         // on a conversation from OpenRounds, the round of a send or a receipt; otherwise 0
//
//	Job              string // if not empty, it happened at a node of this job; Node and Peer are then the members that host the two ends
//	JobNode, JobPeer int    // those ends, as the job's graph numbers them
//
// ID is 0 if the event concerns no message, or one from another member under [Serve].
// Read Body during the call, before its receiver can change it.
type Event = sim.Event

// An EventKind says what an [Event] is. Its String method gives one word, such as "send".
type EventKind = sim.EventKind

// The kinds of event. Each message, and each copy of one, ends in one EventRecv,
// EventDrop or EventDiscard.
const (
	EventSend      EventKind = sim.Sent       // Node sent a message to Peer
	EventRecv      EventKind = sim.Received   // Node read a message from Peer
	EventDrop      EventKind = sim.Dropped    // the link lost the message that Node just sent
	EventDuplicate EventKind = sim.Duplicated // the link copied the message that Node just sent
	EventDiscard   EventKind = sim.Discarded  // a message from Peer will never be read by Node
	EventCrash     EventKind = sim.Crashed    // Node crashed
	EventTimer     EventKind = sim.Fired      // a Sleep or WithTimeout ran out; Body is its time.Duration
	EventNote      EventKind = sim.Noted      // Node called Logf; Body is the string
	EventReturn    EventKind = sim.Returned   // the process of Node returned; Body is its error, or nil
	EventRestart   EventKind = sim.Restarted  // Node began a new life, after a crash
	EventFault     EventKind = sim.Faulted    // a fault struck, and Body is a fmt.Stringer; or Serve lost a packet, and Body is the error
)
