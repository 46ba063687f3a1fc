package netsim

import (
	"fmt"
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/topology"
)

// An Option changes how [Run] behaves. Bad values are refused before any process
// starts, and so are impossible combinations, with [errors.ErrUnsupported]. Of
// repeats the last wins, except that [Observe] and the faults with a time, such as
// [Crash] and [Partition], add up.
// The zero Option changes nothing.
type Option struct{ edit }

type edit = sim.Handle[sim.Option]

func option(apply sim.Option) Option { return Option{sim.Wrap(apply)} }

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
// Only the goroutines of Run and [Node.Go] may call netsim. A call from another, as
// under errgroup, cannot always be told from theirs, and may then hang the run.
//
// A process must wait for other goroutines of the run only through netsim. One
// that blocks on a mutex or a channel instead is reported, by node and line, once
// the context ends or after 10 seconds of real time. The run fails if virtual time
// passes a wait's deadline from package context, and processes are not told the
// deadline of the run's own context. A process that waits while locked to its thread
// kills the program. Taking turns hides data races, so run the race detector on the
// live engine too.
func Virtual() Option { return set(nil, func(c *sim.Config) { c.Virtual = true }) }

// Seed fixes the random draws: delays, faults and [Node.Rand].
func Seed(s uint64) Option { return set(nil, func(c *sim.Config) { c.Seed, c.Seeded = s, true }) }

// MaxMessages ends the run with [ErrLimit] at the first send past n, in place of a
// run that never ends.
func MaxMessages(n int64) Option {
	bad := unless(n >= 0, "MaxMessages(%d): the limit is negative", n)
	return set(bad, func(c *sim.Config) { c.MaxMessages = &n })
}

// MaxTime ends the run with [ErrLimit] once d has passed, and lists who was waiting
// for what. Under [Virtual], what happens at exactly d still does.
func MaxTime(d time.Duration) Option {
	return set(unless(d >= 0, "MaxTime(%v): the limit is negative", d), func(c *sim.Config) { c.MaxTime = &d })
}

// Observe calls f for each [Event]: one at a time, a send before its receive, and
// never after Run has returned. f must not call into netsim.
func Observe(f func(Event)) Option {
	return set(unless(f != nil, "Observe: the function is nil"), func(c *sim.Config) {
		c.Observers = append(c.Observers, f)
	})
}
