// Package election chooses a leader among the nodes of a netsim run or service.
//
// [Lead] keeps one node leading for as long as a service lives, through crashes,
// restarts and lost messages. It gives a lease, and a token for fencing.
//
// The other algorithms choose once. Each is a function that every node calls with its
// own id, and that returns once the node knows who won. [Run] does that on a whole
// graph. They assume that no node crashes and no message is lost during an election;
// if one does they may stall, but never elect two. They give no lease and no fencing,
// and must not be retried after a time-out: see [Algorithm].
//
// Every one-shot algorithm refuses a graph that does not suit it with [ErrTopology],
// links that duplicate with [errors.ErrUnsupported], and an id that is NaN. Equal ids
// are told apart by node index, except that [Run] and [TimeSlice] give
// [ErrDuplicateID]. Counts of messages include telling everyone the result.
package election

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/parley/parley/netsim"
)

// An Outcome is what one node knows at the end of an election.
type Outcome[ID cmp.Ordered] struct {
	Leader  ID    // the leader's id
	Node    int   // the leader's index
	Elected bool  // this node is the leader
	Round   int64 // on synchronous rings, the round in which the leader knew that it had won; otherwise 0
}

// An Algorithm is one node's part in an election. Every node calls the same
// one, with the same options; a node's k-th call meets every other's k-th.
//
// A call returns once its own node knows the leader, which may be before the others
// do. If ctx has ended by then it returns ctx.Err(), even on the node that won, and
// the others may stall. With any error the Outcome is zero.
//
// Do not call again after a time-out. A node that has timed out more often than
// another is a call ahead of it from then on, and the two never meet. Use [Lead] where
// nodes may be late or down.
//
// A function of your own with this shape can be given to [Run]. It cannot read the
// options, only pass them on.
type Algorithm[ID cmp.Ordered] func(ctx context.Context, n *netsim.Node, id ID, opts ...Option) (Outcome[ID], error)

var (
	// ErrDuplicateID means that two nodes have one id.
	ErrDuplicateID = errors.New("two nodes have the same id")
	// ErrTopology means that the algorithm cannot run on this graph.
	ErrTopology = errors.New("the graph does not suit the algorithm")
)

// A candidate is a node as messages name it. The index breaks ties between ids.
type candidate[ID cmp.Ordered] struct {
	ID   ID
	Node int
}

func (c candidate[ID]) compare(d candidate[ID]) int {
	return cmp.Or(cmp.Compare(c.ID, d.ID), cmp.Compare(c.Node, d.Node))
}

func (c candidate[ID]) beats(d candidate[ID]) bool { return c.compare(d) > 0 }

// A kind says what a message is for.
type kind uint8

const (
	elect kind = iota + 1
	accept
	capture
	help
	victory
	defeat
	probe
	reply
	first
	second
	wave
	echo
	leader
)

var kindNames = [...]string{"", "elect", "accept", "capture", "help", "victory", "defeat", "probe", "reply", "first", "second", "wave", "echo", "leader"}

// A message is what every asynchronous algorithm sends.
type message[ID cmp.Ordered] struct {
	Kind kind
	Who  candidate[ID]
	N    int // a level, a number of hops or a count of nodes, as the algorithm says
}

func (m message[ID]) String() string {
	switch name := kindNames[m.Kind]; m.Kind {
	case accept, victory, defeat:
		return name
	case capture, help:
		return fmt.Sprintf("%s %v level %d", name, m.Who.ID, m.N)
	case probe:
		return fmt.Sprintf("%s %v hops %d", name, m.Who.ID, m.N)
	case echo:
		return fmt.Sprintf("%s %v count %d", name, m.Who.ID, m.N)
	default:
		return fmt.Sprintf("%s %v", name, m.Who.ID)
	}
}
