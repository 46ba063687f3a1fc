package search

import "slices"

// order keeps the latest event of each kind in the current run, as its number
// plus one, so that the zero value means none.
type order struct {
	atPlace        []int
	shared, global int
	marks          []bool
}

func (o *order) reset() {
	clear(o.atPlace)
	o.shared, o.global = 0, 0
}

func (o *order) note(event int, f Footprint) {
	if f.Place != None {
		for len(o.atPlace) <= f.Place {
			o.atPlace = append(o.atPlace, 0)
		}
		o.atPlace[f.Place] = event + 1
	}
	if f.Shared {
		o.shared = event + 1
	}
	if f.Global {
		o.global = event + 1
	}
}

// findRaces looks for earlier events that the new one could have preceded.
//
// Nothing is looked for at or before the last Global event. Every id was wanted
// in the state before that one, so whatever could precede it will.
func (s *Search) findRaces(at int) {
	f, o := &s.frames[at], &s.order
	e := &f.event
	f.parents = append(f.parents[:0], e.Causes...)
	if e.Global {
		f.wantAll()
		if !e.Fence {
			s.raceWithAll(at)
		}
		return
	}
	rivals := [2]int{e.Rival, None}
	if e.Place != None {
		rivals[0] = None
		if e.Place < len(o.atPlace) {
			rivals[0] = o.atPlace[e.Place] - 1
		}
	}
	if e.Shared && o.shared-1 != rivals[0] {
		rivals[1] = o.shared - 1
	}
	f.parents = append(f.parents, rivals[:]...)
	for _, rival := range rivals {
		if rival >= o.global && !slices.Contains(e.Causes, rival) {
			s.race(rival, at)
		}
	}
}

// raceWithAll is findRaces for a Global event, which can change places with any
// event that nothing else has followed.
func (s *Search) raceWithAll(at int) {
	from := s.order.global
	followed := make([]bool, at-from)
	for i := from; i <= at; i++ {
		for _, p := range s.frames[i].parents {
			if p >= from {
				followed[p-from] = true
			}
		}
	}
	for i := from; i < at; i++ {
		if !followed[i-from] {
			s.race(i, at)
		}
	}
}

// race sees to it that second is tried before first, unless some other event
// leads from one to the other.
//
// Such a run goes on from the state before first with the events that do not
// depend on first, and then with second. Any of these that depends on no other
// of them can begin it, and one of those beginnings is enough.
func (s *Search) race(first, second int) {
	after := append(s.order.marks[:0], make([]bool, second-first)...) // by event-first
	s.order.marks, after[0] = after, true
	for i := first + 1; i < second; i++ {
		after[i-first] = slices.ContainsFunc(s.frames[i].parents, func(p int) bool { return p >= first && after[p-first] })
	}
	if slices.ContainsFunc(s.frames[second].parents, func(p int) bool { return p > first && after[p-first] }) {
		return
	}
	state, beginning := &s.frames[first], None
	for i := first + 1; i <= second; i++ {
		f := &s.frames[i]
		if i < second && after[i-first] || f.event.Global && i > first+1 ||
			slices.ContainsFunc(f.parents, func(p int) bool { return p > first }) {
			continue
		}
		// One that is not enabled there was enabled by first, which is no race.
		if at := slices.Index(state.enabled, f.enabled[f.picked]); at >= 0 {
			if state.plan[at] != ignored && at != state.picked {
				return
			}
			if at != state.picked {
				beginning = at
			}
		}
	}
	if beginning != None {
		state.want(beginning)
	}
}
