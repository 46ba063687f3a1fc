package explore

import (
	"context"
	"math/rand/v2"
	"time"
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
//
// Each run starts the nodes in an order of its own. Once a node has drawn from
// [netsim.Node.Rand], half the runs get a seed of their own. Once one has read its clock
// after a wait, half have waits that move the clocks, by up to weeks.
func Sample(ctx context.Context, s Scenario, opts ...Option) Report {
	return sampling.explore(s, opts, func(x *explorer) *Report { return x.sample(ctx, exactly(x.runs), halfTheRuns) })
}

var sampling = method{"Sample", 1000, map[string]string{"MaxStates": statesOnly, "MaxMemory": statesOnly}}

// An extent is the size of a run, over which faults are spread.
type extent struct{ steps, sends int }

func (t *trial) extent() extent { return extent{t.length() + 1, t.sends + 1} }

// A survey is what the runs so far have shown of a program.
type survey struct {
	nodes       int
	mortal      []int    // the nodes that may crash
	drew, timed bool     // as in totals
	extents     []extent // of the first run, and then of calm ones; only ever appended to
}

const surveyed = 256 // the most extents that a survey keeps

func (s *survey) add(t *trial) {
	if _, isCalm := t.strategy.(*calm); isCalm && !t.cut && len(s.extents) < surveyed {
		s.extents = append(s.extents, t.extent())
	}
}

// patience is the step after which a run goes on in the fixed order. An unfair order
// can keep alive a program that would finish under any fair one.
func (s survey) patience() int { return 4*s.extents[0].steps + 100 }

// A drawPolicy says which runs of a sample get a seed of their own, if nodes draw, and
// long waits, if nodes read their clocks.
type drawPolicy int

const (
	noRuns drawPolicy = iota
	halfTheRuns
	allRuns // but the first
)

// A sampleSize ends a sample after so many runs, or sooner if it has made its least runs
// and has used up its steps or its time, or has stopped finding new orders.
type sampleSize struct {
	runs, least, steps int
	time               time.Duration
	repeats            int // of the first run, at most, if a tenth of the budget allows more than the usual
}

func exactly(runs int) sampleSize { return sampleSize{runs: runs, least: runs} }

// nthSeed returns a seed that follows from the option Seed. It is short, for those
// who read it, and two searches with different Seeds share none.
func (x *explorer) nthSeed(n int) uint64 { return x.seed*1_000_000_000 + uint64(n) }

// next returns how many runs to have made after the next batch, given those so far.
func (s sampleSize) next(runs, steps int, spent bool) int {
	affordable := runs * s.steps / max(steps, 1)
	if spent {
		affordable = 0
	}
	return min(runs+max(runs, 8), s.runs, max(s.least, affordable))
}

func (x *explorer) sample(ctx context.Context, size sampleSize, policy drawPolicy) *Report {
	began := time.Now()
	latest, r := x.firstRun(ctx, size)
	if r != nil {
		return r
	}
	orders := map[uint64]bool{} // kept only if the sample may end early
	// A run learns only from the batches before its own, so that it is the same
	// however many runs go on at once.
	for from, to := 1, size.next(1, x.stepsTaken, false); from < to; {
		known, ordersBefore := latest, len(orders)
		known.drew, known.timed = x.drew, x.timed
		last := sweep(ctx, x.workers, from, to, func(ctx context.Context, worker, run int) *trial {
			r := rand.New(rand.NewPCG(x.seed, uint64(run)))
			return x.run(ctx, x.newTrial(worker, x.drawVariant(r, run, known, policy), x.newSampler(r, run, known)))
		}, func(t *trial) bool {
			latest.add(t)
			if size.least < size.runs {
				orders[t.order()] = true
			}
			return x.count(ctx, t)
		})
		if last != nil {
			return x.judge(ctx, last)
		}
		from, to = to, size.next(to, x.stepsTaken, len(orders) == ordersBefore || time.Since(began) > size.time)
	}
	if x.cutRuns > 0 {
		return x.cutShort()
	}
	return x.report(Incomplete, nil)
}

// firstRun makes the run in the fixed order, and repeats it. It returns a Report if that ends the sample.
func (x *explorer) firstRun(ctx context.Context, size sampleSize) (survey, *Report) {
	began := time.Now()
	first, r := x.next(ctx, &guide{}, nil)
	if r == nil {
		r = x.confirm(ctx, first)
	}
	for i := confirmations; r == nil && i < size.repeats; i++ {
		if 10*i*len(first.choices) > size.steps || 10*time.Since(began) > size.time {
			break
		}
		r = x.repeat(ctx, first)
	}
	if r != nil {
		return survey{}, r
	}
	s := survey{nodes: first.nodes, mortal: x.mortal, extents: []extent{first.extent()}}
	for node := 0; x.mortal == nil && node < first.nodes; node++ {
		s.mortal = append(s.mortal, node)
	}
	return s, nil
}

// drawVariant returns the variant of a run after the first.
func (x *explorer) drawVariant(r *rand.Rand, run int, known survey, policy drawPolicy) variant {
	const most = 1_000_000 // short, for those who read a schedule
	half := func() bool { return r.IntN(2) == 0 }
	v := variant{seed: x.seed, starts: 1 + r.Uint64N(most)}
	if known.drew && (policy == allRuns || policy == halfTheRuns && half()) {
		v.seed = x.nthSeed(run)
	}
	// Other seeds must meet short waits too.
	if known.timed && (policy == allRuns && !known.drew || policy != noRuns && half()) {
		v.waits = 1 + r.Uint64N(most)
	}
	return v
}

// newSampler returns the strategy of a run after the first.
func (x *explorer) newSampler(r *rand.Rand, run int, known survey) strategy {
	byPriority := run/2%2 == 0
	if run%2 == 0 {
		return newRough(r, byPriority, x.budget, known)
	}
	return newCalm(r, byPriority, x.budget, known)
}
