package termination

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/parley/parley/netsim"
)

// A Handler does the work that one message asks for, and may send more through t.
// On each node handlers run one at a time, on the goroutine that called [Diffuse],
// so state that only they touch needs no lock.
//
// An error aborts the computation: see [AbortError]. ctx ends if the computation
// is aborted or cancelled, and otherwise when Diffuse returns.
type Handler[M any] func(ctx context.Context, t *Task[M], m M) error

// An Option changes how [Diffuse] or [DiffuseAll] behaves on one node. Of repeats
// the last wins. The zero Option changes nothing.
type Option struct {
	limit   int
	limited bool
}

// Limit lets at most n [Task.Go] functions run at once on the node. The rest wait
// their turn, oldest first. n must be at least 1; the default is no limit.
// Under a limit, one such function must not wait for another.
func Limit(n int) Option { return Option{limit: n, limited: true} }

// Diffuse runs a diffusing computation. Every node must call it with the same root.
// The root begins by handling the argument first, which the other nodes ignore. Each
// node handles the messages sent to it.
//
// Every call returns nil once no work is left anywhere, and never sooner, except that
// a node that no chain of links joins to the root returns at once. The node's handlers
// and [Task.Go] functions have all returned by then, as they have when it returns an
// error.
//
// A node's k-th call meets every other node's k-th call; calls of [DiffuseAll] and
// calls that fail count too. To run computations side by side, give each a goroutine
// from [netsim.Node.Go].
//
// A call that differs from an earlier node's, in its root or by being DiffuseAll, does
// no work and returns an error that names both. In a run that spans hosts, no work
// begins until all the nodes have called, and if they differ every call fails.
//
// If the run is cancelled or deadlocks, its error says which nodes were still
// working and which were owed acks. If just this call's ctx ends, it returns this
// node's part of that, wrapping ctx.Err(), and those that have not finished get an
// [AbortError]. They get one too if this call refuses its root, its handler or an
// option.
func Diffuse[M any](ctx context.Context, n *netsim.Node, root int, first M, h Handler[M], opts ...Option) error {
	return open(n, h).diffuse(ctx, root, first, opts)
}

// DiffuseAll is [Diffuse] where any node may bring first work of its own, which it
// handles before any message. Each connected part of the graph finishes, or is
// aborted, on its own. It costs one more ack for each node but a part's lowest.
func DiffuseAll[M any](ctx context.Context, n *netsim.Node, first []M, h Handler[M], opts ...Option) error {
	c := open(n, h)
	defer c.close()
	if err := c.prepare(ctx, everyPart, opts); err != nil {
		return err
	}
	// A root for each starter would end early: one that has finished may be handed
	// the work of another. So the computation begins as if a single root had already
	// sent a message down every link of the tree.
	start := c.books.Received(c.place.up)
	for _, p := range c.place.down {
		if err := start.Sending(p); err != nil {
			return err
		}
	}
	return c.run(ctx, start, first)
}

func (c *computation[M]) diffuse(ctx context.Context, root int, first M, opts []Option) error {
	defer c.close()
	if nodes := c.node.Graph().Len(); root < 0 || root >= nodes {
		return c.declineRootless(fmt.Errorf("termination: the root is %d, but the nodes are 0 to %d", root, nodes-1))
	}
	if err := c.prepare(ctx, root, opts); err != nil {
		return err
	}
	switch c.place.up {
	case unreached:
		return nil
	case outside:
		return c.run(ctx, c.books.Received(outside), []M{first})
	default:
		return c.run(ctx, nil, nil)
	}
}

// prepare finds the node's place in the tree. If the node cannot take part, it
// aborts the computation on the others, and says why.
func (c *computation[M]) prepare(ctx context.Context, root int, opts []Option) error {
	root, err := c.agreement.propose(c.node.Index(), root)
	c.place = placeOf(c.node, root)
	if err = cmp.Or(err, c.configure(opts)); err != nil {
		return c.decline(err)
	}
	if c.roll != nil {
		return c.callRoll(ctx, root)
	}
	return nil
}

func (c *computation[M]) configure(opts []Option) error {
	if c.node.Faults().Restart { // a new life would not know what it owes
		return fmt.Errorf("termination: where nodes may restart, a computation runs only in a job (see package netsim/job): %w", errors.ErrUnsupported)
	}
	if c.handler == nil {
		return errors.New("termination: the handler is nil")
	}
	c.jobs.free = math.MaxInt
	for _, o := range opts {
		if !o.limited {
			continue
		}
		if o.limit < 1 {
			return fmt.Errorf("termination: Limit(%d) would let nothing run; it must be at least 1", o.limit)
		}
		c.jobs.free = o.limit
	}
	return nil
}
