package states_test

import (
	"testing"

	"github.com/parley/parley/internal/test/planted"
	"github.com/parley/parley/internal/test/testenv"
)

func TestMistakesInTheSearchAreCaught(t *testing.T) {
	if !testenv.Long() && !testenv.Race { // under which it only checks that the mistakes fit
		t.Skip("set PARLEY_LONG")
	}
	byOracle := func(name, file, before, statement string) planted.Mistake {
		return planted.Mistake{Name: name, File: file, Before: before, Statement: statement, Test: "TestVerdictsAreThoseOfTheOracle", Want: "oracle_test.go"}
	}
	byExhaust := func(name, file, before, statement string) planted.Mistake {
		return planted.Mistake{Name: name, File: file, Before: before, Statement: statement, Test: "TestHistoriesAndEndingsAreThoseOfExhaust", Want: "only Exhaust"}
	}
	planted.Catch(t, []planted.Mistake{
		byOracle("guesses go unchecked", "guesses.go", "wrong := false", "return nil"),
		byOracle("an ignored message is never delivered", "steps.go", "if !l.lazy {", "return"),
		byOracle("a message that leaves the state alone is ignored", "moves.go", "return len(moves) == 1", "return m.to == l"),
		byOracle("a timer fires though it is put off", "moves.go", "if out.Finished {", "m.retimes = false"),
		byOracle("every cycle is fair", "fairness.go", "met := map[duty]bool{}", "return arcs"),
		byOracle("no part of an unfair component is fair", "fairness.go", "for part := range strongParts", "return nil"),
		byOracle("a message that is sent for ever may be lost", "fairness.go", "// An unreliable link may lose", "return"),
		byOracle("a timer that is held makes a cycle unfair", "fairness.go", "return p.budgets.list", "return false"),
		byOracle("the disk is no part of a state", "host.go", "if len(d) == 0 {", "return"),
		byExhaust("no crash cuts a turn short", "steps.go", "unsent := min", "return"),
		byExhaust("every start is eager", "steps.go", "case status == down", "c.eager = true"),
		byExhaust("links never reorder", "states.go", "t, err := newTables", "m.Reorder = false"),
	})
}
