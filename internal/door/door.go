// Package door is how Parley's other packages get from netsim's types to the engine
// behind them. An algorithm needs it only for what a user's process cannot do.
package door

import (
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/live"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// Option returns an option that calls apply once for each run that it is given to.
func Option(apply sim.Option) (o netsim.Option) {
	*sim.Inside(&o) = apply
	return o
}

// Apply lets o edit c, for a run on g.
func Apply(c *sim.Config, g topology.Graph, o netsim.Option) error {
	return c.Apply(g, *sim.Inside(&o))
}

// Task returns the task that n stands for.
func Task(n *netsim.Node) *sim.Task { return *sim.Inside(n) }

// Address names the conversation of c, in the same way on every node.
func Address[M any](c *netsim.Conn[M]) uint64 { return (*sim.Inside(c)).Address() }

// Memo returns the value that compute gave for key, calling it once in a run on this
// host. A package keeps its entries apart by using a key type of its own.
func Memo[K comparable, V any](n *netsim.Node, key K, compute func() V) V {
	return sim.Memo(Task(n), key, compute)
}

// Hosted counts the nodes that run in this process, visiting each.
func Hosted(n *netsim.Node) int { return Task(n).Hosted() }

// Searched reports whether the steps of the run are chosen, so that the nodes'
// clocks are unrelated.
func Searched(n *netsim.Node) bool { return !Task(n).Timed() }

// RealTime reports whether the node's clock is the machine's, and not simulated.
func RealTime(n *netsim.Node) bool {
	_, isLive := Task(n).Scheduler().(*live.Scheduler)
	return isLive
}

// Size returns the bytes that a message takes under [netsim.Bandwidth].
func Size[M any](body M) int64 { return sim.Size(body) }
