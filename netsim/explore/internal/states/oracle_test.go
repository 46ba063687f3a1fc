package states_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/explore/internal/states"
	"github.com/parley/parley/topology"
)

// The oracle is a slow and simple search of a puzzle. It shares no code with the real
// one, and has none of its tables, reductions or components.

const (
	mostNodes = 3
	mostPorts = 2
	moods     = 4 // the states of a judge
)

// A world is a global state.
type world struct {
	nodes  [mostNodes]nodeState
	links  [mostNodes][mostPorts]string // by receiver, the bodies on their way
	mood   int8
	budget states.Budget
}

type nodeState struct {
	life   int8
	memory memory
	armed  bool
	disk   int8
}

const (
	unborn = iota
	alive
	dead
	done
)

// A chore is a set of things that fairness is about, a bit for each.
type chore uint32

func nodeChore(node int) chore { return 1 << node } // to start, or to time out

// arrivalChore is that a link which keeps order delivers, or that another delivers this body.
func (o *oracle) arrivalChore(node, port int, body byte) chore {
	if o.links == explore.InOrder {
		body = 0
	}
	return 1 << (mostNodes + (node*mostPorts+port)*2 + int(body))
}

// A transition leads to a world.
type transition struct {
	to           int
	did, obliges chore
}

type oracle struct {
	puzzle
	worlds  []world
	numbers map[world]int
	out     [][]transition
	heard   []hearing // in the order in which they were first seen
}

// A hearing is a judge in some mood that is told a fact.
type hearing struct{ mood, node, fact int8 }

func (h hearing) bit() uint32 { return 1 << ((h.mood*mostNodes+h.node)*2 + h.fact) }

func (r rules) moodAfter(h hearing) int8 { return int8(r.dice(-1, h.mood, h.node, h.fact).IntN(moods)) }

// newOracle lists every world and transition, or returns nil if there are more worlds than the limit.
func newOracle(p puzzle, limit int) *oracle {
	o := &oracle{puzzle: p, numbers: map[world]int{}}
	o.number(world{budget: p.budget})
	for at := 0; at < len(o.worlds); at++ {
		if len(o.worlds) > limit {
			return nil
		}
		o.out = append(o.out, nil)
		for node := range p.graph.Len() {
			o.expand(o.worlds[at], node)
		}
	}
	return o
}

func (o *oracle) number(w world) int {
	if _, known := o.numbers[w]; !known {
		o.numbers[w] = len(o.worlds)
		o.worlds = append(o.worlds, w)
	}
	return o.numbers[w]
}

// reach adds a transition from the world that is being expanded.
func (o *oracle) reach(w world, did, obliges chore) {
	last := len(o.out) - 1
	o.out[last] = append(o.out[last], transition{o.number(w), did, obliges})
}

func (o *oracle) expand(w world, node int) {
	n := w.nodes[node]
	if n.life == unborn || n.life == alive {
		o.crash(w, node)
	}
	if n.life == unborn || n.life == dead && w.budget.Restarts > 0 {
		next := w
		if n.life == dead {
			next.budget.Restarts--
		}
		next.nodes[node].memory = o.first
		o.turn(next, node, event{kind: starts, body: n.disk}, nodeChore(node))
	}
	if n.armed && o.timersRun(w) {
		next := w
		next.nodes[node].armed = false
		if o.busy(w) && w.budget.Timeouts > 0 {
			next.budget.Timeouts--
		}
		o.turn(next, node, event{kind: timesOut}, nodeChore(node))
	}
	for port, link := range w.links[node] {
		for i := range link {
			o.arrive(w, node, port, i)
		}
	}
}

// arrive tries each fate of the i-th message on a link.
func (o *oracle) arrive(w world, node, port, i int) {
	link := w.links[node][port]
	without := w
	if o.links != explore.Unreliable {
		without.links[node][port] = link[:i] + link[i+1:]
	}
	if w.budget.Drops > 0 {
		lost := without
		lost.budget.Drops--
		o.reach(lost, 0, 0)
	}
	if i > 0 && o.links == explore.InOrder || w.nodes[node].life == unborn {
		return
	}
	fates := []world{without}
	if w.budget.Duplicates > 0 {
		w.budget.Duplicates--
		fates = append(fates, w)
	}
	for _, next := range fates {
		did := o.arrivalChore(node, port, link[i])
		if w.nodes[node].life == alive {
			o.turn(next, node, event{receives, int8(port), int8(link[i])}, did)
		} else {
			o.reach(next, did, 0)
		}
	}
}

