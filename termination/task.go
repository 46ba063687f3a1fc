package termination

import (
	"context"
	"errors"
	"fmt"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A Task is one running handler or [Task.Go] function. It holds the computation
// open until that function returns; after that Send, SendTo and Go give
// [ErrTaskDone]. Until then they are safe for concurrent use and never block, and
// once the task's context has ended they return its cause.
type Task[M any] struct {
	runner *runner[M] // each message needs a Task of its own, so a Task is kept small
	from   int32
	piece  piece
}

// A runner is a goroutine that tasks run on.
type runner[M any] struct {
	computation *computation[M]
	node        *netsim.Node
}

// Node returns the Node of the goroutine that this task runs on. Its Index says
// where the task is.
func (t *Task[M]) Node() *netsim.Node { return t.runner.node }

// From returns the sender of the message, or -1 for first work. A [Task.Go]
// function has the From of the task that started it.
func (t *Task[M]) From() int { return int(t.from) }

// Send gives m to the handler at the other end of port p, which may be
// [netsim.Self]. As with [netsim.Conn.Send], the sender gives up m. A port that does
// not exist is an error, which by itself aborts nothing.
func (t *Task[M]) Send(p topology.Port, m M) error {
	c := t.runner.computation
	if c.stopped() {
		return t.refusal()
	}
	if p < netsim.Self || int(p) >= c.degree {
		return fmt.Errorf("termination: node %d has no port %d: it has %s", c.node.Index(), p, count(c.degree, "port"))
	}
	// Were the count a step of its own, a goroutine that netsim does not know could
	// stop between the two, and the run would look deadlocked.
	return t.reworded(c.books.sending(&t.piece, p, func() error {
		return c.send(p, message[M]{head(kindWork, c.numbers.next(p)), m})
	}))
}

// SendTo is [Task.Send] to a neighbour, or to this node.
func (t *Task[M]) SendTo(node int, m M) error {
	g, here := t.runner.computation.node.Graph(), t.runner.computation.node.Index()
	if node == here {
		return t.Send(netsim.Self, m)
	}
	if p, ok := topology.PortTo(g, here, node); ok {
		return t.Send(p, m)
	}
	return fmt.Errorf("termination: node %d is not a neighbour of node %d", node, here)
}

// Go runs f on a goroutine of its own, with a Task of its own, as soon as [Limit]
// allows. The computation stays open until f has returned, whether or not this task
// has. An error from f aborts it, and after an abort f may never start.
//
// f overlaps the node's handlers and other such functions, so state that they share
// needs a lock. Under [netsim.Virtual], do not hold it while waiting in netsim.
func (t *Task[M]) Go(f func(ctx context.Context, t *Task[M]) error) error {
	c := t.runner.computation
	if f == nil {
		return errors.New("termination: the function given to Task.Go is nil")
	}
	if c.stopped() {
		return t.refusal()
	}
	return t.reworded(c.books.fork(&t.piece, func() error {
		if c.jobs.add(job[M]{&Task[M]{runner: &runner[M]{computation: c}, from: t.from}, f}) {
			return c.callSupervisor()
		}
		return nil
	}))
}

// refusal says why nothing more can be done, once the computation has stopped.
func (t *Task[M]) refusal() error {
	c := t.runner.computation
	if c.books.hasEnded(&t.piece) {
		return ErrTaskDone
	}
	<-c.ctx.Done() // it is about to end, if it has not
	return context.Cause(c.ctx)
}

// reworded hides that the end of a computation closes its conversations.
func (t *Task[M]) reworded(err error) error {
	if err != nil && t.runner.computation.stopped() {
		return t.refusal()
	}
	return err
}
