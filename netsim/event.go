package netsim

import (
	"fmt"
	"time"
)

// An Event is one thing that happened in a run. See [Observe].
type Event struct {
	Kind EventKind
	Time time.Duration // since the run began; under explore and across hosts, by the clock of Node
	Node int           // where it happened
	Peer int           // the other end of a message; otherwise -1
	Conn string        // the name of a message's conversation
	ID   uint64        // the same for a message's send and its fate, and for its copy; otherwise 0, as when it came from another member under Serve
	Body any           // the message, or as the Kind says; read it during the call, before its receiver can change it

	Round int64 // on a conversation from OpenRounds, the round of a send or a receipt; otherwise 0
}

// An EventKind says what an [Event] is.
type EventKind int

// The kinds of event. Each message, and each copy of one, ends in one EventRecv,
// EventDrop or EventDiscard.
const (
	EventSend      EventKind = iota + 1 // Node sent a message to Peer
	EventRecv                           // Node read a message from Peer
	EventDrop                           // the link lost the message that Node just sent
	EventDuplicate                      // the link copied the message that Node just sent
	EventDiscard                        // a message from Peer will never be read by Node
	EventCrash                          // Node crashed
	EventTimer                          // a Sleep or WithTimeout ran out; Body is its time.Duration
	EventNote                           // Node called Logf; Body is the string
	EventReturn                         // the process of Node returned; Body is its error, or nil
	EventRestart                        // Node began a new life, after a crash
	EventFault                          // a fault struck, and Body is a fmt.Stringer; or Serve lost a packet, and Body is the error
)

// String returns one word, such as "send".
func (k EventKind) String() string {
	names := [...]string{"send", "recv", "drop", "duplicate", "discard", "crash", "timer", "note", "return", "restart", "fault"}
	if k < EventSend || int(k) > len(names) {
		return fmt.Sprintf("EventKind(%d)", int(k))
	}
	return names[k-EventSend]
}