func (o *oracle) crash(w world, node int) {
	if w.budget.Crashes > 0 && (o.mortal == nil || slices.Contains(o.mortal, node)) {
		w.budget.Crashes--
		w.nodes[node] = nodeState{life: dead, disk: w.nodes[node].disk}
		o.reach(w, 0, 0)
	}
}

// turn tries each reaction to an event, with a crash before and after each of its effects.
func (o *oracle) turn(before world, node int, e event, cause chore) {
	for pick := range o.choices(node, before.nodes[node].memory, e) {
		w, did, obliges := before, cause, chore(0)
		n := &w.nodes[node]
		a := o.react(node, o.graph.Degree(node), n.memory, e, pick)
		o.crash(w, node)
		for _, value := range a.stores {
			n.disk = value
			o.crash(w, node)
		}
		for _, fact := range a.facts {
			h := hearing{w.mood, int8(node), fact}
			if !slices.Contains(o.heard, h) {
				o.heard = append(o.heard, h)
			}
			w.mood = o.moodAfter(h)
		}
		o.crash(w, node)
		for _, s := range a.sends {
			obliges |= o.send(&w, node, s)
			o.crash(w, node)
		}
		if a.sets || a.stops {
			n.armed, did = a.sets, did|nodeChore(node)
		}
		n.life, n.memory = alive, a.after
		if a.finish {
			*n = nodeState{life: done}
		}
		o.reach(w, did, obliges)
	}
}

// send returns what a run must do that makes this send for ever.
func (o *oracle) send(w *world, from int, s send) chore {
	to, port := o.graph.Peer(from, topology.Port(s.port))
	bodies := append([]byte(w.links[to][port]), byte(s.body))
	if o.links != explore.InOrder {
		slices.Sort(bodies)
	}
	if o.links == explore.Unreliable {
		bodies = slices.Compact(bodies)
	}
	w.links[to][port] = string(bodies)
	return o.arrivalChore(to, int(port), byte(s.body))
}

// pending returns the starts and the arrivals that are bound to happen.
func (o *oracle) pending(w world) (c chore) {
	for node := range o.graph.Len() {
		if w.nodes[node].life == unborn {
			c |= nodeChore(node)
		}
		for port, link := range w.links[node] {
			for i := 0; i < len(link) && o.links != explore.Unreliable; i++ {
				c |= o.arrivalChore(node, port, link[i])
			}
		}
	}
	return c
}

func (o *oracle) busy(w world) bool      { return o.pending(w) != 0 }
func (o *oracle) timersRun(w world) bool { return w.budget.Timeouts != 0 || !o.busy(w) }

// due returns what a run must do that is in w for ever, or comes there again and again.
func (o *oracle) due(w world) chore {
	c := o.pending(w)
	for node, n := range w.nodes {
		if n.armed && o.timersRun(w) {
			c |= nodeChore(node)
		}
	}
	return c
}

// A judge is a random monitor. It forbids some hearings, and is owed something in some moods.
type judge struct {
	rules
	mood      int8
	forbidden uint32 // a bit for each hearing
	owedIn    uint8  // a bit for each mood
	lenient   bool   // nothing is owed while a node is down
}

func (j *judge) Observe(node int, fact any) error {
	h := hearing{j.mood, int8(node), fact.(int8)}
	if h.bit()&j.forbidden != 0 {
		return errForbidden
	}
	j.mood = j.moodAfter(h)
	return nil
}

func (j *judge) Owed(down []int) error {
	if j.owedIn>>j.mood&1 == 0 || j.lenient && len(down) > 0 {
		return nil
	}
	return errOwed
}

func (j judge) owedAt(w world) bool {
	anyDead := slices.ContainsFunc(w.nodes[:], func(n nodeState) bool { return n.life == dead })
	return j.owedIn>>w.mood&1 == 1 && (!j.lenient || !anyDead)
}

func (o *oracle) stalls(j judge) bool {
	return slices.ContainsFunc(o.worlds, func(w world) bool { return j.owedAt(w) && o.due(w) == 0 })
}

// livelocks reports whether some closed walk through worlds that owe something does
// all that it is obliged to. It tries every walk, from its world of the lowest number.
// It also reports whether there is any closed walk, and gives up after so many steps.
func (o *oracle) livelocks(j judge, steps int) (fair, cycle, known bool) {
	type walk struct {
		at           int
		did, obliged chore
	}
	for home, w := range o.worlds {
		if !j.owedAt(w) {
			continue
		}
		seen := map[walk]bool{}
		for walks := []walk{{at: home}}; len(walks) > 0; walks = walks[1:] {
			here := walks[0]
			due := o.due(o.worlds[here.at])
			for _, t := range o.out[here.at] {
				steps--
				next := walk{t.to, here.did | t.did, here.obliged | t.obliges | due}
				if t.to < home || seen[next] || !j.owedAt(o.worlds[t.to]) || !o.mayReturn(o.worlds[t.to], w) {
					continue
				}
				cycle = cycle || t.to == home
				if t.to == home && next.obliged&^next.did == 0 {
					return true, true, true
				}
				seen[next], walks = true, append(walks, next)
			}
			if steps < 0 {
				return false, cycle, false
			}
		}
	}
	return false, cycle, true
}

