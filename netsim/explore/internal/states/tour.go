package states

import "slices"

// A tourist walks on arcs that fairPart has returned, and keeps count of its duties.
type tourist struct {
	*pass
	from        map[uint32][]arc
	at          uint32
	steps       []*step
	raised, met map[duty]bool
}

// tour returns a short walk from home and back that is fair when it is repeated for ever.
func (p *pass) tour(arcs []arc, home uint32) []*step {
	t := tourist{pass: p, from: map[uint32][]arc{}, at: home, raised: map[duty]bool{}, met: map[duty]bool{}}
	for _, a := range arcs {
		t.from[a.from] = append(t.from[a.from], a)
	}
	for d := range p.pendingIn(p.rows.row(home)) { // there is one, or home would be at rest
		t.raised[d] = true
	}
	for {
		if t.walkThrough(t.isUseful) {
			continue
		}
		if t.at == home {
			return t.steps
		}
		t.walkThrough(func(a arc) bool { return a.to == home })
	}
}

// isUseful reports whether a meets a duty that is raised and not yet met.
func (t *tourist) isUseful(a arc) bool {
	for d := range a.step.meets {
		if t.raised[d] && !t.met[d] {
			return true
		}
	}
	return false
}

// walkThrough takes a shortest way whose last arc is wanted, and reports whether there was one.
func (t *tourist) walkThrough(wanted func(arc) bool) bool {
	reachedBy := map[uint32]arc{t.at: {}}
	for queue := []uint32{t.at}; len(queue) > 0; queue = queue[1:] {
		for _, a := range t.from[queue[0]] {
			if wanted(a) {
				t.follow(a, reachedBy)
				return true
			}
			if _, seen := reachedBy[a.to]; !seen {
				reachedBy[a.to] = a
				queue = append(queue, a.to)
			}
		}
	}
	return false
}

// follow takes the way that ends with last.
func (t *tourist) follow(last arc, reachedBy map[uint32]arc) {
	way := []arc{last}
	for from := last.from; from != t.at; from = reachedBy[from].from {
		way = append(way, reachedBy[from])
	}
	for _, a := range slices.Backward(way) {
		t.steps = append(t.steps, a.step)
		for d := range t.raisedBy(a) {
			t.raised[d] = true
		}
		for d := range a.step.meets {
			t.met[d] = true
		}
	}
	t.at = last.to
}
