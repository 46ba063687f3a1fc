package choice

import (
	"slices"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/virtual"
)

// A pendingStep is a Choice that stays on offer until it is taken.
type pendingStep struct {
	Choice
	cause     int32
	to        sim.Destination // Arrive
	slot      int32
	link      *linkQueue
	coroutine *virtual.Coroutine // Resume
}

func choiceAt(k Kind, node int, name uint64) Choice {
	return Choice{ID: sim.Mix(sim.Mix(name, uint64(node)), uint64(k)), Kind: k, Node: node}
}

// Next implements [virtual.Driver]: it takes one step.
func (s *scheduler) Next() bool {
	s.collect()
	s.list()
	if len(s.offer) == 0 {
		return false
	}
	i, err := s.chooser.Choose(s.offer)
	if err != nil {
		s.Run.FailStalled(err)
		return true
	}
	if i < 0 {
		return false
	}
	if s.plan.Cycle > 0 && s.plan.Cycle == int(s.Step()) {
		s.Unlocked(s.Run.BeginCycle)
	}
	s.step, s.causes, s.burst, s.running = Step{}, s.causes[:0], 0, true
	node := s.offer[i].Node
	s.take(i)
	s.collect()
	s.running = false
	reached := s.ReachedOthers()
	if reached && s.plan.Halt {
		s.ageWoken(node)
	}
	s.step.Global = reached || s.step.Global || s.Run.Context().Err() != nil
	s.step.Causes, s.step.Timed = s.causes, s.timed.Load()
	s.chooser.Done(s.step)
	s.index.Add(1)
	return true
}

// list makes the offer. Stored schedules depend on its order.
func (s *scheduler) list() {
	s.offer = s.offer[:0]
	if len(s.starts) > 0 {
		s.offer = append(s.offer, choiceAt(Start, s.starts[0].Task().Index(), 0))
		return
	}
	for i := range s.pending {
		s.offer = append(s.offer, s.pending[i].Choice)
	}
	if len(s.barriers) > 0 {
		s.listRounds()
	}
	if len(s.timers) > 0 {
		s.listTimers()
	}
	s.listCrashes()
}

func (s *scheduler) listRounds() {
	s.barriers = slices.DeleteFunc(s.barriers, (*sim.Barrier).Closed)
	for _, b := range s.barriers {
		if b.RoundComplete() {
			s.offer = append(s.offer, choiceAt(Advance, 0, b.Address()))
		}
	}
}

func (s *scheduler) listCrashes() {
	for i := range s.nodes {
		if !s.nodes[i].mortal {
			continue
		}
		if l := s.Run.LifeLocked(i); !l.Over() {
			s.offer = append(s.offer, choiceAt(Kill, i, uint64(l.Number())))
		}
	}
}

// take carries out the i-th choice on offer.
func (s *scheduler) take(i int) {
	choice := s.offer[i]
	l := s.Run.LifeLocked(choice.Node)
	switch choice.Kind {
	case Start:
		first := s.starts[0]
		s.starts = s.starts[1:]
		if s.nodes[choice.Node].mortal && s.chooser.Fault(Fault{Kind: Crash, Node: choice.Node}) {
			s.crash(l)
		}
		s.Give(first)
	case Advance:
		s.advance(choice)
	case Fire:
		s.fire(choice)
	case Kill:
		s.crash(l)
	default:
		s.takePending(i)
	}
	if s.Run.LifeLocked(choice.Node).Crashed() && !s.step.Void {
		s.unwind(choice.Node)
	}
}

func (s *scheduler) takePending(i int) {
	p := s.pending[i]
	s.pending = slices.Delete(s.pending, i, i+1)
	s.because(p.cause)
	switch p.Kind {
	case Resume:
		s.Give(p.coroutine)
	case Boot:
		n := &s.nodes[p.Node]
		s.age(p.Node)
		n.mortal = s.chooser.Fault(Fault{Kind: Mortal, Node: p.Node, Seq: n.crashes})
		s.Unlocked(func() { s.Run.Restart(p.Node) })
		s.giveIfAlone()
	default:
		s.arrive(p)
	}
}

// giveIfAlone lets the task that the step has woken run in it, if there is just one.
func (s *scheduler) giveIfAlone() {
	if s.Ready.Len() == 1 {
		s.Give(s.Ready.Pop())
	}
}

func (s *scheduler) because(step int32) {
	if step != sim.NoStep {
		s.causes = append(s.causes, int(step))
	}
}

// Settle implements [sim.Scheduler]. The end of a round is a step of its own.
func (s *scheduler) Settle(b *sim.Barrier) {
	s.Lock()
	defer s.Unlock()
	if !slices.Contains(s.barriers, b) {
		s.barriers = append(s.barriers, b)
	}
}

func (s *scheduler) advance(choice Choice) {
	s.step.Global = true
	for _, b := range s.barriers {
		if choiceAt(Advance, 0, b.Address()) == choice {
			for node, step := range b.Steps() {
				s.because(step)
				s.age(node)
			}
			s.Unlocked(b.Advance)
		}
	}
}

// unwind lets the tasks of a crashed node finish. No other node can see the order in which they do.
func (s *scheduler) unwind(node int) {
	for {
		s.collect()
		i := slices.IndexFunc(s.pending, func(p pendingStep) bool { return p.Kind == Resume && p.Node == node })
		if i < 0 {
			return
		}
		next := s.pending[i].coroutine
		s.pending = slices.Delete(s.pending, i, i+1)
		s.Give(next)
	}
}

// collect puts the tasks that have become ready on offer.
func (s *scheduler) collect() {
	for s.Ready.Len() > 0 {
		c, cause := s.Ready.Pop(), s.Step()
		if !s.running {
			cause--
		}
		p := pendingStep{Choice: choiceAt(Resume, c.Task().Index(), c.Task().Address()), cause: cause, coroutine: c}
		if c == s.poller {
			s.poller = nil
			s.nodes[p.Node].outbox.Push(p)
		} else {
			s.pending = append(s.pending, p)
		}
	}
}

// Release implements [virtual.Driver]. The order depends on no choice between different nodes.
func (s *scheduler) Release() {
	s.collect()
	for i := range s.nodes {
		for outbox := &s.nodes[i].outbox; outbox.Len() > 0; {
			s.pending = append(s.pending, outbox.Pop())
		}
	}
	slices.SortStableFunc(s.pending, func(a, b pendingStep) int { return a.Node - b.Node })
	for _, p := range s.pending {
		if p.Kind == Resume {
			s.Ready.Push(p.coroutine)
		}
	}
	for _, first := range s.starts {
		s.Ready.Push(first)
	}
}
