package netsim

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/topology"
)

// A Node is one goroutine's handle on its node. Only that goroutine may call
// [Open], [Listen], [OpenRounds], [Node.Go], [Node.Rand] or [Node.Choose] on it.
type Node struct{ task }

type task = sim.Handle[*sim.Task]

func (n *Node) engine() *sim.Task { return sim.Unwrap(n.task) }

// Index returns the node's number in the graph.
func (n *Node) Index() int { return n.engine().Index() }

// Graph returns the graph of the run.
func (n *Node) Graph() topology.Graph { return n.engine().Graph() }

// Faults says what may go wrong in a run, so that an algorithm can refuse what it
// does not tolerate. Its fields are:
//
//	Reorder   bool // messages may overtake each other on a link
//	Drop      bool // they may be lost
//	Duplicate bool // they may arrive twice
//	Restart   bool // nodes may crash and come back, so they must talk through Listen
type Faults = sim.Faults

// Faults returns what may go wrong. Every node of a run gets the same answer.
func (n *Node) Faults() Faults { return n.engine().Faults() }

// Rand returns a generator that follows from the run's seed. Each Node has its
// own, a child's too, and it gives the same numbers on every engine. They differ
// in each life of a node, so Rand().Uint64() serves as an incarnation number. Two runs
// with the same [Seed] repeat them, even if they share a [StateDir].
func (n *Node) Rand() *rand.Rand { return n.engine().Rand() }

// Choose returns a number from 0 to count-1. It follows from the run's seed, except
// under explore, which tries every one. A count below 1 fails the run.
func (n *Node) Choose(count int) int { return n.engine().Choose(count) }

// Now returns the time since the run began, or since the node last restarted. Do not
// compare it between nodes: under [Drift], under explore and across hosts, each has a
// clock of its own.
func (n *Node) Now() time.Duration { return n.engine().Now() }

// Wall is [time.Now] on the live engine. On the others it is 1 January 2000, UTC,
// plus the time since the run began. [Skew] sets it wrong; restarts and [Drift] do not.
func (n *Node) Wall() time.Time { return n.engine().Wall() }

// Sleep waits for d on the node's clock.
func (n *Node) Sleep(ctx context.Context, d time.Duration) error { return n.engine().Sleep(ctx, d) }

// WithTimeout is [context.WithTimeout] on the node's clock. Under [Virtual] the
// context's Deadline method does not report this time-out, which is no real time.
func (n *Node) WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return n.engine().WithTimeout(ctx, d)
}

// Go starts p as a further goroutine of this node, with a Node of its own. The
// names that it opens live under name: they meet those opened under every other
// node's k-th Go of that name, so two jobs side by side cannot cross wires.
//
// The child's context ends with ctx, or when the caller's function returns; the
// child is then waited for, and only then do the caller's ends close. A child that
// returns the error of its own ended context has not failed. Any other error
// fails the run, [ErrClosed] included, so wait for a child before closing a Conn
// that it uses.
//
// wait returns the child's result. If its context allows, it waits even after
// the run has ended. Under explore other goroutines may run before Go returns, so
// hold no lock that they need.
func (n *Node) Go(ctx context.Context, name string, p Process) (wait func(context.Context) error) {
	return n.engine().Go(ctx, name, p.engine())
}

// Shared calls f, which may touch state that nodes share, such as a test's
// checker. The calls of one run exclude each other, and explore tries them in
// every order. f must not wait, or call Shared. On a crashed node it is not called.
func (n *Node) Shared(f func()) { n.engine().Shared(f) }

// KeepAlive says that code outside the run may still Send, so that all nodes
// waiting is no deadlock. Call release, from any goroutine, when that is no longer
// so. It does not delay the end of a run whose processes have returned.
//
// Under [Virtual] nothing outside may Send, so it holds off the report for at
// most 10 seconds, and under explore not at all.
func (n *Node) KeepAlive() (release func()) { return n.engine().KeepAlive() }

// Stop ends the whole run, successfully: every node is cancelled. An error from this
// node still fails the run, unless it is the cancellation. In a search that goes for
// every node; elsewhere the errors of the others are ignored. Under explore other
// goroutines may run first, unless it is called inside [Node.Shared].
func (n *Node) Stop() { n.engine().Stop() }

// Logf adds a note to the trace: an [Event] of kind [EventNote].
func (n *Node) Logf(format string, args ...any) { n.engine().Logf(format, args...) }
