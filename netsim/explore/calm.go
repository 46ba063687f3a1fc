package explore

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/parley/parley/internal/schedule"
	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/internal/sim/fault"
)

// calm is the strategy of a random run with few faults. Their places are drawn before
// the run: a coin tossed at each chance would spend the whole budget at the start.
type calm struct {
	unchecked
	randomOrder
	patience int
	clock    *commonClock // nil if the timers that are not early come in a random order

	timeouts places // by step
	drops    places // by message
	sends    int
	crashes  map[int][]plannedCrash // by node, the earliest first
}

// A plannedCrash strikes at the first chance from a step on.
type plannedCrash struct {
	step   int
	inside bool // in the middle of a step, and not between two
}

func newCalm(r *rand.Rand, byPriority bool, b budget, known survey) *calm {
	size := known.extents[r.IntN(len(known.extents))]
	s := &calm{
		randomOrder: newRandomOrder(r, byPriority, size.steps),
		patience:    known.patience(),
		timeouts:    drawPlaces(r, b.timeouts, size.steps),
		drops:       drawPlaces(r, b.drops, size.sends),
		crashes:     map[int][]plannedCrash{},
	}
	if r.IntN(4) > 0 {
		s.clock = &commonClock{local: map[int]time.Duration{}, due: map[uint64]time.Duration{}}
	}
	for _, step := range drawPlaces(r, b.crashes, size.steps) {
		node := r.IntN(known.nodes)
		s.crashes[node] = append(s.crashes[node], plannedCrash{step, r.IntN(2) == 0})
	}
	return s
}

// places are the points of a run at which faults of one kind are due, in order.
type places []int

// drawPlaces draws up to most places below length. None, one and two are each as
// likely as all the larger numbers together.
func drawPlaces(r *rand.Rand, most, length int) (p places) {
	count := r.IntN(4)
	for count >= 3 && r.IntN(3) > 0 {
		count++
	}
	if most != unlimited {
		count = min(count, most)
	}
	for i := range count {
		if i > 0 && r.IntN(3) == 0 {
			p = append(p, p[i-1]+r.IntN(8)) // a fault during the recovery from another
		} else {
			p = append(p, r.IntN(length))
		}
	}
	slices.Sort(p)
	return p
}

// take uses up the first place, if it is before now.
func (p *places) take(now int) bool {
	due := len(*p) > 0 && (*p)[0] < now
	if due {
		*p = (*p)[1:]
	}
	return due
}

func (s *calm) choose(offer []choice.Choice) (int, error) {
	if offer[0].Kind == choice.Start {
		return 0, nil
	}
	s.step++
	timers, kills := sections(offer)
	for i := kills; i < len(offer); i++ {
		if s.crashDue(offer[i].Node, false) {
			return i, nil
		}
	}
	if kills == 0 || s.step > s.patience {
		return schedule.FixedOrder(offer), nil
	}
	s.clock.note(offer[timers:kills])
	var i int
	switch {
	case timers > 0 && timers < kills && s.timeouts.take(s.step):
		i = timers + s.rand.IntN(kills-timers)
	case timers > 0:
		return s.pick(offer[:timers]), nil
	case s.clock != nil && !s.timeouts.take(s.step):
		i = s.clock.earliest(offer[:kills], s.rand)
	default:
		i = s.rand.IntN(kills)
	}
	s.clock.fire(offer[i])
	return i, nil
}

// crashDue uses up the next crash of a node, if its time has come.
func (s *calm) crashDue(node int, inside bool) bool {
	plan := s.crashes[node]
	due := len(plan) > 0 && plan[0].inside == inside && plan[0].step <= s.step
	if due {
		s.crashes[node] = plan[1:]
	}
	return due
}

func (s *calm) fault(f choice.Fault) (bool, error) {
	switch f.Kind {
	case choice.Mortal:
		return len(s.crashes[f.Node]) > 0, nil
	case choice.Cut:
		return s.rand.IntN(2) == 0 && s.crashDue(f.Node, true), nil
	}
	s.sends++
	return s.drops.take(s.sends), nil
}

// A commonClock orders the timers of all nodes as real time would if messages took
// none. Without it an election's time-out fires as often as the heartbeat that should
// hold it off, and the program gets nowhere. A nil one does nothing.
type commonClock struct {
	now   time.Duration
	local map[int]time.Duration    // by node: its own clock
	due   map[uint64]time.Duration // by timer
}

// note starts the timers that are new.
func (c *commonClock) note(timers []choice.Choice) {
	for i := 0; c != nil && i < len(timers); i++ {
		t := timers[i]
		if _, known := c.due[t.ID]; !known {
			c.due[t.ID] = c.now + min(max(t.Due-c.local[t.Node], 0), fault.Forever-c.now)
		}
	}
}

// earliest returns the index of the timer that is due first. Ties are drawn.
func (c *commonClock) earliest(timers []choice.Choice, r *rand.Rand) (first int) {
	ties := 0
	for i, t := range timers {
		if due, least := c.due[t.ID], c.due[timers[first].ID]; due < least {
			first, ties = i, 1
		} else if due == least {
			if ties++; r.IntN(ties) == 0 {
				first = i
			}
		}
	}
	c.now = max(c.now, c.due[timers[first].ID])
	return first
}

func (c *commonClock) fire(t choice.Choice) {
	if c != nil {
		c.local[t.Node] = max(c.local[t.Node], t.Due)
	}
}
