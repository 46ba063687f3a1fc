package explore

import (
	"context"
	"fmt"
	"strings"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/netsim/explore/internal/search"
)

// Exhaust runs s under one schedule or more of every equivalence class: two
// schedules are equivalent if they differ only in the order of steps that cannot
// affect each other. It stops at the first failure, which it confirms and shrinks.
//
// Each result of [netsim.Node.Choose] is tried. Draws from [netsim.Node.Rand] are not,
// nor are the lengths of waits. So if a node drew, or read its clock after a wait, the
// search ends with a [Sample] of 1,000 runs under other seeds or with long waits, or of
// [MaxRuns] if that is less, and the Report's text says so.
//
// Given valid arguments, it ends [Incomplete] only because of [MaxRuns], [MaxSteps]
// or ctx. Its memory follows the length of a run, not the number of runs.
func Exhaust(ctx context.Context, s Scenario, opts ...Option) Report {
	return exhaustive.explore(s, opts, func(x *explorer) *Report { return x.exhaust(ctx) })
}

var exhaustive = method{"Exhaust", 1_000_000, map[string]string{
	"Parallel":  "each of its runs depends on the one before, so leave it out or use Sample",
	"MaxStates": statesOnly,
	"MaxMemory": statesOnly,
}}

func (x *explorer) exhaust(ctx context.Context) *Report {
	tree := &systematic{Search: search.Search{Unreduced: x.unreduced}}
	var last *trial
	for more := true; more; more = tree.Next() {
		if x.tried == x.runs {
			return x.unfinished(fmt.Errorf("MaxRuns(%d) was reached with schedules left to try; raise it, make the scenario smaller, or use Sample", x.runs))
		}
		var r *Report
		last, r = x.next(ctx, tree, last)
		if r != nil {
			return r
		}
		noticed := x.growth.add(len(last.choices))
		if noticed && x.log != nil {
			x.log("explore: %v", x.growth)
		}
	}
	// Each run checks only the steps that it shares with the one before.
	if r := x.confirm(ctx, last); r != nil {
		return r
	}
	if x.cutRuns > 0 {
		return x.cutShort()
	}
	return x.sampleDraws(ctx)
}

// sampleDraws ends a search in which every schedule has passed, under one seed and with
// waits that took no time.
func (x *explorer) sampleDraws(ctx context.Context) *Report {
	r := x.report(Holds, nil)
	if !x.drew && !x.timed {
		r.note = x.describeDraws("")
		return r
	}
	runs := min(x.runs, sampling.runs)
	if other := x.sample(ctx, exactly(1+runs), allRuns); other.Verdict != Incomplete || other.Err != nil {
		other.note = x.describeDraws("sampled")
		return other
	}
	r.Warning, r.note = x.warning, x.describeDraws("only sampled, in "+counted(runs, "more run", "more runs"))
	return r
}

// describeDraws says what no schedule covers, and how that was tried.
func (x *explorer) describeDraws(how string) string {
	const advice = "Use Node.Choose for a draw whose every value should be tried."
	var lines []string
	if x.drew {
		lines = append(lines, fmt.Sprintf("Nodes drew from Rand. Every schedule passes with seed %d, and other seeds were %s. %s", x.seed, how, advice))
	} else if x.drewSeeded {
		lines = append(lines, "Nodes drew from Rand, and only the scenario's own seed was searched. "+advice)
	}
	if x.timed {
		lines = append(lines, fmt.Sprintf("Nodes read their clocks after a wait. Every schedule passes if waits take no time, and long waits were %s.", how))
	}
	return strings.Join(lines, "\n")
}

// seemsToHold reports whether every schedule passes, if few steps are enough to tell.
func (x *explorer) seemsToHold(ctx context.Context, steps int) bool {
	tree := &systematic{Search: search.Search{Unreduced: x.unreduced}}
	for more := true; more; more = tree.Next() {
		t := x.try(ctx, x.seed, tree)
		steps -= len(t.choices)
		if t.err != nil || t.broken != nil || t.cut || t.blocked() || steps < 0 || ctx.Err() != nil {
			return false
		}
	}
	return true
}

// systematic is the strategy that follows a search.Search.
type systematic struct {
	search.Search
	ids []uint64
}

// choose takes a crash when nothing else is left. The run in which the node lives
// on is among those where it is not mortal.
func (s *systematic) choose(offer []choice.Choice) (int, error) {
	s.ids = s.ids[:0]
	for i := range offer {
		s.ids = append(s.ids, offer[i].ID)
	}
	return s.Pick(s.ids)
}

// fault tries both answers. Faults of a kind share a budget, but need no order among
// themselves: any set of them that fits the budget does so in every order.
func (s *systematic) fault(f choice.Fault) (bool, error) {
	f.Count = 2
	answer, err := s.number(f)
	return answer == 1, err
}

func (s *systematic) number(f choice.Fault) (int, error) {
	return s.Branch(sim.Mix(sim.Mix(uint64(f.Kind), uint64(f.Node)), uint64(f.Seq)), f.Count)
}

func (s *systematic) done(c choice.Choice, step choice.Step, forced bool) error {
	e := search.Event{
		Footprint: search.Footprint{Place: c.Node, Shared: step.Shared, Global: step.Global},
		Causes:    step.Causes,
		Rival:     search.None,
		Fence:     forced,
		Digest:    step.Shape ^ step.Content, // Pick has compared the ID
	}
	if step.Void {
		e.Place, e.Rival = search.None, step.Closer
	}
	return s.Done(e)
}

func (s *systematic) end() error { return s.End() }
