package adversary

import (
	"errors"
	"fmt"
	"slices"

	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A delivery names an arrival without saying where on the ring it is. A message
// stuck at the end of a segment thus goes to whichever neighbour a join brings.
type delivery struct {
	to   int // an index into the ids
	port topology.Port
	sent uint64 // a hash of the conversations and ports on which the node answered
}

var errQuiet = errors.New("no inner link holds a message")

// A scheduler is the choice.Chooser that keeps a segment, which starts at node 0,
// apart from the rest of the ring.
type scheduler struct {
	order      []int
	deliveries []delivery // those of the halves, and then the new ones
	done       int
	delivering bool
	err        error
}

func newScheduler(order []int, halves []delivery) *scheduler {
	return &scheduler{order: order, deliveries: halves}
}

func (s *scheduler) Begin(topology.Graph) (choice.Plan, error) { return choice.Plan{}, nil }

func (s *scheduler) Choose(offer []choice.Choice) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	if last := offer[len(offer)-1].Kind; last == choice.Fire || last == choice.Advance {
		return 0, fmt.Errorf("%w: it uses timers or rounds", ErrNotUniform)
	}
	// What a node does by itself comes first, so that it does the same in every ring.
	i := slices.IndexFunc(offer, func(c choice.Choice) bool { return c.Kind != choice.Arrive || c.Port == netsim.Self })
	s.delivering = i < 0
	if !s.delivering {
		return i, nil
	}
	if s.done < len(s.deliveries) {
		next := s.deliveries[s.done]
		i = slices.IndexFunc(offer, func(c choice.Choice) bool { return s.inner(c) && s.order[c.Node] == next.to && c.Port == next.port })
		if i < 0 {
			return 0, errDiverged
		}
		return i, nil
	}
	i = slices.IndexFunc(offer, s.inner)
	if i < 0 {
		return 0, errQuiet
	}
	s.deliveries = append(s.deliveries, delivery{to: s.order[offer[i].Node], port: offer[i].Port})
	return i, nil
}

var errDiverged = fmt.Errorf("%w: nodes that got the same messages in another place on the ring did something else", ErrNotUniform)

func (s *scheduler) inner(c choice.Choice) bool {
	if c.Port == topology.Prev {
		return 0 < c.Node && c.Node < len(s.order)
	}
	return c.Node < len(s.order)-1
}

func (s *scheduler) Done(step choice.Step) {
	if !s.delivering {
		return
	}
	d, sent := &s.deliveries[s.done], step.Shape|1 // 0 means a new delivery
	if d.sent != 0 && d.sent != sent {
		s.err = errDiverged
	}
	d.sent = sent
	s.done++
}

func (s *scheduler) Fault(choice.Fault) bool { return false }

// Pick keeps Choose from undoing the symmetry.
func (*scheduler) Pick(choice.Fault) int { return 0 }

func (s *scheduler) End() error { return s.err }
