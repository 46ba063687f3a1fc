package netsim

import (
	"context"
	"errors"
	"fmt"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/live"
	"github.com/parley/parley/internal/sim/serve"
	"github.com/parley/parley/internal/sim/virtual"
	"github.com/parley/parley/topology"
)

// Serve runs p as one member of a service: one node of a complete graph, whose
// other nodes are reached through t. It waits for none of them, and any may crash
// and come back. Processes talk through [Listen]. Their messages are encoded with
// gob, and may be lost, repeated or reordered.
//
// When ctx ends, so does the context of p, but the links work until p returns.
// Packets that are still queued then get up to a second to leave. Serve returns nil
// if p did, or if ctx has ended and p returned just its context's error. Otherwise it
// returns the error of p, or of the transport's Recv. It does not close t.
//
// A packet that is bad, or that cannot be sent, never ends the service. It is an
// [EventFault] for [Observe], with a [Loss]. Any option but that and [StateDir] is
// refused with [errors.ErrUnsupported]. Without StateDir, so is [Node.Sync].
//
// If a member comes back at another index, its folder in StateDir follows it. Where the
// folder may be another member's, or is a copy of one, Serve returns an error instead.
func Serve(ctx context.Context, t Transport, p Process, opts ...Option) error {
	config, g, err := configureMember(t, p, opts)
	if err != nil {
		return fmt.Errorf("netsim: %w", err)
	}
	_, err = config.Run(context.WithoutCancel(ctx), g, serve.Until(ctx, p.engine()))
	return err
}

func configureMember(t Transport, p Process, opts []Option) (config sim.Config, g topology.Graph, err error) {
	if t == nil {
		return config, nil, errors.New("the transport is nil")
	}
	self, size := t.Members()
	if self < 0 || self >= size || size > sim.MaxNodes {
		return config, nil, fmt.Errorf("the transport says that it is member %d of %d: want an index from 0, below a size of at most %d", self, size, sim.MaxNodes)
	}
	g = topology.Complete(size)
	config, err = configure(g, p, opts)
	if err != nil {
		return config, nil, err
	}
	switch config.Engine.(type) {
	case live.Engine, virtual.Engine: // no option chose these, and the engine refuses Virtual by name
		config.Engine = &serve.Engine{Transport: t, Self: self}
		return config, g, nil
	default:
		return config, nil, sim.Unsupported("an option that spans hosts or chooses the schedule", "under Serve")
	}
}
