package states

import (
	"math/rand/v2"
	"slices"
)

const (
	firstLookAhead = 256     // rows; another follows at each doubling
	lastCycleLook  = 1 << 16 // rows; after that, cycles are looked for only at the end
	walkLength     = 200
	rowsPerStep    = 16 // of all the walks of one look
)

// lookAhead tries for an early end to a pass that has visited so many rows. A search by
// breadth gets to a deep failure late, and never to the end of an endless system.
func (p *pass) lookAhead(visited int) (*counterexample, error) {
	random := rand.New(rand.NewPCG(uint64(visited), 0))
	for steps := visited / rowsPerStep; steps > 0 && p.meter.check() == nil; {
		found, taken := p.walk(random)
		if found != nil {
			return found, nil
		}
		steps -= taken + 1
	}
	if err := p.checkGuesses(); err != nil || visited > lastCycleLook {
		return nil, err
	}
	return p.findLivelock(), nil
}

// walk takes random steps from the first row, and keeps none of the rows that it meets.
func (p *pass) walk(random *rand.Rand) (found *counterexample, taken int) {
	r := slices.Clone(p.rows.row(0))
	var path []*step
	for len(path) < walkLength && p.meter.check() == nil {
		if debt := p.owed(r); debt != nil && p.atRest(r) {
			return &counterexample{err: debt, owed: true, path: path}, len(path)
		}
		steps, _ := p.enabled(r)
		if len(steps) == 0 {
			break
		}
		for _, s := range steps {
			if err := p.apply(r, s, p.next); err != nil {
				return &counterexample{err: err, path: append(path, s)}, len(path)
			}
		}
		s := steps[random.IntN(len(steps))]
		_ = p.apply(r, s, p.next) // it has just succeeded
		copy(r, p.next)
		path = append(path, s)
	}
	return nil, len(path)
}
