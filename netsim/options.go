package netsim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/topology"
)

// An Option changes how [Run] behaves. Bad values are refused before any process
// starts, and so are impossible combinations, with [errors.ErrUnsupported]. Of
// repeats the last wins, except that [Observe], [Crash] and [Partition] add up.
// The zero Option changes nothing.
type Option sim.Option

func option(apply func(*sim.Config, topology.Graph) error) Option {
	return Option(sim.NewOption(apply))
}

// set is an option that needs no look at the graph. It is refused if bad is not nil.
func set(bad error, apply func(*sim.Config)) Option {
	return option(func(c *sim.Config, _ topology.Graph) error {
		apply(c)
		return bad
	})
}

func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Virtual runs one goroutine at a time on a virtual clock, which jumps to the next
// event. The seed decides everything: one seed gives one trace. Events of the same
// instant happen in the order in which they were caused, so add [Jitter] to vary
// the order between seeds.
//
// A process must wait for other goroutines of the run only through netsim. One
// that blocks on a mutex or a channel instead is reported, by node and line, once
// the context ends or after 10 seconds of real time. A process must not wait while
// locked to its thread. Taking turns hides data races, so run the race detector
// on the live engine too.
func Virtual() Option { return set(nil, func(c *sim.Config) { c.Virtual = true }) }

// Seed fixes the random draws: delays, faults and [Node.Rand].
func Seed(s uint64) Option { return set(nil, func(c *sim.Config) { c.Seed, c.Seeded = s, true }) }

// Jitter delays each message by a time drawn evenly from min to max, both
// included. It replaces any [Delay]. An idle Go timer takes about a millisecond,
// so on the live engine shorter delays are coarse.
func Jitter(min, max time.Duration) Option {
	bad := unless(0 <= min && min <= max, "Jitter(%v, %v): want 0 <= min <= max", min, max)
	return set(bad, func(c *sim.Config) {
		c.Delay = func(_, _ int, r *rand.Rand) time.Duration {
			return min + time.Duration(r.Uint64N(uint64(max-min)+1))
		}
	})
}

// Delay delays each message by what f returns, which must not be negative. It
// replaces any [Jitter]. On the live engine, calls of f overlap.
func Delay(f func(from, to int, r *rand.Rand) time.Duration) Option {
	return set(unless(f != nil, "Delay: the function is nil"), func(c *sim.Config) { c.Delay = f })
}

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

// Partition cuts the nodes of side off from the rest. A message across the cut
// that would arrive at or after from waits until it heals, at until. Nothing is lost.
func Partition(side []int, from, until time.Duration) Option {
	side = slices.Clone(side)
	return option(func(c *sim.Config, g topology.Graph) error {
		if from < 0 || until < from {
			return fmt.Errorf("Partition from %v until %v: want 0 <= from <= until", from, until)
		}
		cut := sim.Partition{Side: map[int]bool{}, From: from, Until: until}
		for _, node := range side {
			if err := checkNode("Partition", g, node); err != nil {
				return err
			}
			cut.Side[node] = true
		}
		c.Partitions = append(c.Partitions, cut)
		return nil
	})
}

// Crash stops a node at the given time, unless it has returned. Its context is
// cancelled with cause [ErrCrashed], and its result is ignored. Its deferred calls
// still run, so its sends and [Node.Shared] calls do nothing from then on. The
// messages that it had sent still arrive.
func Crash(node int, at time.Duration) Option {
	return option(func(c *sim.Config, g topology.Graph) error {
		c.Crashes = append(c.Crashes, sim.Crash{Node: node, At: at})
		return errors.Join(checkNode("Crash", g, node), unless(at >= 0, "Crash at %v: the time is negative", at))
	})
}

func checkNode(name string, g topology.Graph, node int) error {
	return unless(0 <= node && node < g.Len(), "%s: there is no node %d in a graph of %d", name, node, g.Len())
}

// MaxMessages ends the run with [ErrLimit] at the first send past n, in place of a
// run that never ends.
func MaxMessages(n int64) Option {
	bad := unless(n >= 0, "MaxMessages(%d): the limit is negative", n)
	return set(bad, func(c *sim.Config) { c.MaxMessages, c.Limited = n, true })
}

// Observe calls f for each [Event]: one at a time, a send before its receive, and
// never after Run has returned. f must not call into netsim.
func Observe(f func(Event)) Option {
	return set(unless(f != nil, "Observe: the function is nil"), func(c *sim.Config) {
		c.Observers = append(c.Observers, func(e sim.Event) {
			f(Event{EventKind(e.Kind), e.Time, e.Node, e.Peer, e.Conn, e.ID, e.Body, e.Round})
		})
	})
}
