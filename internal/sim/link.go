package sim

import (
	"fmt"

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

// A linkState is what a link needs unless the run is plain.
type linkState struct {
	fault.Link
	wire   Wire // to another host
	direct bool // nothing delays a message, so its sender delivers it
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
	r := e.life.run
	k := &link[M]{peer: int32(peer), back: int32(back)}
	if !r.plain || r.Restartable {
		if err := e.route(p, k); err != nil {
			return nil, err
		}
	}
	if k.to == nil {
		k.to, err = e.counterpart(&r.nodes[peer])
		if err != nil {
			r.Fail(e.life.Index(), err)
			return nil, err
		}
		if r.traits.Channels {
			k.channel = make(chan M, linkCapacity)
		}
	}
	return e.links.put(p, k, degree), nil
}

// route gives a new link its rules, and its wire if it leaves this host.
func (e *Endpoint[M]) route(p topology.Port, k *link[M]) error {
	l, r := e.life, e.life.run
	k.state = &linkState{direct: r.traits.Direct}
	if p == Self {
		return nil
	}
	if r.Restartable && e.segment.Seq != Listening {
		// A new life would count its calls of Open from zero, and speak again in an old conversation.
		err := needsListen(fmt.Sprintf("conversation %q, which came from Open,", e.segment.Name), "to reach other nodes ")
		r.Warn(err.Error()) // protocols that tolerate loss often ignore the result of Send
		return err
	}
	k.state.Link = r.Network.Link(l.Index(), int(p), int(k.peer))
	k.state.direct = r.traits.Direct && !r.Reorder && !r.Delays() && !k.state.Holds()
	if r.nodes[k.peer].remote {
		k.to, k.state.wire = e, e.dial(k)
	}
	return nil
}

func needsListen(what, purpose string) error {
	return Unsupported(what, purpose+"when nodes may restart (use Listen)")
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
