package adversary

import (
	"fmt"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// under returns the option that hands one run to chooser, which lets that many
// nodes hear each other.
func under(chooser choice.Chooser, nodes int) netsim.Option {
	return door.Option(func(c *sim.Config, g topology.Graph) error {
		return choice.Use(c, &bounded{Chooser: chooser, nodes: nodes, limit: 10*nodes*nodes + 100*g.Len() + 10_000})
	})
}

// bounded ends a run that goes on far longer than even a quadratic election would.
type bounded struct {
	choice.Chooser
	nodes, limit, steps int
}

func (b *bounded) Begin(g topology.Graph) (choice.Plan, error) {
	plan, err := b.Chooser.Begin(g)
	plan.Burst = b.limit
	return plan, err
}

func (b *bounded) Choose(offer []choice.Choice) (int, error) {
	b.steps++
	if b.steps > b.limit {
		return 0, fmt.Errorf("%w: %d nodes are still busy after %d steps", ErrNotUniform, b.nodes, b.limit)
	}
	return b.Chooser.Choose(offer)
}
