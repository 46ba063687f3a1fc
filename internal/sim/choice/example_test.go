package choice_test

import (
	"context"
	"fmt"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// picker is a Chooser that allows no fault, and leaves the choice to a function.
type picker func(offer []choice.Choice) int

func (picker) Begin(topology.Graph) (choice.Plan, error)   { return choice.Plan{}, nil }
func (p picker) Choose(offer []choice.Choice) (int, error) { return p(offer), nil }
func (picker) Fault(choice.Fault) bool                     { return false }
func (picker) Pick(choice.Fault) int                       { return 0 }
func (picker) Done(choice.Step)                            {}
func (picker) End() error                                  { return nil }

func (p picker) option() netsim.Option {
	return door.Option(func(c *sim.Config, _ topology.Graph) error {
		return choice.Use(c, p)
	})
}

// A sibling package reaches the engine through an option of its own. This one
// makes the newest message arrive first.
func Example() {
	newest := picker(func(offer []choice.Choice) int { return len(offer) - 1 })
	_, err := netsim.Run(context.Background(), topology.Complete(4), func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[string](n, "hello")
		if n.Index() != 0 {
			return c.SendTo(0, "hello")
		}
		for range 3 {
			msg, err := c.Recv(ctx)
			if err != nil {
				return err
			}
			fmt.Println(msg.Body, "from", msg.From)
		}
		return nil
	}, newest.option())
	fmt.Println(err)
	// Output:
	// hello from 3
	// hello from 2
	// hello from 1
	// <nil>
}
