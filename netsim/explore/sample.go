package explore

import (
	"context"
	"math/rand/v2"
)

// Sample runs s under random schedules, for programs too large to exhaust. Sampling
// proves nothing, so it never returns [Holds]; in a test, use [CheckSample]. A
// failure is confirmed and shrunk as in [Exhaust].
//
// The first run is in the fixed order, and the rest are of two kinds in turn. A calm
// run has a few early time-outs and other faults, often none, one or two of a kind,
// placed evenly over its length. It gets far into a program. In a rough run a timer
// is as likely to come next as any other step, which tries the paths that retry.
//
// Half the runs of each kind pick each step at random. The rest give each link, node
// and timer a random priority, and lower up to three of these at random steps, after
// PCT (Burckhardt, Kothari, Musuvathi and Nagarakatte, 2010). That finds the bugs
// that need one link to be slow for long, which even odds almost never do.
func Sample(ctx context.Context, s Scenario, opts ...Option) Report {
	return sampling.explore(s, opts, func(x *explorer) *Report { return x.sample(ctx, x.runs) })
}

var sampling = method{name: "Sample", runs: 1000}

// An extent is the size of a run, over which faults are spread.
type extent struct{ steps, sends int }

func (t *trial) extent() extent { return extent{t.length() + 1, t.sends + 1} }

// A survey is what the runs so far have shown of a program.
type survey struct {
	nodes   int
	extents []extent // of the first run, and then of calm ones; only ever appended to
}

const surveyed = 256 // the most extents that a survey keeps

// patience is the step after which a run goes on in the fixed order. An unfair order
// can keep alive a program that would finish under any fair one.
func (s survey) patience() int { return 4*s.extents[0].steps + 100 }

func (x *explorer) sample(ctx context.Context, runs int) *Report {
	first, r := x.next(ctx, &guide{})
	if r == nil {
		r = x.confirm(ctx, first)
	}
	if r != nil {
		return r
	}
	latest := survey{nodes: first.nodes, extents: []extent{first.extent()}}
	// A run learns only from the batches before its own, so that it is the same
	// however many runs go on at once.
	for from, to := 1, 0; from < runs; from = to {
		to = from + min(max(from, 8), runs-from)
		known := latest
		last := sweep(ctx, x.workers, from, to, func(ctx context.Context, worker, run int) *trial {
			return x.tryOn(ctx, worker, x.newSampler(run, known))
		}, func(t *trial) bool {
			if _, isCalm := t.strategy.(*calm); isCalm && !t.cut && len(latest.extents) < surveyed {
				latest.extents = append(latest.extents, t.extent())
			}
			return x.count(ctx, t)
		})
		if last != nil {
			return x.judge(ctx, last)
		}
	}
	if x.cutRuns > 0 {
		return x.cutShort()
	}
	return x.report(Incomplete, nil)
}

// newSampler returns the strategy of a run after the first.
func (x *explorer) newSampler(run int, s survey) strategy {
	nth := run / 2 // of its kind
	if run%2 == 0 {
		return newRough(rand.New(rand.NewPCG(x.seed, uint64(nth))), nth%2 == 0, x.budget, s)
	}
	return newCalm(rand.New(rand.NewPCG(x.seed, ^uint64(nth))), nth%2 == 0, x.budget, s)
}
