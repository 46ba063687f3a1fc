package explore

import (
	"context"
	"regexp"
	"slices"
	"strings"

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
	steps  []choice.Choice
	faults []choice.Fault
}

// guide returns the strategy that repeats the trial.
func (t *trial) guide() *guide {
	return &guide{steps: t.choices[min(t.nodes, len(t.choices)):], faults: t.faults}
}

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

func (g *guide) fault(f choice.Fault) (bool, error) { return slices.Contains(g.faults, f), nil }

// Shrinking stops after this many runs, or steps in all.
const (
	maxShrinkRuns  = 5000
	maxShrinkSteps = 2_000_000
)

// shrink returns the simplest trial that it can find which fails as best does.
// It removes faults, and ever shorter stretches of steps. A step that is removed
// is put off until the rest have happened, so the run may end without it.
func (x *explorer) shrink(ctx context.Context, best *trial) *trial {
	way, runs, steps := wayOf(best.err), 0, 0
	spent := func() bool { return runs >= maxShrinkRuns || steps >= maxShrinkSteps || ctx.Err() != nil }
	improves := func(g *guide) bool {
		if spent() {
			return false
		}
		t := x.try(ctx, g)
		runs, steps = runs+1, steps+len(t.choices)
		if t.blocked() {
			runs = maxShrinkRuns
		}
		better := !spent() && !t.cut && t.err != nil && wayOf(t.err) == way && slices.Compare(t.cost(), best.cost()) < 0
		if better {
			best = t
		}
		return better
	}
	for improved := true; improved && !spent(); {
		improved = improves(&guide{faults: best.faults})
		for i := 0; i < len(best.faults); i++ {
			g := best.guide()
			g.faults = without(g.faults, i, 1)
			improved = improves(g) || improved
		}
		for size := len(best.guide().steps) / 2; size > 0 && !spent(); size /= 2 {
			for at := len(best.guide().steps) - size; at > -size && !spent(); at -= size {
				g := best.guide()
				g.steps = without(g.steps, max(at, 0), size)
				improved = improves(g) || improved
			}
		}
		for keep := 1; keep < best.recorder.Len() && !spent(); keep++ {
			g := best.guide()
			g.steps = g.steps[:keep]
			improved = improves(g) || improved
		}
	}
	return best
}

func without[T any](s []T, at, n int) []T {
	return slices.Concat(s[:min(at, len(s))], s[min(at+n, len(s)):])
}

// cost orders trials by how hard they are to read: faults, then time-outs, then
// steps, then the length of the schedule.
func (t *trial) cost() []int {
	timers := 0
	for _, c := range t.choices {
		if c.Kind == choice.Fire {
			timers++
		}
	}
	return []int{len(t.faults), timers, len(t.choices), t.recorder.Len()}
}

var numbers = regexp.MustCompile(`0x[0-9a-f]+|[0-9]+`)

// wayOf names the way in which a run failed: its first line, without the numbers.
func wayOf(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return numbers.ReplaceAllString(line, "#")
}
