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

func TestSampleFindsThePlantedBugs(t *testing.T) {
	t.Parallel()
	for _, b := range plantedBugs {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			opts, seeds := append(slices.Clip(b.options), explore.MaxRuns(10_000)), testenv.Size(testenv.Quick(1, 5), 21)
			if b.name == "unsaved vote" {
				seeds = testenv.Size(1, 21) // its runs are long
			}
			explore.CheckSample(t, b.scenario(false), append(slices.Clip(opts), explore.MaxRuns(testenv.Size(testenv.Quick(5, 20), 5000)))...)
			got := medianRuns(t, explore.Sample, b.scenario(true), seeds, opts...)
			t.Logf("Sample: %s", showRuns(got))
			if got == missed {
				t.Error("Sample missed it")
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
