package schedule

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/topology"
)

// FixedOrder is the choice made once a schedule has run out: the oldest step, a
// timer only when there is nothing else, and never a crash. It is fair, so a run
// that can finish does.
func FixedOrder(offer []choice.Choice) int {
	if len(offer) == 0 || offer[0].Kind == choice.Kill {
		return -1
	}
	return 0
}

// Engine returns the engine of one run that follows the schedule. It fails the run
// if the program is not the one that was recorded.
func (s Schedule) Engine() sim.Engine {
	if s.timed {
		return timedPlayer{s}
	}
	return choice.Engine{Chooser: s.Play()}
}

// Play returns a Chooser that follows the steps of a schedule that is not [Timed],
// for one run, and then the fixed order.
func (s Schedule) Play() choice.Chooser {
	p := &player{Schedule: s, due: map[Question]int{}, mortal: map[int]bool{}}
	for _, d := range s.decisions {
		p.due[d.Question] = d.Value
		p.mortal[d.Node] = p.mortal[d.Node] || d.Kind == choice.Crash || d.Kind == choice.CrashBefore
	}
	for _, st := range s.steps {
		p.mortal[st.node] = p.mortal[st.node] || st.kind == choice.Kill
	}
	return p
}

type player struct {
	Schedule
	due     map[Question]int
	mortal  map[int]bool
	next    int
	choice  choice.Choice
	hash    uint64
	checked bool
	err     error
}

var errForeign = errors.New("the schedule belongs to another program, or to another version of this one")

func (p *player) refuse(format string, args ...any) error {
	p.err = fmt.Errorf("%w: %s", errForeign, fmt.Sprintf(format, args...))
	return p.err
}

func (p *player) Begin(g topology.Graph) (choice.Plan, error) {
	p.hash = uint64(g.Len())
	highest := 0
	for node := range p.mortal {
		highest = max(highest, node)
	}
	if highest >= g.Len() {
		return choice.Plan{}, p.refuse("it names node %d, and the graph has %d nodes", highest, g.Len())
	}
	plan := choice.Plan{
		Seed: p.seed, Lossy: p.lossy, Duplicating: p.duplicating, Restarts: p.restarts, Starts: p.starts, Waits: p.waits,
		Halt: p.version >= 2, CrashBefore: p.version >= 3, ExtraCopies: p.version >= 3, Audit: p.audit(),
	}
	if p.cyclic {
		plan.Cycle = g.Len() + p.beforeCycle
	}
	return plan, nil
}

// audit returns the rules of the search that wrote the schedule.
func (s Schedule) audit() *sim.Audit {
	if s.version < 3 {
		return nil
	}
	return &sim.Audit{Course: sim.Course{Limit: s.course.Events}}
}

func (p *player) Choose(offer []choice.Choice) (int, error) {
	if p.err != nil {
		return 0, p.err
	}
	if offer[0].Kind == choice.Start {
		p.choice = offer[0]
		return 0, nil
	}
	if p.next == len(p.steps) && p.cyclic {
		return 0, cmp.Or(p.verify(), choice.ErrCycle)
	}
	if p.next == len(p.steps) {
		return FixedOrder(offer), p.verify()
	}
	want := p.steps[p.next]
	skip := want.rank
	for i, c := range offer {
		if !want.fits(c) {
			continue
		}
		skip--
		if skip < 0 {
			p.next++
			p.choice = c
			return i, nil
		}
	}
	return 0, p.refuseStep()
}

func (p *player) refuseStep() error {
	want := p.steps[p.next]
	return p.refuse("step %d of %d is %q (%s), which cannot happen here", p.next+1, len(p.steps), want,
		Describe(choice.Choice{Kind: want.kind, Node: want.node, From: want.from}))
}

func (p *player) verify() error {
	if !p.checked && p.seal(p.hash) != p.check {
		return p.refuse("its steps could be taken, but the graph, the conversations or the messages differ, or it was cut short in copying")
	}
	p.checked = true
	return nil
}

func (p *player) Fault(f choice.Fault) bool {
	if f.Kind == choice.Mortal {
		return p.mortal[f.Node]
	}
	return p.answer(f) > 0
}

func (p *player) Pick(f choice.Fault) int {
	value := p.answer(f)
	if value >= f.Count {
		_ = p.refuse("it has %q, and there are only %d to choose from", Decision{Ask(f), value}.word(), f.Count)
		return 0
	}
	return value
}

func (p *player) answer(f choice.Fault) int {
	value := p.due[Ask(f)]
	delete(p.due, Ask(f))
	return value
}

func (p *player) Done(s choice.Step) { p.hash = fold(p.hash, p.choice, s) }

func (p *player) End() error {
	if p.err != nil {
		return p.err
	}
	if p.next < len(p.steps) {
		return p.refuseStep()
	}
	if err := p.verify(); err != nil {
		return err
	}
	for _, d := range p.decisions {
		if _, left := p.due[d.Question]; left {
			return p.refuse("the run ended before the fault %q could happen", d.word())
		}
	}
	return nil
}
