package explore

import (
	"context"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/parley/parley/internal/schedule"
	"github.com/parley/parley/internal/sim/choice"
)

// Shrinking stops after this many runs, or steps in all.
const (
	maxShrinkRuns  = 5000
	maxShrinkSteps = 2_000_000
)

// shrink returns the simplest trial that it can find which fails as best does.
// It removes decisions, and ever shorter stretches of steps. A step that is removed
// is put off until the rest have happened, so the run may end without it.
func (x *explorer) shrink(ctx context.Context, best *trial) *trial {
	s := &shrinker{x: x, best: best, way: wayOf(best.err)}
	for before := (*trial)(nil); s.best != before && !s.spent(ctx); {
		before = s.best
		s.simplifyVariant(ctx)
		s.try(ctx, s.best.variant, newGuide(nil, s.best.decisions))
		s.simplifyDecisions(ctx)
		s.putOffSteps(ctx)
	}
	return s.best
}

type shrinker struct {
	x           *explorer
	best        *trial
	way         string
	runs, steps int
}

func (s *shrinker) spent(ctx context.Context) bool {
	return s.runs >= maxShrinkRuns || s.steps >= maxShrinkSteps || ctx.Err() != nil
}

// try keeps the run that g gives if it is simpler and fails alike, and reports whether it did.
func (s *shrinker) try(ctx context.Context, v variant, g *guide) bool {
	if s.spent(ctx) {
		return false
	}
	t := s.x.run(ctx, s.x.newTrial(0, v, g))
	s.runs, s.steps = s.runs+1, s.steps+len(t.choices)
	if t.blocked() {
		s.runs = maxShrinkRuns
	}
	better := !s.spent(ctx) && !t.cut && t.err != nil && wayOf(t.err) == s.way && slices.Compare(t.cost(), s.best.cost()) < 0
	if better {
		s.best = t
	}
	return better
}

// simplifyVariant tries the run without each of its own draws.
func (s *shrinker) simplifyVariant(ctx context.Context) {
	for _, undo := range []func(*variant){
		func(v *variant) { v.starts = 0 },
		func(v *variant) { v.waits = 0 },
		func(v *variant) { v.seed = s.x.seed },
	} {
		plainer := s.best.variant
		undo(&plainer)
		if plainer != s.best.variant {
			s.try(ctx, plainer, s.best.guide())
		}
	}
}

func (s *shrinker) simplifyDecisions(ctx context.Context) {
	try := func(decisions []schedule.Decision) bool {
		return s.try(ctx, s.best.variant, newGuide(s.best.steps(), decisions))
	}
	for from, to := range stretches(func() int { return len(s.best.decisions) }) {
		try(without(s.best.decisions, from, to))
		if s.spent(ctx) {
			return
		}
	}
	for i := 0; i < len(s.best.decisions); i++ {
		for by := s.best.decisions[i].Value / 2; by > 0 && i < len(s.best.decisions); {
			lower := slices.Clone(s.best.decisions)
			lower[i].Value -= by
			if lower[i].Value < 1 || !try(lower) {
				by /= 2
			}
		}
	}
}

func (s *shrinker) putOffSteps(ctx context.Context) {
	try := func(steps []choice.Choice) { s.try(ctx, s.best.variant, newGuide(steps, s.best.decisions)) }
	for from, to := range stretches(func() int { return s.best.length() }) {
		try(without(s.best.steps(), from, to))
		if s.spent(ctx) {
			return
		}
	}
	for keep := 1; keep < s.best.recorder.Len() && !s.spent(ctx); keep++ {
		try(s.best.steps()[:keep])
	}
}

// stretches yields the bounds of a list's halves, then of its quarters, and so on down
// to single elements, each time from the end. The list may get shorter meanwhile.
func stretches(length func() int) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for size := max(length()/2, 1); size > 0; size /= 2 {
			for to := length(); to > 0; to = min(to-size, length()) {
				if !yield(max(to-size, 0), to) {
					return
				}
			}
		}
	}
}

func without[T any](s []T, from, to int) []T { return slices.Concat(s[:from], s[to:]) }

// cost orders trials by how hard they are to read: faults, time-outs, shuffled starts and
// long waits, steps, the length of the schedule, another seed, and the numbers that were picked.
func (t *trial) cost() []int {
	var faults, timers, reseeded int
	var picks []int
	for _, d := range t.decisions {
		if d.IsPick() {
			picks = append(picks, d.Value)
		} else {
			faults++
		}
	}
	for _, c := range t.choices {
		if c.Kind == choice.Fire {
			timers++
		}
	}
	if t.seed != t.limits.seed {
		reseeded = 1
	}
	draws := int(min(t.starts, 1) + min(t.waits, 1))
	return append([]int{faults, timers, draws, len(t.choices), t.recorder.Len(), reseeded, len(picks)}, picks...)
}

var (
	// A deadlock's report begins with the crashes and losses, or else ends with a hint.
	setbacks = regexp.MustCompile(`deadlock( after [^:]*)?(: every goroutine waits, and nothing is on its way)( \([^)]*\))?`)
	numbers  = regexp.MustCompile(`0x[0-9a-f]+|-?([0-9]+(\.[0-9]+)?((ns|µs|ms|s|m|h)\b|[mh]\B)?)+`)
	lists    = regexp.MustCompile(`#(,? #)+`)
)

// wayOf names the way in which a run failed: its first line, without the numbers,
// the durations, and the faults that came before a deadlock.
func wayOf(err error) string {
	line := setbacks.ReplaceAllString(firstLine(err), "deadlock")
	return lists.ReplaceAllString(numbers.ReplaceAllString(line, "#"), "#")
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
