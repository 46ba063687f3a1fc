package netsim

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/fault"
	"github.com/parley/parley/topology"
)

// Jitter delays each message by a time drawn evenly from min to max, both
// included. It replaces any [Delay]. On the live engine, delays are kept to well
// under a millisecond on Linux, and to about one on other systems.
func Jitter(min, max time.Duration) Option {
	bad := unless(0 <= min && min <= max, "Jitter(%v, %v): want 0 <= min <= max", min, max)
	return set(bad, func(c *sim.Config) { c.Jitter, c.Delay = &fault.Jitter{Min: min, Max: max}, nil })
}

// Delay delays each message by what f returns, which must not be negative. With
// [math.MaxInt64] the message never arrives. It replaces any [Jitter]. On the live
// engine, calls of f overlap.
func Delay(f func(from, to int, r *rand.Rand) time.Duration) Option {
	return set(unless(f != nil, "Delay: the function is nil"), func(c *sim.Config) { c.Jitter, c.Delay = nil, f })
}

// Bandwidth makes each direction of each link send one message at a time, at so many
// bytes a second. All conversations share the link, and any [Jitter] or [Delay] comes
// on top. A [Sizer] gives its own size, a string or a byte slice has its length, and
// any other message takes no time of its own.
func Bandwidth(bytesPerSecond float64) Option {
	bad := unless(bytesPerSecond > 0 && !math.IsInf(bytesPerSecond, 0), "Bandwidth(%v): want a finite rate above 0", bytesPerSecond)
	return set(bad, func(c *sim.Config) { c.Bandwidth = bytesPerSecond })
}

// A Sizer is a message that knows how many bytes it takes on a link, for [Bandwidth].
type Sizer interface{ WireSize() int64 }

// Reorder lets the messages on one link overtake each other.
func Reorder() Option { return set(nil, func(c *sim.Config) { c.Reorder = true }) }

// Drop loses each message with probability p.
func Drop(p float64) Option { return set(probability("Drop", p), func(c *sim.Config) { c.Drop = p }) }

// Duplicate delivers each message twice with probability p. The copy is shallow.
func Duplicate(p float64) Option {
	return set(probability("Duplicate", p), func(c *sim.Config) { c.Duplicate = p })
}

func probability(name string, p float64) error {
	return unless(0 <= p && p <= 1, "%s(%v): want a probability from 0 to 1", name, p)
}

// Partition parts the nodes of side from the rest. A message between the two that
// would arrive at or after from waits until it heals, at until. Nothing is lost. If
// until is [math.MaxInt64], it never heals. Its beginning is an [EventFault].
func Partition(side []int, from, until time.Duration) Option {
	f := fault.Fault{Kind: fault.Partition, Nodes: nodeSet(side), From: from, Until: until}
	return option(func(c *sim.Config, g topology.Graph) error {
		c.Planned = append(c.Planned, f)
		return cmp.Or(checkSpan("Partition", from, until), checkNodes("Partition", g, f.Nodes...))
	})
}

// Cut loses the messages that senders send to receivers, starting at from, until it
// heals at until. The other direction still works. The messages count as Dropped.
func Cut(senders, receivers []int, from, until time.Duration) Option {
	f := fault.Fault{Kind: fault.Cut, Nodes: nodeSet(senders), Peers: nodeSet(receivers), From: from, Until: until}
	return option(func(c *sim.Config, g topology.Graph) error {
		c.Planned = append(c.Planned, f)
		return cmp.Or(checkSpan("Cut", from, until), checkNodes("Cut", g, f.Nodes...), checkNodes("Cut", g, f.Peers...),
			unless(len(f.Nodes) > 0 && len(f.Peers) > 0, "Cut: want at least one sender and one receiver"))
	})
}