// mayReturn is false if something differs that cannot be undone.
func (o *oracle) mayReturn(from, to world) bool {
	for node, n := range from.nodes {
		if n.life != to.nodes[node].life {
			return false
		}
	}
	return from.budget == to.budget && (o.links != explore.Unreliable || from.links == to.links)
}

// A tally counts the cases of each kind, to show that a test met them all.
type tally map[string]int

func (y tally) atLeast(t *testing.T, least int, kinds ...string) {
	t.Helper()
	t.Log(y)
	for _, kind := range kinds {
		if y[kind] < least {
			t.Errorf("%d cases were of the kind %q, want at least %d", y[kind], kind, least)
		}
	}
}

func TestVerdictsAreThoseOfTheOracle(t *testing.T) {
	t.Parallel()
	cases := tally{}
	for seed := range uint64(testenv.Size(testenv.Quick(40, 300), 5000)) {
		if o := newOracle(newPuzzle(seed, false), testenv.Size(testenv.Quick(500, 2000), 5000)); o != nil {
			o.compareSafety(t, cases)
			o.compareLiveness(t, cases)
		}
	}
	cases.atLeast(t, testenv.Quick(2, 20), "safe", "unsafe", "stall", "livelock", "only unfair cycles", "no cycle")
}

// compareSafety forbids all that cannot be heard, and then each hearing that is hard to reach.
func (o *oracle) compareSafety(t *testing.T, cases tally) {
	unheard := ^uint32(0)
	for _, h := range o.heard {
		unheard &^= h.bit()
	}
	o.expect(t, judge{rules: o.rules, forbidden: unheard}, cases, "safe")
	for _, h := range o.heard[max(len(o.heard)-3, 0):] {
		o.expect(t, judge{rules: o.rules, forbidden: h.bit()}, cases, "unsafe", "forbidden")
	}
}

func (o *oracle) compareLiveness(t *testing.T, cases tally) {
	d := o.dice(-3)
	for range 4 {
		one, another := d.IntN(moods), d.IntN(moods)
		j := judge{rules: o.rules, owedIn: 1<<one | 1<<another, lenient: d.IntN(4) > 0}
		stalls := o.stalls(j)
		fair, cycle, known := o.livelocks(j, 200_000)
		switch {
		case stalls && (fair || !known):
			o.expect(t, j, cases, "stall", "stall", "livelock")
		case stalls:
			o.expect(t, j, cases, "stall", "stall")
		case !known:
			cases["too hard for the oracle"]++
		case fair:
			o.expect(t, j, cases, "livelock", "livelock")
		case cycle:
			o.expect(t, j, cases, "only unfair cycles")
		default:
			o.expect(t, j, cases, "no cycle")
		}
	}
}

// expect checks that the search fails in one of the given ways, or holds if there are none.
func (o *oracle) expect(t *testing.T, j judge, cases tally, kind string, ways ...string) {
	cases[kind]++
	what := fmt.Sprintf("%v, forbidding %x, owed in %04b, lenient %v", o.puzzle, j.forbidden, j.owedIn, j.lenient)
	for _, unreduced := range []bool{false, true} {
		if f := o.search(t, &j, unreduced); f == nil && len(ways) > 0 || f != nil && !slices.Contains(ways, wayOf(f)) {
			t.Fatalf("%s, unreduced %v: the oracle says %q, and the search found %+v", what, unreduced, kind, f)
		}
	}
	if len(ways) == 0 || kind != "livelock" && cases[kind]%4 > 0 {
		return
	}
	s := o.system(&j)
	r := explore.States(t.Context(), s, o.options()...)
	if err := replays(t.Context(), s, r); err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	if !slices.ContainsFunc(ways, func(way string) bool { return strings.Contains(r.Err.Error(), way) }) {
		t.Fatalf("%s: the oracle says %q, and the run gave %v", what, kind, r.Err)
	}
}

func wayOf(f *states.Failure) string {
	switch {
	case len(f.Cycle) > 0:
		return "livelock"
	case f.Owed:
		return "stall"
	}
	return f.Err.Error()
}
