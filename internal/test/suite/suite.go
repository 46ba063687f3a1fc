// Package suite is the behaviour that netsim promises, as tests that any engine
// can run. Each case says which features it needs, and an engine runs those that
// it has them for.
//
// The messages are all gob-encodable, and the processes may share memory with the
// test, so an engine of several hosts must keep them in one OS process.
package suite

import (
	"context"
	"slices"
	"testing"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// An Engine is one way of running processes.
type Engine struct {
	// Run is shaped like [netsim.Run]. An engine of several hosts gives each the
	// same options, adds up their Stats, and returns an error if any host does.
	// Graphs have from 1 to 8 nodes.
	Run func(ctx context.Context, g topology.Graph, p netsim.Process, opts ...netsim.Option) (netsim.Stats, error)
	// Supports is usually [Live], [Virtual], [Hosted] or [Explored].
	Supports Features
	// Around, if not nil, encloses each case, as synctest.Test does.
	Around func(*testing.T, func(*testing.T))
}

// Features is a set of things that not every engine can do.
type Features uint

// The features. An engine without one of the first nine must refuse it.
const (
	Crash       Features = 1 << iota // netsim.Crash
	Partition                        // netsim.Partition
	Restart                          // netsim.Restart and netsim.Cut
	Weather                          // netsim.Pause, netsim.Drift, netsim.Skew and netsim.Chaos
	Timed                            // netsim.MaxTime and netsim.StateDir
	Loss                             // netsim.Drop and netsim.Duplicate
	MaxMessages                      // netsim.MaxMessages
	Shared                           // Node.Shared
	Rounds                           // netsim.OpenRounds
	Deadlock                         // a deadlock is detected
	Delays                           // delays, and the deadlines of package context, take effect
	ExactClock                       // time passes only in waits, and at no cost
	Parallel                         // a process may block on anything, and any goroutine may Send
	OneHost                          // errors keep their values, and Stats balance however the run ends
)

// The features of the engines.
const (
	Live     = everywhere | Crash | Partition | Restart | Timed | Loss | Delays | Parallel
	Virtual  = everywhere | Crash | Partition | Restart | Weather | Timed | Loss | Delays | ExactClock
	Explored = everywhere
	Hosted   = Timed | Loss | Delays | Parallel

	everywhere = MaxMessages | Shared | Rounds | Deadlock | OneHost // on one host
)

func (f Features) has(want Features) bool { return f&want == want }

// A behaviour is one case of the suite.
type behaviour struct {
	name  string
	needs Features
	check func(tester)
}

var behaviours = slices.Concat(conversations, listening, goroutines, endings, deadlocks, clocks, faults, rounds, events, options)

// Run runs, as subtests, the cases that e has the features for.
func Run(t *testing.T, e Engine) {
	around := e.Around
	if around == nil {
		around = func(t *testing.T, f func(*testing.T)) { f(t) }
	}
	for _, b := range behaviours {
		if e.Supports.has(b.needs) {
			t.Run(b.name, func(t *testing.T) {
				around(t, func(t *testing.T) { b.check(tester{t, e}) })
			})
		}
	}
}

// Omitted names the cases that [Run] leaves out for e.
func Omitted(e Engine) (names []string) {
	for _, b := range behaviours {
		if !e.Supports.has(b.needs) {
			names = append(names, b.name)
		}
	}
	return names
}
