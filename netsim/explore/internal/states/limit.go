package states

import (
	"errors"
	"fmt"
	"slices"
)

// errLimit ends a search that has reached MaxStates or MaxMemory.
var errLimit = errors.New("states are left to visit")

// manyMessages is how many messages on each link to a node suggest a retry that fills them.
const manyMessages = 8

// explainLimit adds to errLimit what seems to be growing.
func (p *pass) explainLimit(err error) error {
	fullest := slices.MaxFunc(p.cells, func(a, b *cell) int { return len(a.inbox) - len(b.inbox) })
	if len(fullest.inbox) > manyMessages*p.Program.graph.Degree(fullest.local.node) && !p.Unreliable {
		return fmt.Errorf("%w; %d messages were on their way to node %d at once, and retries fill reliable links without end, so use Unreliable links or MaxTimeouts",
			err, len(fullest.inbox), fullest.local.node)
	}
	locals := make([]int, p.nodes)
	for _, l := range p.locals {
		locals[l.node]++
	}
	most := slices.Max(locals)
	return fmt.Errorf("%w; node %d alone has %d states, and the monitor %d; raise the limit, make the system smaller, or bound any counter, log or retry that grows without end",
		err, slices.Index(locals, most), most, len(p.monitors.states))
}
