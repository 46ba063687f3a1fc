package explore_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// forEachKind runs a test on each kind of random program.
func forEachKind(t *testing.T, test func(t *testing.T, randomProgram func(seed uint64) program)) {
	for name, kind := range map[string]func(uint64) program{"algorithms": randomProgram, "services": randomService, "billers": randomBiller} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

// The unreduced search is the oracle of the reduced one: both must find the same outcomes.
func TestReductionMissesNoOutcome(t *testing.T) {
	t.Parallel()
	forEachKind(t, reductionMissesNoOutcome)
}

// These algorithms need the dependence of Shared steps, and of timers under MaxTimeouts,
// which the quick batch alone would not show.
var rarePrograms = []uint64{439, 1961}

func reductionMissesNoOutcome(t *testing.T, randomProgram func(uint64) program) {
	var rare []uint64
	if strings.HasSuffix(t.Name(), "algorithms") && (testenv.Long() || !testenv.Race) {
		rare = rarePrograms
	}
	crashedBeforeASend := false
	programs, oracleRuns := testenv.Size(testenv.Quick(6, 60), 30_000), testenv.Size(testenv.Quick(24, 100), 1500)
	var compared, tooLarge, outcomes, reducedRuns, unreducedRuns int
	for i := 0; compared < programs; i++ {
		seed, limit := uint64(i-len(rare)), oracleRuns
		if i < len(rare) {
			seed, limit = rare[i], 1500
		}
		p := randomProgram(seed)
		want, oracle := p.outcomes(explore.Unreduced(), explore.MaxRuns(limit))
		if oracle.Verdict == explore.Incomplete {
			tooLarge++
			continue
		}
		if oracle.Verdict == explore.Holds && len(want) == 1 {
			continue // nothing to miss
		}
		got, report := p.outcomes()
		if oracle.Verdict != explore.Holds || report.Verdict != explore.Holds {
			t.Fatalf("program %d, %+v:\nunreduced: %v\nreduced: %v", seed, p, oracle, report)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("program %d, %+v: outcomes differ (-unreduced +reduced):\n%s", seed, p, diff)
		}
		crashedBeforeASend = crashedBeforeASend || strings.Contains(strings.Join(got, ""), unsent)
		compared, outcomes = compared+1, outcomes+len(got)
		reducedRuns, unreducedRuns = reducedRuns+report.Runs, unreducedRuns+oracle.Runs
	}
	t.Logf("%d programs (and %d too large for the oracle): %d outcomes, in %d runs reduced and %d unreduced",
		compared, tooLarge, outcomes, reducedRuns, unreducedRuns)
	if randomProgram(0).bills && !crashedBeforeASend {
		t.Error("no node crashed between a write and its Send")
	}
	if reducedRuns >= unreducedRuns {
		t.Error("the programs are too simple to test the reduction")
	}
}

// Both searches take the same steps, so their agreement says nothing of whether
// the steps are fine enough. Runs in virtual time, and sampled runs of programs
// too large for the oracle, must find nothing new either.
func TestNoOtherRunFindsMore(t *testing.T) {
	t.Parallel()
	forEachKind(t, noOtherRunFindsMore)
}

func noOtherRunFindsMore(t *testing.T, randomProgram func(uint64) program) {
	for seed := range uint64(testenv.Size(testenv.Quick(3, 80), 20_000)) {
		p := randomProgram(1<<32 + seed)
		all, report := p.outcomes(explore.MaxRuns(testenv.Size(100, 5000)))
		if report.Verdict != explore.Holds {
			continue
		}
		check := func(how, got string) {
			if _, found := slices.BinarySearch(all, got); !found {
				t.Fatalf("program %d, %+v: a %s run gave\n%s\nwhich is not among\n%s", seed, p, how, got, strings.Join(all, "\n"))
			}
		}
		explore.Sample(t.Context(), func(ctx context.Context, opt netsim.Option) error {
			check("sampled", p.outcome(ctx, opt))
			return nil
		}, append(p.options(), explore.MaxRuns(testenv.Size(8, 40)))...)
		if p.timeouts >= 0 || p.drops > 0 {
			continue
		}
		for run := range uint64(testenv.Size(4, 20)) {
			// Once a run has ended, each engine unwinds its goroutines in an order of its own.
			if got := p.outcome(t.Context(), netsim.Virtual(), netsim.Seed(run), netsim.Jitter(0, 4)); !strings.Contains(got, "canceled") && strings.HasSuffix(got, "<nil>") {
				check("virtual", got)
			}
		}
	}
}
