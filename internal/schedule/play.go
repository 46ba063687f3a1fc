package schedule

import (
	"errors"
	"fmt"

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

// Play returns a Chooser that follows the schedule for one run, and then the
// fixed order. It fails the run if the program is not the one that was recorded.
func (s Schedule) Play() choice.Chooser {
	p := &player{Schedule: s, due: map[choice.Fault]bool{}, mortal: map[int]bool{}}
	for _, f := range s.faults {
		p.due[f] = true
		p.mortal[f.Node] = p.mortal[f.Node] || f.Kind == choice.Cut
	}
	for _, st := range s.steps {
		p.mortal[st.node] = p.mortal[st.node] || st.kind == choice.Kill
	}
	return p
}

type player struct {
	Schedule
	due     map[choice.Fault]bool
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
	return choice.Plan{Seed: p.seed, Lossy: p.lossy}, nil
}

func (p *player) Choose(offer []choice.Choice) (int, error) {
	if offer[0].Kind == choice.Start {
		p.choice = offer[0]
		return 0, nil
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
		if skip--; skip < 0 {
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
	happens := p.due[f]
	delete(p.due, f)
	return happens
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
	for _, f := range p.faults {
		if p.due[f] {
			return p.refuse("the run ended before the fault %q could happen", faultWord(f))
		}
	}
	return nil
}

func (*player) Pick(choice.Fault) int { return 0 }
