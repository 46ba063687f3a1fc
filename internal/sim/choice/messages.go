package choice

import (
	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/topology"
)

// A linkQueue is one direction of one link of one conversation.
type linkQueue struct {
	sent    uint64
	busy    bool  // its first message is on offer
	arrived int32 // the step of its last arrival
	behind  queue.Ring[pendingStep]
}

// decide notes a message in the step, and says how many copies of it travel.
func (s *scheduler) decide(l *sim.Life, conversation uint64, p topology.Port, content uint64) (copies int) {
	s.Lock()
	defer s.Unlock()
	if !s.choosing() {
		return 1
	}
	s.step.Shape = sim.Mix(sim.Mix(s.step.Shape, conversation), uint64(p))
	s.step.Content = sim.Mix(s.step.Content, content)
	s.burst++
	if s.plan.Burst > 0 && s.burst > s.plan.Burst {
		s.step.Burst = true
		s.Run.Fail(l.Index(), ErrBurst)
		s.Run.RefuseSends(ErrBurst) // such a loop may stop only when Send fails
	}
	n := &s.nodes[l.Index()]
	n.sends++
	switch {
	case p == sim.Self:
	case s.plan.Lossy && s.chooser.Fault(Fault{Kind: Drop, Node: l.Index(), Seq: n.sends}):
		return 0
	case s.plan.Duplicating && s.chooser.Fault(Fault{Kind: Duplicate, Node: l.Index(), Seq: n.sends}):
		return 2 + s.extraCopies(l.Index(), n.sends)
	}
	return 1
}

// extraCopies asks how many times more than twice a node's seq-th message arrives.
func (s *scheduler) extraCopies(node, seq int) int {
	const count = 1 << 20
	if !s.plan.ExtraCopies {
		return 0
	}
	return s.chooser.Pick(Fault{Extra, node, seq, count})
}

// Carry implements [sim.Scheduler]. A message for a closed endpoint travels too:
// the search must see that it could have come before the closing.
//
// A message to Self arrives at once, but another may have arrived earlier in the
// same step. So it gets a step of its own, and until that is taken the node's
// timers and later messages wait.
func (s *scheduler) Carry(m sim.Transit) {
	if s.Ended() {
		return
	}
	to, name := m.To.Life().Index(), sim.Mix(m.To.Address(), uint64(m.Port))
	link := s.queueOf(sim.Mix(name, uint64(to)))
	link.sent++
	p := pendingStep{Choice: choiceAt(Arrive, to, sim.Mix(name, link.sent)), to: m.To, slot: m.Slot}
	p.From, p.Port = int(m.From), m.Port
	if !s.Run.Reorder && m.Port != sim.Self {
		p.link = link
	}
	outbox := &s.nodes[m.From].outbox
	if outbox.Len() == 0 {
		s.letOut(p)
	}
	if outbox.Len() > 0 || m.Port == sim.Self {
		outbox.Push(p)
	}
}

func (s *scheduler) queueOf(link uint64) *linkQueue {
	i, known := s.links[link]
	if !known {
		i = len(s.links)
		s.links[link] = i
		if i == len(s.queues) {
			s.queues = append(s.queues, new(linkQueue))
		}
		s.queues[i].reset()
	}
	return s.queues[i]
}

func (q *linkQueue) reset() {
	for q.behind.Len() > 0 {
		q.behind.Pop()
	}
	*q = linkQueue{arrived: sim.NoStep, behind: q.behind}
}

// flush lets messages leave a node, as far as the first to Self.
func (s *scheduler) flush(outbox *queue.Ring[pendingStep]) {
	for outbox.Len() > 0 {
		p := *outbox.First()
		s.letOut(p)
		if p.Port == sim.Self {
			return
		}
		outbox.Pop()
	}
}

// letOut puts a step that leaves a node on offer, or behind the others of its link.
func (s *scheduler) letOut(p pendingStep) {
	p.cause = s.Step()
	if p.link != nil && p.link.busy {
		p.link.behind.Push(p)
		return
	}
	if p.link != nil {
		p.link.busy = true
	}
	s.pending = append(s.pending, p)
}

func (s *scheduler) arrive(p pendingStep) {
	if link := p.link; link != nil {
		s.because(link.arrived)
		link.arrived = s.Step()
		link.busy = link.behind.Len() > 0
		if link.busy {
			s.pending = append(s.pending, link.behind.Pop())
		}
	}
	n, gone := &s.nodes[p.Node], p.to.Gone()
	switch {
	case p.Port == sim.Self:
		n.outbox.Pop()
		s.flush(&n.outbox)
		s.offerBoot(p.Node)
	case gone.Closed:
		s.step.Void, s.step.Closer = true, int(gone.Step)
		return
	default:
		s.age(p.Node)
	}
	if !gone.Closed {
		p.to.Happen(p.slot)
		p.to.WakeReaders() // any of them may be the one that gets it
	}
	s.giveIfAlone()
}
