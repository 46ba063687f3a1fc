package explore_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/parley/parley/internal/testenv"
	"github.com/parley/parley/netsim/explore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The unreduced search is the oracle of the reduced one: both must find the same outcomes.
func TestReductionMissesNoOutcome(t *testing.T) {
	programs, oracleRuns := testenv.Size(250, 40_000), testenv.Size(150, 3000)
	var compared, tooLarge, outcomes, reducedRuns, unreducedRuns int
	for seed := uint64(0); compared < programs; seed++ {
		p := randomProgram(seed)
		want, oracle := p.outcomes(explore.Unreduced(), explore.MaxRuns(oracleRuns))
		if oracle.Verdict == explore.Incomplete {
			tooLarge++
			continue
		}
		got, report := p.outcomes()
		if oracle.Verdict != explore.Holds || report.Verdict != explore.Holds {
			t.Fatalf("program %d, %+v:\nunreduced: %v\nreduced: %v", seed, p, oracle, report)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("program %d, %+v: outcomes differ (-unreduced +reduced):\n%s", seed, p, diff)
		}
		compared, outcomes = compared+1, outcomes+len(got)
		reducedRuns, unreducedRuns = reducedRuns+report.Runs, unreducedRuns+oracle.Runs
	}
	t.Logf("%d programs (and %d too large for the oracle): %d outcomes, in %d runs reduced and %d unreduced",
		compared, tooLarge, outcomes, reducedRuns, unreducedRuns)
	if outcomes < 2*compared || reducedRuns >= unreducedRuns {
		t.Error("the programs are too simple to test the reduction")
	}
}
