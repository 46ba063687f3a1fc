package main

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

// A route is the best way to a node that it has heard of.
type route struct {
	reached  bool
	distance float64
	via      int  // the node before it; -1 at the source
	untold   bool // its neighbours are yet to hear of it
}

// A message offers a distance or, from the node itself, reminds it to pass its own on.
type message struct {
	Distance float64
	Remind   bool
}

// shortestPaths is the algorithm of Chandy and Misra (1982): a node that hears of a
// shorter way tells its neighbours. No node can know that its distance is final,
// but all are once no message is left.
func shortestPaths(ctx context.Context, g *topology.Adjacency, source int) ([]route, termination.Result, error) {
	if err := refuseNegative(g); err != nil {
		return nil, termination.Result{}, err
	}
	routes := make([]route, g.Len()) // each node touches only its own
	res, err := termination.Run(ctx, g, source, message{}, func(_ context.Context, t *termination.Task[message], m message) error {
		here := t.Node().Index()
		r := &routes[here]
		switch {
		case m.Remind:
			r.untold = false
			for p := range topology.Port(g.OutDegree(here)) {
				if err := t.Send(p, message{Distance: r.distance + g.Weight(here, p)}); err != nil {
					return err
				}
			}
		case !r.reached || m.Distance < r.distance:
			r.reached, r.distance, r.via = true, m.Distance, t.From()
			// The reminder queues behind the offers that have already arrived, so
			// only the best of them goes on. Passing on each one would snowball.
			if !r.untold {
				r.untold = true
				return t.SendTo(here, message{Remind: true})
			}
		}
		return nil
	})
	if err != nil {
		return nil, res, err
	}
	for _, r := range routes {
		if math.IsInf(r.distance, 0) {
			return nil, res, errors.New("the weights are too large: a distance overflows")
		}
	}
	return routes, res, nil
}

// refuseNegative finds a weight by which a cycle could shorten distances for ever.
func refuseNegative(g *topology.Adjacency) error {
	for node := range g.Len() {
		for p := range topology.Port(g.OutDegree(node)) {
			if w := g.Weight(node, p); w < 0 {
				peer, _ := g.Peer(node, p)
				return fmt.Errorf("the edge from %q to %q has the negative weight %v", g.Name(node), g.Name(peer), w)
			}
		}
	}
	return nil
}
