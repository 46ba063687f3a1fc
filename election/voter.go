package election

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A ballot is the state of one call that all algorithms have. Once the call is
// over, by a decision or an error, nothing more is sent or received, so that the
// algorithms need not check each step.
type ballot[ID cmp.Ordered] struct {
	name    string
	self    candidate[ID]
	over    bool
	outcome Outcome[ID]
	err     error
}

func (b *ballot[ID]) fail(err error) {
	if err != nil && !b.over {
		b.over, b.err = true, err
	}
}

func (b *ballot[ID]) decide(winner candidate[ID], round int64) {
	if !b.over {
		b.over, b.outcome = true, Outcome[ID]{winner.ID, winner.Node, winner.Node == b.self.Node, round}
	}
}

// result is what the call returns. A node that has been cancelled, or has crashed
// in the middle of announcing, claims nothing.
func (b *ballot[ID]) result(ctx context.Context) (Outcome[ID], error) {
	if b.err != nil && !errors.Is(b.err, ctx.Err()) {
		return Outcome[ID]{}, fmt.Errorf("%s: %w", b.name, b.err)
	}
	if err := ctx.Err(); err != nil {
		return Outcome[ID]{}, err
	}
	return b.outcome, nil
}

// peers are the links of a node that take part in an election.
type peers struct {
	degree  int   // how many
	members []int // under Among
}

// port returns the i-th of them, at a node of g.
func (p peers) port(g topology.Graph, node, i int) topology.Port {
	if p.members == nil {
		return topology.Port(i)
	}
	if own, _ := slices.BinarySearch(p.members, node); i >= own {
		i++
	}
	port, _ := topology.PortTo(g, node, p.members[i])
	return port
}

// A voter is one node in an asynchronous election.
type voter[ID cmp.Ordered] struct {
	ballot[ID]
	peers
	node   *netsim.Node
	conn   *netsim.Conn[message[ID]]
	asleep bool // it stands only once a message has come
	waker  *netsim.Message[message[ID]]
}

// enrol checks a call, and opens its conversation.
func enrol[ID cmp.Ordered](ctx context.Context, m model, n *netsim.Node, id ID, opts []Option) *voter[ID] {
	v := &voter[ID]{ballot: ballot[ID]{name: m.name, self: candidate[ID]{id, n.Index()}}, node: n}
	s, err := admit(m, n, id, opts)
	v.conn = netsim.Open[message[ID]](n, v.name+s[among].label)
	v.fail(cmp.Or(err, ctx.Err()))
	if v.over {
		return v
	}
	size := n.Graph().Len()
	v.degree = n.Graph().Degree(n.Index())
	if s.given(among) {
		v.members = s[among].nodes
		size, v.degree = len(v.members), len(v.members)-1
	}
	if size == 1 {
		v.decide(v.self, 0)
	}
	v.asleep = s.given(starters) && !s[starters].has(n.Index())
	return v
}

// wake is enrol, but returns only once the node is a candidate: at once for a starter,
// and otherwise when its first message has come, which it then gets first from messages.
func wake[ID cmp.Ordered](ctx context.Context, m model, n *netsim.Node, id ID, opts []Option) *voter[ID] {
	v := enrol(ctx, m, n, id, opts)
	if v.asleep && !v.over {
		msg, err := v.conn.Recv(ctx)
		v.waker = &msg
		v.fail(err)
	}
	return v
}

func (v *voter[ID]) send(p topology.Port, k kind, who candidate[ID], n int) {
	if !v.over {
		v.fail(v.conn.Send(p, message[ID]{k, who, n}))
	}
}

func (v *voter[ID]) sendToAll(k kind, who candidate[ID]) {
	for i := range v.degree {
		v.send(v.port(v.node.Graph(), v.self.Node, i), k, who, 0)
	}
}

// messages yields each message with the port that it came by, until the call is over.
func (v *voter[ID]) messages(ctx context.Context) iter.Seq2[topology.Port, message[ID]] {
	return func(yield func(topology.Port, message[ID]) bool) {
		if v.waker != nil && !v.over && !yield(v.waker.Port, v.waker.Body) {
			return
		}
		for !v.over {
			msg, err := v.conn.Recv(ctx)
			v.fail(err)
			if err == nil && !yield(msg.Port, msg.Body) {
				return
			}
		}
	}
}

// passOn tells the next node of a ring who won, and decides. The announcement
// goes all the way round, and is not read by the node that began it.
func (v *voter[ID]) passOn(winner candidate[ID]) {
	v.send(topology.Next, leader, winner, 0)
	v.decide(winner, 0)
}

func (v *voter[ID]) leave(ctx context.Context) (Outcome[ID], error) {
	v.conn.Close()
	return v.result(ctx)
}
