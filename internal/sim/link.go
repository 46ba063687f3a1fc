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
	copied   bool // the receiver gets a deep copy of each
}

// needed reports whether the link's own rules ask for more than that its sender delivers.
func (s *linkState) needed() bool { return !s.carriage.Direct || s.wire != nil || s.timed || s.copied }

// keepState returns a pointer to state. Only a link with times or a wire changes its
// own, so the others share one where they can.
func (r *Run) keepState(state linkState) *linkState {
	if state.timed || state.wire != nil {
		return new(state)
	}
	common := r.commonState.Load()
	if common == nil || *common != state {
		common = new(state)
		r.commonState.Store(common)
	}
	return common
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
	r := e.life.run
	if r.bare == nil {
		if err := e.route(p, k); err != nil {
			return nil, err
		}
	} else if r.bare.Channel {
		k.channel = make(chan M, linkCapacity)
	}
	if k.to == nil {
		k.to, err = e.counterpart(&r.nodes[peer])
		if err != nil {
			r.Fail(e.life.Index(), err)
			return nil, err
		}
	}
	return e.links.put(p, k, degree), nil
}

// bareCarriage returns the Carriage of every link between local nodes, if route would give
// none a state, and otherwise nil. Asking for each costs a tenth of a run on a complete graph.
func (r *Run) bareCarriage() *Carriage {
	c := r.sched.Connect(false)
	if c.Direct && c.Isolate == nil && r.Network.Perfect() && !r.Faults.Restart && r.observer == nil {
		return c
	}
	return nil
}

// route decides, once, all that a Send on a new link has to do.
func (e *Endpoint[M]) route(p topology.Port, k *link[M]) error {
	r := e.life.run
	state := e.stateOf(p, int(k.peer))
	switch listening := e.segment.Seq == Listening; {
	case p == Self:
	case r.Faults.Restart && !listening:
		return e.refuseOpened()
	case listening && state.carriage.Linked != nil:
		state.carriage.Linked(e.segment.Name, reflect.TypeFor[M]())
	}
	if r.nodes[k.peer].remote {
		k.to, state.wire = e, e.dial(k)
	} else if state.carriage.Channel {
		k.channel = make(chan M, linkCapacity)
	}
	if state.needed() || r.Network.Draws() || r.observer != nil {
		k.state = r.keepState(state)
	}
	return nil
}

// stateOf asks the Network and the scheduler about the link at port p. No rule applies to Self.
func (s *sender) stateOf(p topology.Port, peer int) (state linkState) {
	r, delayed := s.life.run, false
	if p != Self {
		state.Link = r.Network.Link(s.life.Index(), int(p), peer)
		state.timed = r.Network.Timed(&state.Link)
		delayed = r.Reorder || r.Delays() || state.Holds()
	}
	state.carriage = r.sched.Connect(delayed)
	state.copied = state.carriage.Isolate != nil && p != Self
	return state
}

// refuseOpened is the error for a link of a conversation from Open, where nodes may restart.
// A new life would count its calls from zero, and speak again in an old conversation.
func (s *sender) refuseOpened() error {
	what := fmt.Sprintf("conversation %q, which came from Open,", s.segment.Name)
	err := Unsupported(what, "to reach other nodes when nodes may restart (use Listen, or run the process in a job)")
	s.life.run.Misused(s.life.Index(), err) // protocols that tolerate loss often ignore the result of Send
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
