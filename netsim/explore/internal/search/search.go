// Package search enumerates the runs of a concurrent program, one or more for
// each class of runs that differ only in the order of independent events. It is
// source-set dynamic partial-order reduction with sleep sets (Abdulla, Aronis,
// Jonsson and Sagonas, 2014), and it is stateless: each run replays a prefix of
// the one before.
//
// It knows events only by their ids and footprints. The driver of a run calls
// Pick and Done for each event, and Branch for each decision inside one.
// Next then prepares the following run.
package search

import (
	"fmt"
	"slices"
)

// None stands for no event and no place.
const None = -1

// A Footprint says which other events an event depends on.
type Footprint struct {
	Place  int  // events at one place depend on each other; may be None
	Shared bool // so do the shared ones
	Global bool // it depends on every event
}

func (f Footprint) meets(g Footprint) bool {
	return f.Global || g.Global || f.Shared && g.Shared || f.Place != None && f.Place == g.Place
}

// An Event describes what happened when an id was picked. Events are numbered
// from 0 in each run.
type Event struct {
	Footprint
	Causes []int  // events without which it could not have been enabled
	Rival  int    // for one with no Place: the one event that it depends on, or None
	Fence  bool   // a Global event that is enabled only when no other kind is
	Digest uint64 // the same in every replay
}

// A Divergence is a replay that differs from the run before.
type Divergence struct {
	Event  int  // the last event that was picked, or None
	Inside bool // that event itself differed, rather than what it enabled
}

func (d *Divergence) Error() string { return fmt.Sprintf("a replay differed at event %d", d.Event) }

// A Search walks the tree of runs, depth first. The zero value is ready for the first run.
type Search struct {
	// Unreduced makes it try every order, which makes it the oracle of the reduction.
	Unreduced bool

	frames    []frame
	branches  []branch
	replayed  int // the frames below this one have been through Done, and only repeat
	depth     int // events completed in this run
	branched  int
	inside    bool // between Pick and Done
	redundant bool // the rest of this run repeats a class that has been seen
	order     order
}

// A frame is the state before an event, and the event that is being tried there.
type frame struct {
	enabled []uint64
	plan    []intent // by index into enabled
	asleep  []sleeper
	picked  int
	touched Footprint // the union over all the branches of the picked id
	event   Event
	parents []int // the events that it directly depends on; a Global one has more
}

type intent uint8

const (
	ignored intent = iota
	wanted
	covered // tried, or asleep
)

// A sleeper is an id all of whose runs have been tried from an earlier state. It
// need not be tried again until something happens that it depends on.
type sleeper struct {
	id uint64
	Footprint
}

// A branch is a decision inside an event, and the answer that is being tried.
type branch struct {
	id           uint64
	frame        int // None before the first event
	count, value int
}

// Pick returns the index of the id that happens next. It prefers low indexes.
func (s *Search) Pick(enabled []uint64) (int, error) {
	if s.redundant {
		return 0, nil
	}
	if s.depth < len(s.frames) {
		f := &s.frames[s.depth]
		if !slices.Equal(f.enabled, enabled) {
			return 0, &Divergence{Event: s.depth - 1}
		}
		s.inside = true
		return f.picked, nil
	}
	s.wantDisabled(enabled)
	f := s.push(enabled)
	if !f.pick() {
		s.frames, s.redundant = s.frames[:s.depth], true
		return 0, nil
	}
	s.inside = true
	return f.picked, nil
}

// push adds the frame of a new state, with the sleepers that the last event left asleep.
func (s *Search) push(enabled []uint64) *frame {
	s.frames = slices.Grow(s.frames, 1)[:s.depth+1]
	f := &s.frames[s.depth]
	f.enabled = append(f.enabled[:0], enabled...)
	f.plan = append(f.plan[:0], make([]intent, len(enabled))...)
	f.asleep = f.asleep[:0]
	if s.Unreduced {
		f.wantAll()
		return f
	}
	if s.depth > 0 {
		last := &s.frames[s.depth-1]
		for _, z := range last.asleep {
			if i := slices.Index(enabled, z.id); i >= 0 && !z.meets(last.event.Footprint) {
				f.asleep = append(f.asleep, z)
				f.plan[i] = covered
			}
		}
	}
	if i := slices.Index(f.plan, ignored); i >= 0 {
		f.plan[i] = wanted
	}
	return f
}

