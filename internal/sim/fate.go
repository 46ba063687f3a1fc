package sim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/parley/parley/topology"
)

// Self is the port by which a node sends to itself.
const Self topology.Port = -1

// A tally counts the fates of messages at one end. Counting there, and adding
// up when it closes, keeps the nodes from contending for one counter.
type tally struct{ sent, dropped, duplicated, discarded int64 }

func (r *run) addUp(name string, t tally, received int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stats.Sent += t.sent
	r.stats.Dropped += t.dropped
	r.stats.Duplicated += t.duplicated
	r.stats.Discarded += t.discarded
	r.stats.Received += received
	if t.sent > 0 {
		r.stats.ByConn[name] += t.sent
	}
}

// A station is what the ends of a Conn and of Rounds have in common: a place on
// a machine, from which messages leave.
type station struct {
	machine *machine
	scope   *Node
	segment Segment
	rand    *rand.Rand
	tally   tally
}

func (s *station) address() uint64 { return s.segment.hash(s.scope.address) }

func (s *station) dice() *rand.Rand {
	if s.rand == nil {
		s.rand = s.machine.newRand(s.address())
	}
	return s.rand
}

// peer returns the other end of the link at port p.
func (s *station) peer(p topology.Port) (int, topology.Port, error) {
	g, node := s.machine.run.graph, s.machine.index
	if p == Self {
		return node, Self, nil
	}
	if p < 0 || int(p) >= g.Degree(node) {
		return 0, 0, fmt.Errorf("node %d has no port %d: its degree is %d", node, p, g.Degree(node))
	}
	peer, back := g.Peer(node, p)
	if peer < 0 || peer >= g.Len() {
		return 0, 0, fmt.Errorf("port %d of node %d leads to node %d, which the graph does not have", p, node, peer)
	}
	return peer, back, nil
}

// admit counts a message against MaxMessages.
func (r *run) admit(node int) error {
	if !r.Limited || r.sent.Add(1) <= r.MaxMessages {
		return nil
	}
	return r.exceeded(node)
}

func (r *run) exceeded(node int) error {
	err := fmt.Errorf("%w: MaxMessages is %d", ErrLimit, r.MaxMessages)
	r.fail(node, err)
	return err
}

// depart is the one place that decides the fate of a message, on every engine.
// It returns how many copies travel on, and the ID that observers know them by.
func depart[M any](s *station, p topology.Port, peer int, body M) (copies int, id uint64) {
	m, r := s.machine, s.machine.run
	s.tally.sent++
	if r.observer != nil {
		id = trace(m, Sent, peer, s.segment.Name, 0, body)
	}
	dropped := false
	if c := r.choosing(); c != nil {
		dropped = chooseFate(c, s, p, body)
	}
	switch {
	case p == Self:
	case dropped || r.Drop > 0 && s.dice().Float64() < r.Drop:
		s.tally.dropped++
		if r.observer != nil {
			trace(m, Dropped, peer, s.segment.Name, id, body)
		}
		return 0, id
	case r.Duplicate > 0 && s.dice().Float64() < r.Duplicate:
		s.tally.duplicated++
		if r.observer != nil {
			trace(m, Duplicated, peer, s.segment.Name, id, body)
		}
		return 2, id
	}
	return 1, id
}

// dueTime returns when a message that leaves now for peer arrives. On a FIFO
// link that is not before the previous one, whose time is *last.
func (s *station) dueTime(p topology.Port, peer int, last *time.Duration) time.Duration {
	m, r := s.machine, s.machine.run
	due := m.now()
	if p == Self {
		return due
	}
	if r.Delay != nil {
		d := r.Delay(m.index, peer, s.dice())
		if d < 0 {
			r.fail(m.index, fmt.Errorf("the Delay function gave %v for a message to node %d, and a delay cannot be negative", d, peer))
		}
		due = later(due, max(d, 0))
	}
	if !r.Reorder {
		due = max(due, *last)
	}
	for held := true; held; {
		held = false
		for _, cut := range r.Partitions {
			if cut.From <= due && due < cut.Until && cut.Side[m.index] != cut.Side[peer] {
				due, held = cut.Until, true
			}
		}
	}
	*last = due
	return due
}

// place orders the n-th message among those due at the same time. Under Reorder
// it may fall a few places behind, so that links without delay reorder too.
func (r *run) place(n uint64, self bool) uint64 {
	const slip, bits = 8, 4
	if !r.Reorder || self {
		return n << bits
	}
	back := Mix(r.Seed, n) % slip
	return (n+back)<<bits | back
}
