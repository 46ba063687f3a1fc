package explore

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/parley/parley/internal/schedule"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/choice"
)

// calm is the strategy of a random run with few faults. Their places are drawn before
// the run: a coin tossed at each chance would spend the whole budget at the start.
type calm struct {
	unchecked
	randomOrder
	patience int
	clock    *commonClock // nil if the timers that are not early come in a random order

	timeouts          places // by step
	drops, duplicates places // by message
	lastSend          schedule.Question
	sends             int
	holdUps           places // by step
	held              []holdUp
	length            int
	free              []choice.Choice        // those of an offer that are not held up
	crashes           map[int][]plannedCrash // by node, the earliest first
}

// A plannedCrash strikes at the first chance from a step on.
type plannedCrash struct {
	step   int
	inside bool // in the middle of a step, and not between two
}

// A holdUp keeps a link's messages back, or a node down, while timers go on firing.
type holdUp struct {
	kind       choice.Kind
	from, node int
	until      int // a step
}

func newCalm(r *rand.Rand, byPriority bool, b budget, known survey) *calm {
	size := known.extents[r.IntN(len(known.extents))]
	s := &calm{
		randomOrder: newRandomOrder(r, byPriority, size.steps),
		patience:    known.patience(),
		timeouts:    drawPlaces(r, b.timeouts, size.steps),
		drops:       drawPlaces(r, b.drops, size.sends),
		duplicates:  drawPlaces(r, b.duplicates, size.sends),
		length:      size.steps,
		crashes:     map[int][]plannedCrash{},
	}
	if r.IntN(4) > 0 {
		s.clock = &commonClock{local: map[int]time.Duration{}, due: map[uint64]time.Duration{}}
	}
	if r.IntN(2) == 0 {
		s.holdUps = drawPlaces(r, unlimited, size.steps)
	}
	for _, step := range drawPlaces(r, b.crashes, size.steps) {
		node := known.mortal[r.IntN(len(known.mortal))]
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
	free := s.notHeld(offer[:timers])
	if len(free) == 0 && timers == kills {
		free = offer[:timers]
	}
	var i int
	switch {
	case timers < kills && s.timeouts.take(s.step), len(free) == 0 && s.clock == nil:
		i = timers + s.rand.IntN(kills-timers)
	case len(free) > 0:
		return slices.Index(offer, free[s.pick(free)]), nil
	default:
		i = timers + s.clock.earliest(offer[timers:kills], s.rand)
	}
	s.clock.fire(offer[i])
	return i, nil
}

// notHeld begins a hold-up if one is due, and returns the moves that none keeps back.
func (s *calm) notHeld(moves []choice.Choice) []choice.Choice {
	s.held = slices.DeleteFunc(s.held, func(h holdUp) bool { return h.until < s.step })
	if len(moves) > 0 && len(s.holdUps) > 0 {
		if c := moves[s.rand.IntN(len(moves))]; c.Kind == choice.Arrive && c.Port != sim.Self && s.holdUps.take(s.step) {
			s.hold(choice.Arrive, c.From, c.Node)
		}
	}
	if len(s.held) == 0 {
		return moves
	}
	s.free = slices.DeleteFunc(append(s.free[:0], moves...), func(c choice.Choice) bool {
		return slices.ContainsFunc(s.held, func(h holdUp) bool { return h.kind == c.Kind && h.from == c.From && h.node == c.Node })
	})
	return s.free
}

// hold begins a hold-up. Each order of magnitude of its length is about as likely.
func (s *calm) hold(kind choice.Kind, from, node int) {
	longest := 2 << s.rand.IntN(bits.Len(uint(s.length)))
	s.held = append(s.held, holdUp{kind, from, node, s.step + s.rand.IntN(longest)})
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
	case choice.Crash, choice.CrashBefore:
		return s.rand.IntN(3) == 0 && s.crashDue(f.Node, true), nil
	case choice.Return:
		if s.rand.IntN(2) == 0 {
			s.hold(choice.Boot, 0, f.Node)
		}
		return s.comesBack(), nil
	}
	if message := (schedule.Question{Node: f.Node, Seq: f.Seq}); message != s.lastSend {
		s.lastSend = message
		s.sends++
	}
	if f.Kind == choice.Duplicate {
		return s.duplicates.take(s.sends), nil
	}
	return s.drops.take(s.sends), nil
}
