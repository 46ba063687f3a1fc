package explore

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/parley/parley/internal/schedule"
	"github.com/parley/parley/internal/sim"
)

// Sample runs s under random schedules, for programs too large to exhaust. It
// never returns [Holds], so a test should fail if the Report's Err is not nil. A
// failure is confirmed and shrunk as in [Exhaust].
//
// The first run is in the fixed order. Of the others, half pick each step at
// random. The rest give each link, node and timer a random priority, and lower up
// to three of these at random steps, after PCT (Burckhardt, Kothari, Musuvathi and
// Nagarakatte, 2010). That finds the bugs that need one link to be slow for long,
// which even odds almost never do.
func Sample(ctx context.Context, s Scenario, opts ...Option) Report {
	return explore(s, 1000, opts, func(x *explorer) Report { return *x.sample(ctx, x.runs) })
}

func (x *explorer) sample(ctx context.Context, runs int) *Report {
	first, r := x.next(ctx, &guide{})
	if r == nil {
		r = x.confirm(ctx, first)
	}
	for i := 1; r == nil && i < runs; i++ {
		_, r = x.next(ctx, x.newSampler(i, first))
	}
	switch {
	case r != nil:
		return r
	case x.cutRuns > 0:
		return x.cutShort()
	}
	return x.report(Incomplete, nil)
}

// A sampler is the strategy of one random run.
type sampler struct {
	unchecked
	rand   *rand.Rand
	length int // of a typical run, in steps
	step   int

	byPriority bool
	salt       uint64
	changes    []int          // the steps at which the thread that is first becomes last
	lowered    map[uint64]int // by thread: the step at which it did

	killAt   map[int]int // by mortal node: the step at which it crashes, or -1 for the middle of one
	cutOdds  float64
	dropOdds float64
}

func (x *explorer) newSampler(run int, typical *trial) *sampler {
	r := rand.New(rand.NewPCG(x.seed, uint64(run)))
	length := max(len(typical.choices)-typical.nodes, 0) + 1 // a run may end before all have started
	s := &sampler{rand: r, length: length, byPriority: run%2 == 0, salt: r.Uint64()}
	s.lowered, s.killAt = map[uint64]int{}, map[int]int{}
	for range r.IntN(4) {
		s.changes = append(s.changes, r.IntN(s.length))
	}
	for range r.IntN(min(x.crashes, typical.nodes) + 1) {
		s.killAt[r.IntN(typical.nodes)] = max(r.IntN(2*s.length)-s.length, -1)
	}
	s.cutOdds = float64(typical.nodes) / float64(s.length+2*typical.nodes)
	s.dropOdds = min(r.Float64()*2*float64(x.drops)/float64(s.length), 0.5)
	return s
}

func (s *sampler) choose(offer []sim.Choice) (int, error) {
	if offer[0].Kind == sim.Start {
		return 0, nil
	}
	s.step++
	free := len(offer)
	for ; free > 0 && offer[free-1].Kind == sim.Kill; free-- {
		if at := s.killAt[offer[free-1].Node]; at >= 0 && at < s.step {
			return free - 1, nil
		}
	}
	switch {
	case free == 0 || s.step > 4*s.length+100:
		// An unfair order can keep alive a program that would finish under any fair one.
		return schedule.FixedOrder(offer), nil
	case !s.byPriority:
		return s.rand.IntN(free), nil
	}
	if slices.Contains(s.changes, s.step-1) {
		s.lowered[s.thread(offer[s.highest(offer[:free])])] = s.step
	}
	return s.highest(offer[:free]), nil
}

// thread names what a choice belongs to. The name is also its first priority.
func (s *sampler) thread(c sim.Choice) uint64 {
	if c.Kind == sim.Arrive && s.salt%4 != 0 {
		return sim.Mix(sim.Mix(s.salt, uint64(c.Node)), uint64(c.Port))
	}
	return sim.Mix(s.salt, c.ID)
}

func (s *sampler) highest(offer []sim.Choice) (best int) {
	top := s.thread(offer[0])
	for i, c := range offer {
		if t := s.thread(c); s.lowered[t] < s.lowered[top] || s.lowered[t] == s.lowered[top] && t > top {
			best, top = i, t
		}
	}
	return best
}

func (s *sampler) fault(f sim.Fault) (bool, error) {
	at, mortal := s.killAt[f.Node]
	switch f.Kind {
	case sim.Mortal:
		return mortal, nil
	case sim.Cut:
		return at < 0 && s.rand.Float64() < s.cutOdds, nil
	}
	return s.rand.Float64() < s.dropOdds, nil
}
