package sim

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/parley/parley/topology"
)

// chosen drives a virtual run by the decisions of a Chooser.
type chosen struct {
	run   *run
	plan  Plan
	nodes []chosenNode

	starts   []*coroutine
	moves    []move // arrivals and goroutines, oldest first
	lanes    map[uint64]*lane
	alarms   []alarm
	barriers []*barrierState
	offer    []Choice

	index   int32 // of the current step
	step    Step
	burst   int
	running bool // inside a step
}

type chosenNode struct {
	clock          time.Duration // moves only with the node's own timers
	epoch          int           // rises whenever an unknown time has passed
	sends, effects int
	timers         uint64
	outbox         ring[move] // a message to Self that is on offer, and all that was sent after it
}

// A move is a Choice that stays on offer until it is taken.
type move struct {
	Choice
	cause     int32
	flight    flight
	lane      *lane
	coroutine *coroutine
}

const noStep = -1

// choosing returns the Chooser's driver, during a step.
func (r *run) choosing() *chosen {
	if c := r.chosen; c != nil && !r.turns.abandoned() && c.running {
		return c
	}
	return nil
}

func (r *run) runChosen(p Process) error {
	plan, err := r.Chooser.Begin(r.graph)
	if err != nil {
		return fmt.Errorf("netsim: %w", err)
	}
	if !r.Seeded {
		r.Seed = plan.Seed
	}
	if plan.Pool == nil {
		plan.Pool = new(Pool)
		defer plan.Pool.Close()
	}
	r.timed = false
	c := &chosen{run: r, plan: plan, nodes: make([]chosenNode, len(r.machines)), lanes: map[uint64]*lane{}}
	r.chosen = c
	t := r.takeTurns(plan.Pool)
	for i := range r.machines {
		if r.Chooser.Fault(Fault{Kind: Mortal, Node: i}) {
			r.machines[i].makeMortal()
		}
	}
	t.watch(func() {
		r.start(p)
		for t.ready.size > 0 {
			c.starts = append(c.starts, t.ready.pop())
		}
		t.drive(c.next)
	})
	var elapsed time.Duration
	for i := range c.nodes {
		elapsed = max(elapsed, c.nodes[i].clock)
	}
	r.setElapsed(elapsed)
	err = r.result()
	switch refusal := r.Chooser.End(); {
	case refusal == nil || errors.Is(err, refusal):
		return err
	case err == nil:
		return &failure{noNode, r.Seed, refusal}
	default:
		return &failure{noNode, r.Seed, fmt.Errorf("%w; the run ended with: %w", refusal, err)}
	}
}

// next takes one step, and reports whether there was one to take.
func (c *chosen) next() bool {
	r := c.run
	c.collect()
	if c.list(); len(c.offer) == 0 {
		return false
	}
	i, err := r.Chooser.Choose(c.offer)
	if err != nil {
		r.fail(noNode, err)
		return true
	}
	if i < 0 {
		return false
	}
	c.step, c.burst, c.running = Step{Causes: c.step.Causes[:0]}, 0, true
	c.take(i)
	c.collect()
	c.running = false
	c.step.Global = c.step.Global || r.ctx.Err() != nil
	r.Chooser.Done(c.step)
	c.index++
	return true
}

// list makes the offer.
func (c *chosen) list() {
	c.offer = c.offer[:0]
	if len(c.starts) > 0 {
		c.offer = append(c.offer, choiceAt(Start, c.starts[0].node.Index(), 0))
		return
	}
	for i := range c.moves {
		c.offer = append(c.offer, c.moves[i].Choice)
	}
	c.barriers = slices.DeleteFunc(c.barriers, func(b *barrierState) bool { return b.open == 0 })
	for _, b := range c.barriers {
		if b.ripe() {
			c.offer = append(c.offer, choiceAt(Advance, 0, b.address))
		}
	}
	c.listAlarms()
	for i := range c.run.machines {
		if m := &c.run.machines[i]; m.kill != nil && !m.root.closing.closed {
			c.offer = append(c.offer, choiceAt(Kill, i, 0))
		}
	}
}

func choiceAt(k ChoiceKind, node int, name uint64) Choice {
	return Choice{ID: Mix(Mix(name, uint64(node)), uint64(k)), Kind: k, Node: node}
}

