package explore

import "fmt"

// A growth follows the lengths of the runs of Exhaust. That goes depth first, so if a
// program can go on for ever under some order, it finds ever longer runs and nothing else.
type growth struct {
	first, longest int // in steps
	records        int // runs that were longer than all before
}

// add notes a run, and reports whether it is the first to show that they keep growing.
func (g *growth) add(steps int) (noticed bool) {
	before := g.endless()
	if g.records == 0 {
		g.first = steps
	}
	if steps > g.longest {
		g.longest = steps
		g.records++
	}
	return g.endless() && !before
}

func (g growth) endless() bool { return g.records >= 16 && g.longest >= 4*g.first }

func (g growth) String() string {
	return fmt.Sprintf("the runs keep growing, from %d steps to %d so far, so some order of steps may keep the program going for ever: bound its rounds or retries, or use Sample or States",
		g.first, g.longest)
}
