package states

import (
	"iter"
	"slices"
)

// An arc is a step between two rows.
type arc struct {
	from, to uint32
	step     *step
}

// arcBytes is about what an arc takes while a component is examined, with its copies.
const arcBytes = 96

// A duty is something that a fair run cannot put off for ever. It is the arrival of a
// message, or else a node's start or time-out.
type duty struct {
	message *message
	node    int
}

// findLivelock looks for a fair cycle among the visited rows that owe something.
func (p *pass) findLivelock() *counterexample {
	for members := range p.owing.components() {
		held := p.meter.pass
		arcs := p.arcsWithin(members)
		if p.meter.check() != nil {
			return nil
		}
		if fair := p.fairPart(arcs); fair != nil {
			home := fair[0].from // the nearest to the first row
			return &counterexample{err: p.owed(p.rows.row(home)), owed: true, path: p.pathTo(home), cycle: p.tour(fair, home)}
		}
		p.meter.pass = held
	}
	return nil
}

// arcsWithin returns the arcs between the given rows, in the order of their sources.
func (p *pass) arcsWithin(members []uint32) (arcs []arc) {
	slices.Sort(members)
	for _, from := range members {
		if p.meter.check() != nil {
			break
		}
		edge, _ := p.owing.edges(from)
		steps, _ := p.enabled(p.rows.row(from))
		for _, s := range steps {
			if s.cost != 0 { // visit gave each of the others an edge, in this order
				continue
			}
			to := p.owing.targets.at(edge)
			edge++
			if _, inside := slices.BinarySearch(members, to); inside {
				arcs = append(arcs, arc{from, to, s})
				p.meter.charge(arcBytes)
			}
		}
	}
	return arcs
}

// fairPart is given arcs that are strongly connected. It returns some that still are,
// and that meet every duty which they raise, or nil if there are none.
//
// A duty that no arc meets rules out each arc that raises it. What is left may fall
// apart, and each part then meets fewer duties (Emerson and Lei, 1987).
func (p *pass) fairPart(arcs []arc) []arc {
	met := map[duty]bool{}
	for _, a := range arcs {
		for d := range a.step.meets {
			met[d] = true
		}
	}
	all := len(arcs)
	arcs = slices.DeleteFunc(arcs, func(a arc) bool {
		for d := range p.raisedBy(a) {
			if !met[d] {
				return true
			}
		}
		return false
	})
	if len(arcs) == all {
		return arcs
	}
	for part := range strongParts(arcs) {
		if fair := p.fairPart(part); fair != nil {
			return fair
		}
	}
	return nil
}

// meets yields the duties that s does. Setting a timer again counts, since a timer that
// is put off again and again never fires.
func (s *step) meets(yield func(duty) bool) {
	if s.kind == Deliver && !yield(duty{message: s.message}) {
		return
	}
	if s.kind == Fire || s.move != nil && s.move.retimes {
		yield(duty{node: int(s.node)})
	}
}

// raisedBy yields the duties of a run that takes a again and again.
func (p *pass) raisedBy(a arc) iter.Seq[duty] {
	return func(yield func(duty) bool) {
		r := p.rows.row(a.from)
		for d := range p.pendingIn(r) {
			if !yield(d) {
				return
			}
		}
		// An unreliable link may lose any message, but not one that is sent without end.
		for _, m := range a.step.sends {
			if p.Unreliable && slices.Contains(p.cells[r[m.to]].inbox, m) && !yield(duty{message: m}) {
				return
			}
		}
	}
}

// pendingIn yields the duties of a run that comes to r again and again.
func (p *pass) pendingIn(r row) iter.Seq[duty] {
	return func(yield func(duty) bool) {
		timersRun := !p.timersHeld(r)
		for node, n := range r.cells() {
			c := p.cells[n]
			if (c.local.status == unstarted || c.local.armed && timersRun) && !yield(duty{node: node}) {
				return
			}
			for _, m := range c.inbox {
				if !p.Unreliable && !yield(duty{message: m}) {
					return
				}
			}
		}
	}
}

// timersHeld reports whether a time-out in r would be early, and the budget has none
// left. To demand one there would make every cycle unfair, and so hide livelocks.
func (p *pass) timersHeld(r row) bool {
	return p.budgets.list[*r.budget()].Timeouts == 0 &&
		slices.ContainsFunc(r.cells(), func(n uint32) bool { return p.cells[n].busy })
}

// strongParts yields the arcs of each strongly connected component that has any. Arcs
// are in the order of their sources, before and after.
func strongParts(arcs []arc) iter.Seq[[]arc] {
	return func(yield func([]arc) bool) {
		var sources []uint32
		var bySource [][]arc
		for start, end := 0, 0; start < len(arcs); start = end {
			for end < len(arcs) && arcs[end].from == arcs[start].from {
				end++
			}
			sources, bySource = append(sources, arcs[start].from), append(bySource, arcs[start:end])
		}
		vertex := func(row uint32) uint32 {
			if v, isSource := slices.BinarySearch(sources, row); isSource {
				return uint32(v)
			}
			return uint32(len(sources))
		}
		var g graph
		for _, a := range arcs {
			g.addEdge(vertex(a.from), vertex(a.to))
		}
		for members := range g.components() {
			slices.Sort(members)
			var part []arc
			for _, v := range members {
				for _, a := range bySource[v] {
					if _, inside := slices.BinarySearch(members, vertex(a.to)); inside {
						part = append(part, a)
					}
				}
			}
			if !yield(part) {
				return
			}
		}
	}
}
