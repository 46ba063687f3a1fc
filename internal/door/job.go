package door

import (
	"context"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
)

// Process returns p as the engine runs it.
func Process(p netsim.Process) sim.Process {
	return func(ctx context.Context, t *sim.Task) error {
		n := new(netsim.Node)
		*sim.Inside(n) = t
		return p(ctx, n)
	}
}

// Member returns the member that hosts a node of n's graph. Outside a job it is the node.
func Member(n *netsim.Node, node int) int { return Task(n).Member(node) }
