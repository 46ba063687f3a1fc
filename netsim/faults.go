package netsim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/fault"
	"github.com/parley/parley/topology"
)

// Crash stops a node at the given time, unless it has returned. Its context is
// cancelled with cause [ErrCrashed], and its result is ignored; a panic goes to
// [Stats].Warning. Its code runs on until
// it notices, but its sends, stores and [Node.Shared] calls do nothing from then on. The
// messages that it had sent still arrive. Only a later [Restart] brings it back.
func Crash(node int, at time.Duration) Option {
	return option(func(c *sim.Config, g topology.Graph) error {
		c.Planned = append(c.Planned, fault.Fault{Kind: fault.Crash, Nodes: []int{node}, From: at, Until: fault.Forever})
		return cmp.Or(checkNodes("Crash", g, node), unless(at >= 0, "Crash at %v: the time is negative", at))
	})
}

// Restart crashes a node if it is up, waits for its goroutines, and runs the process
// again, even if that had returned. The run does not end before. For time spent down,
// give an earlier [Crash].
//
// The new life keeps only the disk: see [Node.Store]. Its [Node.Now] starts at zero.
// Messages already sent still arrive, perhaps in the receiver's next life. Those that
// reach a node that is down are discarded. Nodes must talk through [Listen].
func Restart(node int, at time.Duration) Option {
	return option(func(c *sim.Config, g topology.Graph) error {
		c.Planned = append(c.Planned, fault.Fault{Kind: fault.Reboot, Nodes: []int{node}, From: at, Until: at})
		return cmp.Or(checkNodes("Restart", g, node), unless(at >= 0, "Restart at %v: the time is negative", at))
	})
}

// Pause lets no goroutine of a node run, starting at from, until until. Its clock goes
// on, as in a long garbage collection or under SIGSTOP. That is not a suspended machine,
// whose clock stops. A node that crashes meanwhile restarts no earlier than until. It
// needs [Virtual].
func Pause(node int, from, until time.Duration) Option {
	return option(func(c *sim.Config, g topology.Graph) error {
		c.Planned = append(c.Planned, fault.Fault{Kind: fault.Pause, Nodes: []int{node}, From: from, Until: until})
		return cmp.Or(checkSpan("Pause", from, until), checkNodes("Pause", g, node))
	})
}

// Drift gives each life of each node a clock whose rate is 1-max, 1+max or something
// between. That is the clock of [Node.Now], [Node.Sleep] and [Node.WithTimeout]. It needs [Virtual].
func Drift(max float64) Option {
	return set(unless(0 <= max && max < 1, "Drift(%v): want 0 <= max < 1", max), func(c *sim.Config) { c.Drift = max })
}

// Skew sets the wall clock of each life of each node wrong, by -max, max or something
// between, as the seed decides. So [Node.Wall] differs between nodes, and may go back
// at a restart. No other clock is affected. It needs [Virtual].
func Skew(max time.Duration) Option {
	return set(unless(max >= 0, "Skew(%v): want a time of at least 0", max), func(c *sim.Config) { c.Skew = max })
}

// Chaos strikes with about one random fault a period, and has healed them all at until.
// It needs [Virtual], and nodes must talk through [Listen].
//
// Each seed picks some of these: a restart of one node, a restart of many, a pause, a
// one-way cut, a node isolated both ways, a slow link, and a node that hears late and is
// not heard. A fault lasts up to a fiftieth of a period, half of one, or three. Half
// of them strike a node just after it has sent a message, and one [Node.Sync] in eight
// draws another, though no more than about one a period. Each is an [EventFault].
func Chaos(period, until time.Duration) Option {
	const mostFaults = 10_000_000
	bad := unless(period > 0 && until >= 0, "Chaos(%v, %v): want a period above 0, and an end that is not negative", period, until)
	if bad == nil && until != fault.Forever {
		bad = unless(until/period <= mostFaults, "Chaos(%v, %v): that is more than %d faults", period, until, mostFaults)
	}
	return set(bad, func(c *sim.Config) { c.Chaos = &fault.Chaos{Period: period, Until: until} })
}

func nodeSet(nodes []int) []int { return slices.Compact(slices.Sorted(slices.Values(nodes))) }

func checkNodes(name string, g topology.Graph, nodes ...int) error {
	for _, node := range nodes {
		if node < 0 || node >= g.Len() {
			return fmt.Errorf("%s: there is no node %d in a graph of %d", name, node, g.Len())
		}
	}
	return nil
}

func checkSpan(name string, from, until time.Duration) error {
	return unless(0 <= from && from <= until, "%s from %v until %v: want 0 <= from <= until", name, from, until)
}
