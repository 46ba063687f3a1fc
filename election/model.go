package election

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A model is what an algorithm assumes. Checking it is the only look that the
// algorithm takes at the graph, beyond its own ports and the number of nodes.
type model struct {
	name  string
	graph func(g topology.Graph, node int) error // nil: any
	fifo  bool
	takes []optionKind
}

// settings holds the options of a call, by kind.
type settings [len(optionNames)]Option

func (s *settings) given(k optionKind) bool { return s[k].kind == k }

var errNotAmong = errors.New("this node is not among the members given to Among")

// settle sorts the options of a call, and refuses any of a kind that it does not take.
func settle(opts []Option, takes ...optionKind) (s settings, err error) {
	for _, o := range opts {
		if o.kind != 0 && !slices.Contains(takes, o.kind) {
			return s, fmt.Errorf("the option %s does not apply: %w", optionNames[o.kind], errors.ErrUnsupported)
		}
		s[o.kind] = o
	}
	return s, nil
}

// admit checks a call against the model.
func admit[ID cmp.Ordered](m model, n *netsim.Node, id ID, opts []Option) (s settings, err error) {
	s, err = settle(opts, m.takes...)
	if err != nil {
		return s, err
	}
	switch f := n.Faults(); {
	case f.Duplicate:
		return s, fmt.Errorf("links that duplicate messages: %w", errors.ErrUnsupported)
	case f.Reorder && m.fifo:
		return s, fmt.Errorf("links that reorder messages: %w", errors.ErrUnsupported)
	case isNaN(id):
		return s, errors.New("the id is NaN, which has no order")
	case m.graph != nil:
		err = m.graph(n.Graph(), n.Index())
	}
	return s, cmp.Or(err, s.check(n.Graph().Len(), n.Index()))
}

func isNaN[ID cmp.Ordered](id ID) bool { return id != id }

func (s *settings) check(size, node int) error {
	for i := range s {
		o := &s[i]
		if o.err != nil {
			return o.err
		}
		if len(o.nodes) > 0 && (o.nodes[0] < 0 || o.nodes[len(o.nodes)-1] >= size) {
			return fmt.Errorf("%s names nodes from %d to %d, but the graph has 0 to %d", optionNames[o.kind], o.nodes[0], o.nodes[len(o.nodes)-1], size-1)
		}
	}
	switch {
	case s.given(wakeRounds) && len(s[wakeRounds].rounds) != size:
		return fmt.Errorf("WakeRounds has %d rounds for %d nodes", len(s[wakeRounds].rounds), size)
	case s.given(among) && s.given(starters) && !slices.ContainsFunc(s[starters].nodes, s[among].has):
		return errors.New("none of the Starters is among the members")
	case s.given(among) && !s[among].has(node):
		return errNotAmong
	}
	return nil
}

func onRing(g topology.Graph, node int) error {
	if g.Degree(node) == 2 {
		if next, back := g.Peer(node, topology.Next); next == (node+1)%g.Len() && back == topology.Prev {
			return nil
		}
	}
	return fmt.Errorf("%w: it needs a topology.Ring, with its ports as they are, and node %d differs", ErrTopology, node)
}

// checkedDegree bounds the walk over a node's ports, which on a large graph that
// stores no edges would cost more than the election.
const checkedDegree = 256

func onComplete(g topology.Graph, node int) error {
	degree := g.Degree(node)
	if degree != g.Len()-1 {
		return fmt.Errorf("%w: it needs a complete graph, and node %d of %d has %d links", ErrTopology, node, g.Len(), degree)
	}
	if _, stored := g.(*topology.Adjacency); degree > checkedDegree && !stored {
		return nil
	}
	seen := make([]bool, g.Len())
	for p := range topology.Port(degree) {
		peer, _ := g.Peer(node, p)
		if peer == node || seen[peer] {
			return fmt.Errorf("%w: it needs a complete graph, and node %d has a loop or a parallel link", ErrTopology, node)
		}
		seen[peer] = true
	}
	return nil
}
