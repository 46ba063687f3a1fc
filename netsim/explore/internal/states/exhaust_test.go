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
	for seed := range uint64(testenv.Size(testenv.Quick(20, 150), 5000)) {
		p := newPuzzle(seed, true)
		newAnnals()
		opts := append(p.options(), explore.MaxRuns(testenv.Size(testenv.Quick(100, 500), 20_000)))
		r := explore.Exhaust(t.Context(), p.system(new(chronicler)).Scenario(), opts...)
		if r.Verdict != explore.Holds && r.Verdict != explore.Incomplete {
			t.Fatalf("%v: %v", p, r)
		}
		if r.Verdict != explore.Holds { // then its states may be too many as well
			continue
		}
		// Exhaust takes a timer for early more often, as when a node waits for its disk.
		if p.budget.Timeouts == states.Unlimited {
			cases["both ways"]++
			p.findsNothingElse(t)
		}
		cases["one way"]++
		p.findsEndings(t)
		p.findsHistories(t)
	}
	cases.atLeast(t, testenv.Quick(2, 15), "one way", "both ways")
}

func (p puzzle) findsNothingElse(t *testing.T) {
	for _, role := range []role{knowsAll, owesUnseen} {
		if f := p.search(t, &chronicler{role: role}, false); f != nil {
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

func (p puzzle) findsHistories(t *testing.T) {
	exhausted := annals.histories
	for _, unreduced := range []bool{false, true} {
		newAnnals()
		p.search(t, new(chronicler), unreduced)
		for history := range exhausted {
			if !annals.histories[history] {
				t.Fatalf("%v, unreduced %v: only Exhaust saw %s", p, unreduced, history)
			}
		}
	}
}
