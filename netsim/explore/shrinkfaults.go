package explore

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/parley/parley/internal/sim/fault"
)

// The work of shrinking is counted in messages, and a run costs runWork more. So it
// does not depend on the machine, and a search gives the same Report everywhere.
const (
	runWork    = 200
	maxWork    = 12_000_000 // to get rid of faults
	softenWork = 2_000_000  // to make the rest milder
)

// futileWork is how long to go on trying to get below so many faults. The fewer there
// are, the less there is to gain.
func futileWork(faults int) int64 {
	return min(20_000+150_000*(int64(faults)*int64(faults)-1), maxWork)
}

// shrinkFaults returns the run with the fewest and mildest faults that it can find
// which fails as first does.
//
// Taking out a fault moves all that comes after it, so a later fault that had to strike
// at just the right moment misses. That alone therefore keeps most of the faults of a late
// failure. So it also looks for the same failure in short runs under other seeds.
func (x *explorer) shrinkFaults(ctx context.Context, first *timedRun) *timedRun {
	s := &faultShrinker{x: x, way: wayOf(first.err), limit: maxWork / 4}
	best := s.remove(ctx, first)
	for fewest := math.MaxInt; len(best.faults()) > 0; {
		if len(best.faults()) < fewest {
			fewest = len(best.faults())
			s.limit = min(s.work+futileWork(fewest), maxWork)
		}
		found := s.findAgain(ctx, best)
		if found == nil {
			break
		}
		found = s.remove(ctx, found)
		if cmp.Or(cmp.Compare(len(found.faults()), fewest), cmp.Compare(found.ending.Elapsed, best.ending.Elapsed)) < 0 {
			best = found
		}
	}
	s.limit = s.work + softenWork
	return s.remove(ctx, s.soften(ctx, best))
}

type faultShrinker struct {
	x           *explorer
	way         string
	searched    int // runs of findAgain
	work, limit int64
	blocked     bool // each further run might wait for the watchdog
}

func (s *faultShrinker) spent(ctx context.Context) bool {
	return s.work >= s.limit || s.blocked || ctx.Err() != nil
}

// failsAlike counts the work of a run, and reports whether it shows the failure.
func (s *faultShrinker) failsAlike(ctx context.Context, t *timedRun) bool {
	s.work += runWork + t.ending.Stats.Sent
	s.blocked = s.blocked || t.blocked()
	gaveUp := t.giveUpAt > 0 && t.ending.Elapsed >= t.giveUpAt
	return ctx.Err() == nil && !s.blocked && !gaveUp && t.misuse() == nil && t.err != nil && wayOf(t.err) == s.way
}

// confirm runs the faults of t with nothing cut short. It returns nil if the failure is gone.
func (s *faultShrinker) confirm(ctx context.Context, t *timedRun) *timedRun {
	t = s.x.runTimed(ctx, t.again())
	if s.failsAlike(ctx, t) {
		return t
	}
	return nil
}

// horizon returns when to give up a run that should fail like t, if its faults end at calm.
// Only an error of a node comes at a time that tells anything.
func (t *timedRun) horizon(calm time.Duration) time.Duration {
	if t.ending.Err == nil || t.ending.Node < 0 {
		return 0
	}
	return fault.Later(calm, max(t.ending.Elapsed-t.lastStrike(), 0)/2+2*t.period())
}

func (t *timedRun) lastStrike() time.Duration { return t.faults()[len(t.faults())-1].From }

// period is that of Chaos, but short enough to be multiplied.
func (t *timedRun) period() time.Duration { return min(t.config.Chaos.Period, fault.Forever>>20) }

// try returns the run of a simpler script if that fails alike, and otherwise t.
func (s *faultShrinker) try(ctx context.Context, t *timedRun, script []fault.Fault) *timedRun {
	if s.spent(ctx) {
		return t
	}
	p := scripted(t.seed, script)
	p.giveUpAt = t.horizon(t.ending.Elapsed)
	if simpler := s.x.runTimed(ctx, p); s.failsAlike(ctx, simpler) {
		return cmp.Or(s.confirm(ctx, simpler), t)
	}
	return t
}

