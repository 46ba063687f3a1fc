package sim

import (
	"fmt"
	"reflect"

	"github.com/parley/parley/internal/sim/fault"
	"github.com/parley/parley/topology"
)

// Self is the port by which a node sends to itself.
const Self topology.Port = -1

// A link is one direction of one link of a conversation, made on first use. It is
// small, and kept by value, since on a complete graph the garbage collector's work
// on links is much of the cost.
type link[M any] struct {
	to         *Endpoint[M] // if the peer is on another host, the sender's own
	channel    chan M
	peer, back int32 // the node at the far end, and the link's port there
	state      *linkState
}

// A linkState is what a link needs, unless nothing happens to its messages but that
// their sender delivers them.
type linkState struct {
	fault.Link
	carriage *Carriage
	wire     Wire // to another host
	timed    bool // its messages carry a due time
}

// links holds an endpoint's links. Past denseDegree it is a map, so that memory
// follows the links used and not the square of a complete graph.
type links[M any] struct {
	firstPort topology.Port
	first     link[M] // the first to be used, which on a ring is often the only one
	rest      *moreLinks[M]
}

type moreLinks[M any] struct {
	dense  []link[M] // by port+1, which puts Self first
	sparse map[topology.Port]link[M]
	found  link[M] // a copy of the one last asked for; a map of pointers would double the allocations
}

const denseDegree = 512

// get returns nil, or a link that leads nowhere, for a port that has none yet.
func (ls *links[M]) get(p topology.Port) *link[M] {
	if p == ls.firstPort {
		return &ls.first
	}
	return ls.rest.get(p)
}

//go:noinline
func (ls *moreLinks[M]) get(p topology.Port) *link[M] {
	if ls == nil {
		return nil
	}
	if i := uint(p + 1); i < uint(len(ls.dense)) {
		return &ls.dense[i]
	}
	ls.found = ls.sparse[p]
	return &ls.found
}

func (ls *links[M]) put(p topology.Port, k *link[M], degree int) *link[M] {
	if ls.first.to == nil {
		ls.firstPort, ls.first = p, *k
		return &ls.first
	}
	return ls.add(p, k, degree)
}

// add is apart from put to keep its frame off the stack of a new goroutine.
//
//go:noinline
func (ls *links[M]) add(p topology.Port, k *link[M], degree int) (kept *link[M]) {
	if ls.rest == nil && degree > denseDegree {
		ls.rest = &moreLinks[M]{sparse: map[topology.Port]link[M]{}}
	} else if ls.rest == nil {
		ls.rest = &moreLinks[M]{dense: make([]link[M], degree+1)}
	}
	if ls.rest.sparse != nil {
		kept, ls.rest.sparse[p] = &ls.rest.found, *k
	} else {
		kept = &ls.rest.dense[p+1]
	}
	*kept = *k
	return kept
}

// peer returns the other end of the link at port p, and this node's degree.
func (s *sender) peer(p topology.Port) (peer int, back topology.Port, degree int, err error) {
	g, node := s.life.run.Graph, s.life.Index()
	degree = g.Degree(node)
	if p == Self {
		return node, Self, degree, nil
	}
	if p < 0 || int(p) >= degree {
		return 0, 0, 0, fmt.Errorf("node %d has no port %d: its degree is %d", node, p, degree)
	}
	peer, back = g.Peer(node, p)
	if peer < 0 || peer >= g.Len() {
		return 0, 0, 0, fmt.Errorf("port %d of node %d leads to node %d, which the graph does not have", p, node, peer)
	}
	return peer, back, degree, nil
}

// connect makes the link at port p. It needs sendMu.
func (e *Endpoint[M]) connect(p topology.Port) (*link[M], error) {
	if e.closing.Closed { // which forgets its links
		return nil, ErrClosed
	}
	peer, back, degree, err := e.peer(p)
	if err != nil {
		return nil, err
	}
	k := &link[M]{peer: int32(peer), back: int32(back)}
	if err := e.route(p, k); err != nil {
		return nil, err
	}
	if k.to == nil {
		r := e.life.run
		k.to, err = e.counterpart(&r.nodes[peer])
		if err != nil {
			r.Fail(e.life.Index(), err)
			return nil, err
		}
	}
	return e.links.put(p, k, degree), nil
}

// route decides, once, all that a Send on a new link has to do.
func (e *Endpoint[M]) route(p topology.Port, k *link[M]) error {
	l, r := e.life, e.life.run
	var state linkState
	delayed := false
	if p != Self {
		if r.Faults.Restart && e.segment.Seq != Listening {
			return e.refuseOpened()
		}
		if r.Audit != nil && r.Audit.Linked != nil && e.segment.Seq == Listening {
			r.Audit.Linked(e.segment.Name, reflect.TypeFor[M]())
		}
		state.Link = r.Network.Link(l.Index(), int(p), int(k.peer))
		state.timed = r.Network.Timed(&state.Link)
		delayed = r.Reorder || r.Delays() || state.Holds()
	}
	state.carriage = r.sched.Connect(delayed)
	if r.nodes[k.peer].remote {
		k.to, state.wire = e, e.dial(k)
	} else if state.carriage.Channel {
		k.channel = make(chan M, linkCapacity)
	}
	if !state.carriage.Direct || state.wire != nil || state.timed || r.Network.Draws() || r.observer != nil {
		k.state = new(state)
	}
	return nil
}

// refuseOpened is the error for a link of a conversation from Open, where nodes may restart.
// A new life would count its calls from zero, and speak again in an old conversation.
func (s *sender) refuseOpened() error {
	err := needsListen(fmt.Sprintf("conversation %q, which came from Open,", s.segment.Name), "to reach other nodes ")
	// Protocols that tolerate loss often ignore the result of Send.
	if r := s.life.run; r.Warned != nil {
		r.Warn(err.Error()) // a service logs it, and serves on
	} else {
		r.Reject(s.life.Index(), err)
	}
	return err
}

// counterpart returns the endpoint of this conversation on a node. It needs sendMu.
func (e *Endpoint[M]) counterpart(there *node) (to *Endpoint[M], err error) {
	e.lock(there.first.mu)
	if e.segment.Seq == Listening {
		to, err = relayOf[M](there, &e.segment)
	} else if scope, found, gone := there.life.locate(e.scope, &e.segment); gone.Closed {
		to = new(Endpoint[M])
		to.init(there.life, e.scope, &e.segment, gone)
	} else {
		to, err = settle[M](scope, &e.segment, found)
	}
	e.unlock(there.first.mu)
	return to, err
}