// take carries out the i-th choice on offer.
func (c *chosen) take(i int) {
	t, choice := c.run.turns, c.offer[i]
	m := &c.run.machines[choice.Node]
	switch choice.Kind {
	case Start:
		first := c.starts[0]
		c.starts = c.starts[1:]
		if m.kill != nil && c.run.Chooser.Fault(Fault{Kind: Cut, Node: m.index}) {
			m.crash()
		}
		t.give(first)
	case Arrive, Resume:
		mv := c.moves[i]
		c.moves = slices.Delete(c.moves, i, i+1)
		c.because(mv.cause)
		if choice.Kind == Resume {
			t.give(mv.coroutine)
		} else {
			c.arrive(mv)
		}
	case Advance:
		c.advance(choice)
	case Fire:
		c.fire(choice)
	case Kill:
		m.crash()
	}
	if m.crashed.Load() && !c.step.Void {
		c.unwind(m)
	}
}

func (c *chosen) because(step int32) {
	if step != noStep {
		c.step.Causes = append(c.step.Causes, int(step))
	}
}

func (c *chosen) advance(choice Choice) {
	c.step.Global = true
	for _, b := range c.barriers {
		if choiceAt(Advance, 0, b.address) == choice {
			for node, step := range b.steps {
				c.because(step)
				c.nodes[node].epoch++
			}
			b.advance()
		}
	}
}

// unwind lets the goroutines of a crashed node finish. No other node can see
// the order in which they do.
func (c *chosen) unwind(m *machine) {
	t := c.run.turns
	for {
		c.collect()
		i := slices.IndexFunc(c.moves, func(mv move) bool { return mv.Kind == Resume && mv.Node == m.index })
		if i < 0 {
			return
		}
		next := c.moves[i].coroutine
		c.moves = slices.Delete(c.moves, i, i+1)
		t.give(next)
	}
}

// collect puts the goroutines that have become ready on offer.
func (c *chosen) collect() {
	for t := c.run.turns; t.ready.size > 0; {
		next := t.ready.pop()
		cause := c.index
		if !c.running {
			cause--
		}
		c.moves = append(c.moves, move{Choice: choiceAt(Resume, next.node.Index(), next.node.address), cause: cause, coroutine: next})
	}
}

// release hands the goroutines that are on offer back to the engine, when the
// run has ended. Their order depends on no choice between different nodes.
func (c *chosen) release() {
	t := c.run.turns
	c.collect()
	slices.SortStableFunc(c.moves, func(a, b move) int { return a.Node - b.Node })
	for _, mv := range c.moves {
		if mv.Kind == Resume {
			t.ready.push(mv.coroutine)
		}
	}
	for _, first := range c.starts {
		t.ready.push(first)
	}
}

// chooseFate notes a message in the step, and reports whether it is dropped.
func chooseFate[M any](c *chosen, s *station, p topology.Port, body M) bool {
	node := s.machine.index
	c.step.Shape = Mix(Mix(c.step.Shape, s.address()), uint64(p))
	c.step.Content = hashValue(c.step.Content, reflect.ValueOf(body), 0, false)
	if c.burst++; c.plan.Burst > 0 && c.burst > c.plan.Burst {
		c.step.Burst = true
		c.run.fail(node, ErrBurst)
		c.run.Limited, c.run.MaxMessages = true, 0 // such a loop may stop only when Send fails
	}
	c.nodes[node].sends++
	return c.plan.Lossy && p != Self && c.run.Chooser.Fault(Fault{Drop, node, c.nodes[node].sends})
}

// mayCut offers a crash in the middle of a step, just after m did something
// that other nodes can see.
func (c *chosen) mayCut(m *machine) {
	if m.kill == nil || m.ctx.Err() != nil || c.run.turns.inShared {
		return
	}
	n := &c.nodes[m.index]
	if n.effects++; c.run.Chooser.Fault(Fault{Cut, m.index, n.effects}) {
		m.crash()
	}
}

// offerTurn ends the current step, so that the Chooser may put others before
// what the goroutine does next. Without a Chooser it does nothing.
func (m *machine) offerTurn() {
	if c := m.run.choosing(); c != nil && m.ctx.Err() == nil && !c.run.turns.inShared {
		t := c.run.turns
		self := t.coroutine
		t.ready.push(self)
		self.yield()
	}
}
