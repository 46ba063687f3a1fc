package main

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// long asks for the searches that take minutes.
var long = os.Getenv("PARLEY_LONG") != ""

func TestRaft(t *testing.T) {
	t.Parallel()
	seeds := 1000
	if long {
		seeds = 20_000
	} else if raceDetector {
		seeds = 10
	}
	explore.CheckSeeds(t, scenario(correct), explore.MaxRuns(seeds), explore.Parallel(2), caption)
}

// find searches for a planted bug, and checks that the failure replays.
func find(ctx context.Context, t *testing.T, b bug, s explore.Scenario, opts ...explore.Option) explore.Report {
	t.Helper()
	report := explore.Seeds(ctx, s, append(opts, explore.MaxRuns(5000))...)
	t.Log(report)
	if report.Verdict != explore.Fails || !brokenPromise(report.Err) {
		t.Fatal("want a broken promise")
	}
	if err := scenario(b)(t.Context(), explore.Replay(report.Schedule)); err == nil || err.Error() != report.Err.Error() {
		t.Fatalf("the replay gave %v", err)
	}
	return report
}

func brokenPromise(err error) bool {
	return slices.ContainsFunc([]error{errElectionSafety, errLogMatching, errLeaderCompleteness, errStateMachineSafety, errCounter},
		func(promise error) bool { return errors.Is(err, promise) })
}

func TestPlantedBugsAreFound(t *testing.T) {
	t.Parallel()
	if raceDetector && !long {
		t.Skip("too slow under the race detector")
	}
	for _, b := range bugs {
		t.Run(string(b), func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			failed := false
			find(ctx, t, b, func(ctx context.Context, opt netsim.Option) error {
				if failed {
					cancel() // shrinking would take far longer than the search
				}
				err := scenario(b)(ctx, opt)
				failed = err != nil
				return err
			})
		})
	}
}

func TestPlantedBugsShrinkToAFewFaults(t *testing.T) {
	if !long {
		t.Skip("set PARLEY_LONG to make 20 searches for each bug")
	}
	const searches = 20
	for b, most := range map[bug]int{unsyncedVote: 3, earlyReply: 5, oldTermCommit: 5} {
		t.Run(string(b), func(t *testing.T) {
			var runs, faults [searches]int
			for i := range searches {
				report := find(t.Context(), t, b, scenario(b), explore.Seed(uint64(i)), explore.Parallel(runtime.GOMAXPROCS(0)))
				runs[i], faults[i] = report.Runs, strings.Count(report.String(), "\n\tat ")
			}
			slices.Sort(runs[:])
			slices.Sort(faults[:])
			t.Logf("runs: %v\nfaults: %v", runs, faults)
			if median := faults[searches/2]; median < 1 || median > most {
				t.Errorf("the median failure keeps %d faults, want 1 to %d", median, most)
			}
		})
	}
}