// remove takes ever shorter stretches of faults out of t.
func (s *faultShrinker) remove(ctx context.Context, t *timedRun) *timedRun {
	if len(t.faults()) > 1 {
		t = s.try(ctx, t, nil)
	}
	for before := (*timedRun)(nil); t != before; {
		before = t
		for from, to := range stretches(func() int { return len(t.faults()) }) {
			t = s.try(ctx, t, without(t.faults(), from, to))
			if s.spent(ctx) {
				return t
			}
		}
	}
	return t
}

// findAgain looks for the failure of t under other seeds, in runs with about as many
// faults or fewer. It returns nil when the work is used up.
func (s *faultShrinker) findAgain(ctx context.Context, t *timedRun) *timedRun {
	for !s.spent(ctx) {
		alike := false
		last := sweep(ctx, s.x.workers, s.searched, math.MaxInt, func(ctx context.Context, _, n int) *timedRun {
			return s.x.runTimed(ctx, t.variation(n))
		}, func(other *timedRun) bool {
			s.searched++
			alike = s.failsAlike(ctx, other)
			return !alike && !s.spent(ctx)
		})
		if alike {
			if found := s.confirm(ctx, last); found != nil {
				return found
			}
		}
	}
	return nil
}

// variation returns the n-th plan for a short run that may fail like t. Half let Chaos
// draw for a few periods. The others have the last faults of t, moved near the start.
func (t *timedRun) variation(n int) timedPlan {
	r := rand.New(rand.NewPCG(t.seed, uint64(n)))
	faults, period := t.faults(), t.period()
	p := timedPlan{seed: r.Uint64N(1e9)}
	if n%2 == 0 {
		p.calmFrom = 1 + time.Duration(r.Float64()*float64(period)*float64(min(len(faults)+2, 1<<10)))
		p.giveUpAt = t.horizon(p.calmFrom)
		return p
	}
	script := slices.Clone(faults[len(faults)-1-r.IntN(min(len(faults), 8)):])
	if len(script) == len(faults) || len(script) > 1 && r.IntN(2) == 0 {
		drop := r.IntN(len(script))
		script = without(script, drop, drop+1)
	}
	var earlier time.Duration
	if len(script) > 0 {
		earlier = max(script[0].From-time.Duration(r.Int64N(int64(4*period)+1)), 0)
	}
	for i := range script {
		script[i].From -= earlier
		script[i].Until -= earlier
	}
	p.script, p.giveUpAt = &script, t.horizon(t.ending.Elapsed-earlier)
	return p
}

// soften has each fault of t strike fewer nodes, for less time.
func (s *faultShrinker) soften(ctx context.Context, t *timedRun) *timedRun {
	for i := 0; i < len(t.faults()); i++ {
		for before := (*timedRun)(nil); t != before && i < len(t.faults()); {
			before = t
			for _, milder := range milderFaults(t.faults()[i]) {
				script := slices.Clone(t.faults())
				script[i] = milder
				t = s.try(ctx, t, script)
				if t != before {
					break
				}
			}
		}
	}
	return t
}

// milderFaults returns the faults that are one step milder than f.
func milderFaults(f fault.Fault) (all []fault.Fault) {
	add := func(edit func(*fault.Fault)) {
		milder := f
		edit(&milder)
		all = append(all, milder)
	}
	for from, to := range stretches(func() int { return len(f.Nodes) }) {
		if to-from < len(f.Nodes) {
			add(func(m *fault.Fault) { m.Nodes = without(f.Nodes, from, to) })
		}
	}
	for from, to := range stretches(func() int { return len(f.Peers) }) {
		if to-from < len(f.Peers) {
			add(func(m *fault.Fault) { m.Peers = without(f.Peers, from, to) })
		}
	}
	if length := f.Until - f.From; length > time.Millisecond {
		add(func(m *fault.Fault) { m.Until = f.From + length/8 })
		add(func(m *fault.Fault) { m.Until = f.From + length/2 })
	}
	return all
}