func (f *frame) want(i int) {
	if f.plan[i] == ignored {
		f.plan[i] = wanted
	}
}

func (f *frame) wantAll() {
	for i := range f.plan {
		f.want(i)
	}
}

// pick turns to the next wanted id, if there is one.
func (f *frame) pick() bool {
	f.picked = slices.Index(f.plan, wanted)
	if f.picked < 0 {
		return false
	}
	f.plan[f.picked], f.touched = covered, Footprint{Place: None}
	return true
}

// wantDisabled treats each id that the last event disabled as being in a race
// with it. No later event of this run will show that race.
func (s *Search) wantDisabled(enabled []uint64) {
	if s.depth == 0 {
		return
	}
	last := &s.frames[s.depth-1]
	rest := enabled // the ids mostly keep their order
	for i, id := range last.enabled {
		if at := slices.Index(rest, id); at >= 0 {
			rest = rest[at+1:]
		} else if !slices.Contains(enabled, id) {
			last.want(i)
		}
	}
}

// Branch makes a decision, named by id, among count answers. It tries them in order, from 0.
func (s *Search) Branch(id uint64, count int) (int, error) {
	if s.redundant {
		return 0, nil
	}
	here := branch{id: id, frame: None, count: count}
	if s.inside {
		here.frame = s.depth
	}
	if s.branched == len(s.branches) && s.depth >= s.replayed {
		s.branches = append(s.branches, here)
	}
	if s.branched < len(s.branches) {
		here.value = s.branches[s.branched].value
	}
	if s.branched == len(s.branches) || s.branches[s.branched] != here {
		return 0, &Divergence{Event: here.frame, Inside: true}
	}
	s.branched++
	return here.value, nil
}

// Done describes the event that was picked last. It does not keep e.Causes.
func (s *Search) Done(e Event) error {
	if s.redundant {
		return nil
	}
	at := s.depth
	f := &s.frames[at]
	s.depth, s.inside = at+1, false
	if at < s.replayed {
		if e.Digest != f.event.Digest || e.Footprint != f.event.Footprint {
			return &Divergence{Event: at, Inside: true}
		}
	} else {
		e.Causes = append(f.event.Causes[:0], e.Causes...)
		f.event = e
		f.touched = Footprint{max(f.touched.Place, e.Place), f.touched.Shared || e.Shared, f.touched.Global || e.Global}
		if !s.Unreduced {
			s.findRaces(at)
		}
	}
	s.order.note(at, e.Footprint)
	return nil
}

// End closes a run that has nothing left to pick.
func (s *Search) End() error {
	if s.depth < len(s.frames) {
		return &Divergence{Event: s.depth - 1}
	}
	if !s.redundant {
		s.wantDisabled(nil)
	}
	return nil
}

// Next prepares the next run, and reports whether there is one.
func (s *Search) Next() bool {
	s.depth, s.branched, s.inside, s.redundant = 0, 0, false, false
	s.order.reset()
	for top := len(s.frames) - 1; ; top-- {
		s.frames, s.replayed = s.frames[:top+1], max(top, 0)
		for last := len(s.branches) - 1; last >= 0 && s.branches[last].frame == top; last-- {
			if b := &s.branches[last]; b.value+1 < b.count {
				b.value++
				return true
			}
			s.branches = s.branches[:last]
		}
		if top == None {
			return false
		}
		f := &s.frames[top]
		f.asleep = append(f.asleep, sleeper{f.enabled[f.picked], f.touched})
		if f.pick() {
			return true
		}
	}
}
