package states_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/explore/internal/states"
)

// A chronicler is a monitor that keeps every fact, in order.
type chronicler struct {
	history string
	role    role
	ending  string // for owesOne
}

type role int

const (
	writesDown role = iota // what it sees, in the annals
	knowsAll               // it forbids a history that is not in the annals
	owesOne                // it is owed something at its ending
	owesUnseen             // it is owed something at any ending that is not in the annals
)

// The annals are outside the monitor, to gather what all its copies see. Only one test uses them.
var annals struct{ histories, endings map[string]bool }

func newAnnals() { annals.histories, annals.endings = map[string]bool{}, map[string]bool{} }

func (c *chronicler) Observe(node int, fact any) error {
	c.history += fmt.Sprintf("%d:%d ", node, fact)
	if c.role == writesDown {
		annals.histories[c.history] = true
	}
	if c.role == knowsAll && !annals.histories[c.history] {
		return fmt.Errorf("%w: %s", errForbidden, c.history)
	}
	return nil
}

func (c *chronicler) Owed(down []int) error {
	ending := fmt.Sprint(c.history, down)
	if c.role == writesDown {
		annals.endings[ending] = true
	}
	if c.role == owesOne && ending == c.ending || c.role == owesUnseen && !annals.endings[ending] {
		return fmt.Errorf("%w: %s", errOwed, ending)
	}
	return nil
}

// Exhaust drives the machines on the engine, so it shares only package machine with States.
func TestHistoriesAndEndingsAreThoseOfExhaust(t *testing.T) {
	t.Parallel()
	cases := tally{}
	for seed := range uint64(testenv.Size(testenv.Quick(12, 100), 500)) {
		p := newPuzzle(seed, true)
		newAnnals()
		if p.searchUpTo(t.Context(), testenv.Size(testenv.Quick(300, 3000), 20_000), new(chronicler), false).Err != nil {
			continue
		}
		found := annals.histories
		whole := p.run(t)
		for history := range annals.histories {
			if !found[history] {
				t.Fatalf("%v: only Exhaust saw %s", p, history)
			}
		}
		p.findsEndings(t)
		cases["one way"]++
		// Exhaust takes a timer for early more often, as when a node waits for its disk.
		if whole && p.budget.Timeouts == states.Unlimited {
			p.findsNothingElse(t)
			cases["both ways"]++
		}
	}
	cases.atLeast(t, testenv.Quick(1, 10), "one way", "both ways")
}

// run fills new annals from runs on the engine, and reports whether those were all there are.
func (p puzzle) run(t *testing.T) (whole bool) {
	newAnnals()
	scenario, runs := p.system(new(chronicler)).Scenario(), testenv.Size(testenv.Quick(60, 200), 3000)
	r := explore.Exhaust(t.Context(), scenario, append(p.options(), explore.MaxRuns(runs))...)
	if r.Verdict == explore.Incomplete { // the first schedules are much alike
		r = explore.Sample(t.Context(), scenario, append(p.options(), explore.MaxRuns(runs/2))...)
	}
	if r.Err != nil {
		t.Fatalf("%v: %v", p, r)
	}
	return r.Verdict == explore.Holds
}

func (p puzzle) findsNothingElse(t *testing.T) {
	for _, role := range []role{knowsAll, owesUnseen} {
		if f := p.search(t, &chronicler{role: role}, p.seed%2 == 0); f != nil {
			t.Fatalf("%v: Exhaust never saw %v", p, f.Err)
		}
	}
}

func (p puzzle) findsEndings(t *testing.T) {
	endings := slices.Sorted(maps.Keys(annals.endings))
	p.dice(-4).Shuffle(len(endings), func(i, j int) { endings[i], endings[j] = endings[j], endings[i] })
	for _, ending := range endings[:min(len(endings), testenv.Size(4, 20))] {
		if p.search(t, &chronicler{role: owesOne, ending: ending}, false) == nil {
			t.Fatalf("%v: only Exhaust ends with %s", p, ending)
		}
	}
	s := p.system(&chronicler{role: owesOne, ending: endings[0]})
	if err := replays(t.Context(), s, explore.States(t.Context(), s, p.options()...)); err != nil {
		t.Fatalf("%v: %v", p, err)
	}
}
