package termination

import (
	"context"
	"errors"
	"fmt"

	"github.com/parley/parley/internal/join"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// An AbortError is what every node's call returns when a handler or a [Task.Go]
// function has returned an error, on any node. The contexts of all the others
// end, with this as their cause, and work that has not started is dropped. The
// nodes may then go on to another computation.
//
// If several fail, nodes may name different ones.
type AbortError struct {
	Node int   // where it failed
	Err  error // from another host, only the text
}

// Error names the node and its error.
func (e *AbortError) Error() string {
	return fmt.Sprintf("termination: aborted by node %d: %v", e.Node, e.Err)
}

// Unwrap returns Err.
func (e *AbortError) Unwrap() error { return e.Err }

// errInterrupted is the outcome on a node whose own context, or run, has ended.
var errInterrupted = fmt.Errorf("termination: %w", context.Canceled)

// conclude ends the node's part with the outcome that f gives, unless it has ended
// already. Any goroutine may call it: closing the conversation is what wakes serve.
func (c *computation[M]) conclude(f func() error) {
	c.ending.Do(func() {
		c.outcome = errInterrupted // in case a search crashes the node in f, which then never returns
		c.outcome = f()
		c.stop(c.outcome)
		c.conn.Close()
	})
}

// announce passes on the news that no work is left.
func (c *computation[M]) announce() {
	if o := c.agreement.dispute.Load(); o != nil {
		c.abort(*o, c.place.up)
		return
	}
	c.conclude(func() error {
		for _, p := range c.place.down {
			c.tell(p, kindDone, 0)
		}
		return nil
	})
}

// fail aborts the computation from this node.
func (c *computation[M]) fail(err error) { c.abort(order{c.node.Index(), cause{err}}, outside) }

// abort obeys an order that came by the port from, and passes it on.
func (c *computation[M]) abort(o order, from topology.Port) {
	c.conclude(func() error {
		c.spread(o, from)
		if c.stopped() {
			return errInterrupted
		}
		return &AbortError{o.Node, o.Cause.err}
	})
}

// decline returns err, for a node that cannot take part, and aborts the computation
// on the others, which would wait for ever.
func (c *computation[M]) decline(err error) error {
	c.withdraw(order{c.node.Index(), cause{err}})
	return err
}

// withdraw passes on an order to abort, from a node that has not begun. Of its
// neighbours, some may be in the roll call and others past it.
func (c *computation[M]) withdraw(o order) {
	if c.roll != nil {
		c.roll.callOff(o)
	}
	if c.place.up != unreached {
		c.spread(o, outside)
	}
}

// declineRootless is decline for a node that does not know the tree. It tells all its
// neighbours, since its links in the tree are among those.
func (c *computation[M]) declineRootless(err error) error {
	err = c.agreement.refuse(c.node.Index(), err)
	c.place.up = outside
	if !join.RunHasEnded(c.node) { // as it has when another node has returned the same error
		for p := range topology.Port(c.degree) {
			c.place.down = append(c.place.down, p)
		}
	}
	return c.decline(err)
}

// spread sends an order to abort along the node's other links in the tree. A
// neighbour that has had no work has no supervisor to read it, so it gets a notice too.
func (c *computation[M]) spread(o order, from topology.Port) {
	for _, p := range append([]topology.Port{c.place.up}, c.place.down...) {
		if p != from && p != outside && c.control.Send(p, o) == nil {
			c.tell(p, kindAbort, 0)
		}
	}
}

// stop cancels the tasks.
func (c *computation[M]) stop(cause error) {
	c.halted.Store(true)
	c.cancel(cause)
}

// stopped reports whether the tasks' context has ended, or is about to. Asking that
// context would cost a cache miss, and miss a caller's that has only just ended.
func (c *computation[M]) stopped() bool { return c.halted.Load() || c.caller.Err() != nil }

// succeeded reports whether a task whose function returned err has finished its
// work, and otherwise ends the computation. One that was stopped by its context
// may have left work undone even if it returned nil.
func (c *computation[M]) succeeded(t *Task[M], err error) bool {
	interrupted := c.stopped()
	if err == nil && !interrupted {
		return true
	}
	c.books.abandon(&t.piece)
	if !interrupted && (errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)) {
		interrupted = join.RunHasEnded(t.runner.node)
	}
	if !interrupted {
		c.fail(err)
		return false
	}
	if err != nil {
		said := err // so that err is not moved to the heap for every task
		c.lastWord.CompareAndSwap(nil, &said)
	}
	return false
}

// leave returns the result of the call, given the error that ended serve.
func (c *computation[M]) leave(err error) error {
	ended := !errors.Is(err, netsim.ErrClosed) && join.RunHasEnded(c.node)
	c.conclude(func() error {
		if !ended { // the others would wait for ever
			c.spread(order{c.node.Index(), cause{err}}, outside)
		}
		return errInterrupted
	})
	c.stopTasks()
	if c.outcome == errInterrupted { //nolint:errorlint // not one that an AbortError wraps
		return c.explain(err, ended)
	}
	return c.outcome
}
