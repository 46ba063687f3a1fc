package explore

import (
	"math/rand/v2"

	"github.com/parley/parley/internal/schedule"
	"github.com/parley/parley/internal/sim/choice"
)

// rough is the strategy of a random run in which timers compete with all other steps.
type rough struct {
	unchecked
	randomOrder
	patience, length int

	killAt                             map[int]int // by mortal node: the step at which it crashes, or -1 for the middle of one
	crashOdds, dropOdds, duplicateOdds float64
}

func newRough(r *rand.Rand, byPriority bool, b budget, known survey) *rough {
	length, nodes := known.extents[0].steps, known.nodes
	s := &rough{randomOrder: newRandomOrder(r, byPriority, length), patience: known.patience(), length: length, killAt: map[int]int{}}
	for range r.IntN(min(b.crashes, len(known.mortal)) + 1) {
		s.planCrash(known.mortal[r.IntN(len(known.mortal))])
	}
	s.crashOdds = float64(nodes) / float64(2*(length+nodes))
	odds := func(most int) float64 { return min(r.Float64()*2*float64(most)/float64(length), 0.5) }
	s.dropOdds, s.duplicateOdds = odds(b.drops), odds(b.duplicates)
	return s
}

func (s *rough) planCrash(node int) {
	s.killAt[node] = -1
	if after := s.rand.IntN(2*s.length) - s.length; after >= 0 {
		s.killAt[node] = s.step + after
	}
}

func (s *rough) choose(offer []choice.Choice) (int, error) {
	if offer[0].Kind == choice.Start {
		return 0, nil
	}
	s.step++
	_, kills := sections(offer)
	for i := len(offer) - 1; i >= kills; i-- {
		if at := s.killAt[offer[i].Node]; at >= 0 && at < s.step {
			return i, nil
		}
	}
	if kills == 0 || s.step > s.patience {
		return schedule.FixedOrder(offer), nil
	}
	return s.pick(offer[:kills]), nil
}

func (s *rough) fault(f choice.Fault) (bool, error) {
	at, mortal := s.killAt[f.Node]
	switch f.Kind {
	case choice.Mortal:
		if f.Seq > 0 {
			mortal = s.rand.IntN(2) == 0
			s.planCrash(f.Node)
		}
		return mortal, nil
	case choice.Return:
		return s.comesBack(), nil
	case choice.Duplicate:
		return s.rand.Float64() < s.duplicateOdds, nil
	case choice.Crash, choice.CrashBefore:
		return at < 0 && s.rand.Float64() < s.crashOdds, nil
	}
	return s.rand.Float64() < s.dropOdds, nil
}
