package netsim

import (
	"context"
	"errors"
	"fmt"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/live"
	"github.com/parley/parley/internal/sim/virtual"
	"github.com/parley/parley/topology"
)

// A Process is the code that a node runs. Its context ends when the run does, or
// when the node crashes.
type Process func(ctx context.Context, n *Node) error

func (p Process) engine() sim.Process {
	if p == nil {
		return nil
	}
	return func(ctx context.Context, t *sim.Task) error { return p(ctx, &Node{sim.Wrap(t)}) }
}

// Run starts p on every node of g, and returns when all have returned. With no
// option it uses live goroutines, reliable FIFO links, no delay and a random
// seed. The graph may have from 1 to 4,194,304 nodes.
//
// The first error, panic ([PanicError]) or call of [runtime.Goexit] cancels every
// node. It is what Run and [context.Cause] give, wrapped with the node and the
// seed. If ctx ends first, [MaxTime] passes or the run deadlocks ([DeadlockError]), the
// error lists who was waiting for what. It also lists what the processes then
// returned, unless that was just their context's error. The Stats are valid in every
// case, though they may not add up if an observer or a Delay function did not return.
//
// Nothing that Run started outlives it, except a goroutine that [Virtual] reports
// as blocked outside netsim, which Go cannot stop, and those that wait for it.
func Run(ctx context.Context, g topology.Graph, p Process, opts ...Option) (Stats, error) {
	config, err := configure(g, p, opts)
	if err != nil {
		return Stats{}, fmt.Errorf("netsim: %w", err)
	}
	return config.Run(ctx, g, p.engine())
}

func configure(g topology.Graph, p Process, opts []Option) (sim.Config, error) {
	config := sim.Config{DeadlockError: newDeadlockError, PanicError: newPanicError}
	if err := sim.CheckGraph(g); err != nil {
		return config, err
	}
	if p == nil {
		return config, errors.New("the process is nil")
	}
	for _, opt := range opts {
		if err := config.Apply(g, sim.Unwrap(opt.edit)); err != nil {
			return config, err
		}
	}
	if config.Engine == nil && config.Virtual {
		config.Engine = virtual.Engine{}
	} else if config.Engine == nil {
		config.Engine = live.Engine{}
	}
	return config, nil
}

// Stats says what happened in a run. Its fields are:
//
//	Sent, Received, Dropped, Duplicated, Discarded int64
//
//	ByConn  map[string]int64 // Sent, by the name given to Open, Listen or OpenRounds
//	Crashed []int            // in ascending order, each once however often it crashed
//	Elapsed time.Duration    // virtual under Virtual
//	Seed    uint64           // give it to Seed to repeat the run's random draws
//	Warning string
//
// Every message, and every extra copy, meets one fate: Sent+Duplicated equals
// Received+Dropped+Discarded. Discarded messages were never read: their end closed
// first, or the run ended.
//
// Warning says, a line each, what may make the run's result misleading: a panic that
// a crash hid, or delays that Rounds ignored.
type Stats = sim.Stats
