package explore_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
)

type searchFunc = func(context.Context, explore.Scenario, ...explore.Option) explore.Report

// missed stands for the runs of a search that did not find its bug.
const missed = math.MaxInt

// medianRuns returns how many runs a search needs to find a bug, over several seeds.
func medianRuns(t *testing.T, search searchFunc, s explore.Scenario, seeds int, opts ...explore.Option) int {
	t.Helper()
	runs := slices.Repeat([]int{missed}, seeds)
	for seed := range runs {
		ctx, cancel := context.WithCancel(t.Context())
		failures := 0
		r := search(ctx, func(ctx context.Context, opt netsim.Option) error {
			if failures > 0 {
				cancel() // shrinking is not what is measured
			}
			err := s(ctx, opt)
			if err != nil && ctx.Err() == nil {
				failures++
			}
			return err
		}, append(slices.Clip(opts), explore.Seed(uint64(seed)))...)
		cancel()
		if errors.Is(r.Err, errPlanted) {
			runs[seed] = r.Runs
		} else if r.Verdict != explore.Incomplete {
			t.Fatal(r)
		}
	}
	slices.Sort(runs)
	return runs[seeds/2]
}

func showRuns(runs int) string {
	if runs == missed {
		return "missed"
	}
	return fmt.Sprint(runs)
}

// The medians of release 74cc4bc's Sample, over the seeds 0 to 20, within 10,000 runs.
var releaseRuns = map[string]int{
	"commit on a time-out": 2, "abort after a crash": 49, "stale cache": 9, "unsaved vote": missed,
	"eleventh request": 2267, "eleventh request, lost": 40, "sixth retry": 7,
}

func TestSampleFindsThePlantedBugs(t *testing.T) {
	for _, b := range plantedBugs {
		t.Run(b.name, func(t *testing.T) {
			opts, seeds := append(slices.Clip(b.options), explore.MaxRuns(10_000)), testenv.Size(testenv.Quick(3, 21), 21)
			if b.name == "unsaved vote" {
				seeds = testenv.Size(testenv.Quick(0, 1), 21) // its runs are long
			}
			explore.CheckSample(t, b.scenario(false), append(slices.Clip(opts), explore.MaxRuns(testenv.Size(20, 5000)))...)
			if seeds == 0 {
				return
			}
			got := medianRuns(t, explore.Sample, b.scenario(true), seeds, opts...)
			t.Logf("Sample: %s; the release's: %s", showRuns(got), showRuns(releaseRuns[b.name]))
			if got == missed || seeds == 21 && (got-1)/2 >= releaseRuns[b.name] {
				t.Error("that is over twice the release's runs, or none found it")
			}
			if b.name == "eleventh request" && got > 200 {
				t.Error("the early time-outs are not spread over the run")
			}
			if testenv.Long() {
				t.Logf("Exhaust: %s", showRuns(medianRuns(t, explore.Exhaust, b.scenario(true), 1, opts...)))
				timed := b.scenario(true, netsim.Jitter(0, 60*time.Millisecond))
				t.Logf("Seeds: %s", showRuns(medianRuns(t, explore.Seeds, timed, seeds, explore.MaxRuns(10_000))))
			}
		})
	}
}
