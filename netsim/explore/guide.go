package explore

import (
	"slices"

	"github.com/parley/parley/internal/schedule"
	"github.com/parley/parley/internal/sim/choice"
)

// unchecked is the part of a strategy that has nothing to compare a run with.
type unchecked struct{}

func (unchecked) done(choice.Choice, choice.Step, bool) error { return nil }
func (unchecked) end() error                                  { return nil }

// A guide is the strategy that takes the listed steps, skipping those that have
// become impossible, and then the fixed order.
type guide struct {
	unchecked
	steps   []choice.Choice
	answers map[schedule.Question]int
}

func newGuide(steps []choice.Choice, decisions []schedule.Decision) *guide {
	g := &guide{steps: steps, answers: make(map[schedule.Question]int, len(decisions))}
	for _, d := range decisions {
		g.answers[d.Question] = d.Value
	}
	return g
}

// guide returns the strategy that repeats the trial.
func (t *trial) guide() *guide { return newGuide(t.steps(), t.decisions) }

// steps returns the choices of the trial, besides the nodes' starts.
func (t *trial) steps() []choice.Choice { return t.choices[len(t.choices)-t.length():] }

func (g *guide) choose(offer []choice.Choice) (int, error) {
	for offer[0].Kind != choice.Start && len(g.steps) > 0 {
		id := g.steps[0].ID
		g.steps = g.steps[1:]
		if i := slices.IndexFunc(offer, func(c choice.Choice) bool { return c.ID == id }); i >= 0 {
			return i, nil
		}
	}
	return schedule.FixedOrder(offer), nil
}

func (g *guide) fault(f choice.Fault) (bool, error) { return g.answers[schedule.Ask(f)] > 0, nil }

func (g *guide) number(f choice.Fault) (int, error) {
	return min(g.answers[schedule.Ask(f)], f.Count-1), nil
}
