package termination

import (
	"context"
	"fmt"
	"slices"

	"github.com/parley/parley/internal/join"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A rollCall is how nodes on different hosts find out, before any work begins, that
// they all name one root. It uses the tree of everyPart, which is the same whatever
// they name. A node tells its parent its root once its children have all named that
// root too. When the top has heard the same, the root comes back down as consent.
type rollCall struct {
	conn  *netsim.Conn[answer]
	place place
}

// An answer travels on the conversation of a roll call.
type answer struct {
	Root  int
	Abort *order // if the sender will not take part
}

// WireSize is for netsim.Bandwidth.
func (answer) WireSize() int64 { return 0 }

func (a answer) String() string {
	switch {
	case a.Abort != nil:
		return a.Abort.String()
	case a.Root == everyPart:
		return "root of each part"
	}
	return fmt.Sprint("root ", a.Root)
}

func openRollCall(n *netsim.Node) *rollCall {
	return &rollCall{netsim.Open[answer](n, rollConn), placeOf(n, everyPart)}
}

// tell sends on ports that are known to exist. That fails only once the run has
// ended, which the next Recv finds out.
func (r *rollCall) tell(a answer, ports ...topology.Port) {
	for _, p := range ports {
		if p != outside {
			_ = r.conn.Send(p, a)
		}
	}
}

// callOff passes an order to abort to the neighbours that may still wait for an answer.
func (r *rollCall) callOff(o order) {
	r.tell(answer{Abort: &o}, r.place.up)
	r.tell(answer{Abort: &o}, r.place.down...)
}

// callRoll returns nil once every node of the connected part has named this root.
func (c *computation[M]) callRoll(ctx context.Context, root int) error {
	r := c.roll
	if err := c.hearRoot(ctx, root, r.place.down...); err != nil {
		return err
	}
	if r.place.up != outside {
		r.tell(answer{Root: root}, r.place.up)
		if err := c.hearRoot(ctx, root, r.place.up); err != nil {
			return err
		}
	}
	r.tell(answer{Root: root}, r.place.down...)
	return nil
}

// hearRoot waits until the neighbours at these ports have named root. Anything else
// aborts the computation.
func (c *computation[M]) hearRoot(ctx context.Context, root int, ports ...topology.Port) error {
	silent := make(map[topology.Port]bool, len(ports)) // a set, since links may repeat an answer
	for _, p := range ports {
		silent[p] = true
	}
	for len(silent) > 0 {
		msg, err := c.roll.conn.Recv(ctx)
		if err != nil {
			first := slices.IndexFunc(ports, func(p topology.Port) bool { return silent[p] })
			return c.leaveRoll(err, ports[first])
		}
		if o := msg.Body.Abort; o != nil {
			c.withdraw(*o)
			return &AbortError{o.Node, o.Cause.err}
		}
		if msg.Body.Root != root {
			return c.decline(disagreement(claim{msg.From, msg.Body.Root}, claim{c.node.Index(), root}))
		}
		delete(silent, msg.Port)
	}
	return nil
}

// leaveRoll returns the error of a node that was interrupted while it waited for an answer.
func (c *computation[M]) leaveRoll(why error, awaited topology.Port) error {
	if !join.RunHasEnded(c.node) { // the others would wait for ever
		c.withdraw(order{c.node.Index(), cause{why}})
	}
	peer, _ := c.node.Graph().Peer(c.node.Index(), awaited)
	return fmt.Errorf("termination: node %d was waiting to hear from node %d that the others had called too: %w", c.node.Index(), peer, why)
}
