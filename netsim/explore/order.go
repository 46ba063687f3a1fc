package explore

import (
	"math/rand/v2"
	"slices"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/choice"
)

// A randomOrder picks the steps of a sampled run, with even odds or by priority.
type randomOrder struct {
	rand *rand.Rand
	step int // how many have been picked, besides the starts

	byPriority bool
	salt       uint64
	changes    []int          // the steps at which the thread that is first becomes last
	lowered    map[uint64]int // by thread: the step at which it did
}

func newRandomOrder(r *rand.Rand, byPriority bool, length int) randomOrder {
	o := randomOrder{rand: r, byPriority: byPriority, salt: r.Uint64(), lowered: map[uint64]int{}}
	for range r.IntN(4) {
		o.changes = append(o.changes, r.IntN(length))
	}
	return o
}

func (o *randomOrder) pick(offer []choice.Choice) int {
	if !o.byPriority {
		return o.rand.IntN(len(offer))
	}
	if slices.Contains(o.changes, o.step-1) {
		o.lowered[o.thread(offer[o.highest(offer)])] = o.step
	}
	return o.highest(offer)
}

func (o *randomOrder) number(f choice.Fault) (int, error) { return o.rand.IntN(f.Count), nil }

// comesBack decides whether a node that has crashed does.
func (o *randomOrder) comesBack() bool { return o.rand.IntN(8) > 0 }

// thread names what a choice belongs to. The name is also its first priority.
func (o *randomOrder) thread(c choice.Choice) uint64 {
	if c.Kind == choice.Arrive && o.salt%4 != 0 {
		return sim.Mix(sim.Mix(o.salt, uint64(c.Node)), uint64(c.Port))
	}
	return sim.Mix(o.salt, c.ID)
}

func (o *randomOrder) highest(offer []choice.Choice) (best int) {
	top := o.thread(offer[0])
	for i, c := range offer {
		if t := o.thread(c); o.lowered[t] < o.lowered[top] || o.lowered[t] == o.lowered[top] && t > top {
			best, top = i, t
		}
	}
	return best
}

// sections returns where the timers of an offer begin, and where its crashes do.
func sections(offer []choice.Choice) (timers, kills int) {
	kills = len(offer)
	for kills > 0 && offer[kills-1].Kind == choice.Kill {
		kills--
	}
	timers = kills
	for timers > 0 && offer[timers-1].Kind == choice.Fire {
		timers--
	}
	return timers, kills
}
