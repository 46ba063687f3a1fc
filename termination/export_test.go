package termination

import (
	"context"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// DiffuseApart is Diffuse on a node that has a host to itself.
func DiffuseApart[M any](ctx context.Context, n *netsim.Node, root int, first M, h Handler[M]) error {
	c := open(n, h)
	c.agreement, c.roll = new(agreement), openRollCall(n)
	return c.diffuse(ctx, root, first, nil)
}

// PendingAgreements counts the computations that some node has yet to join.
func PendingAgreements(n *netsim.Node) int {
	all := agreementsOf(n)
	all.mu.Lock()
	defer all.mu.Unlock()
	return len(all.pending)
}

// Explore does not allow links that duplicate, so with these two the sender makes
// the repeats. They are for computations without Task.Go.

// DiffuseRepeating is Diffuse that numbers what it sends, and sends each ack twice.
func DiffuseRepeating[M any](ctx context.Context, n *netsim.Node, root int, first M, h Handler[M]) error {
	c := open(n, h)
	c.numbers = &numbering{last: map[topology.Port]uint64{}}
	c.books.ack = func(to topology.Port) {
		c.acknowledge(to)
		if to != outside {
			c.tell(to, kindAck, c.numbers.last[to])
		}
	}
	return c.diffuse(ctx, root, first, nil)
}

// SendTwice sends m and then a repeat of it.
func SendTwice[M any](t *Task[M], p topology.Port, m M) error {
	if err := t.Send(p, m); err != nil {
		return err
	}
	c := t.runner.computation
	return c.conn.Send(p, message[M]{head(kindWork, c.numbers.last[p]), m})
}
