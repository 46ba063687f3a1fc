package main

import (
	"context"
	"errors"
	"time"

	"github.com/parley/parley/netsim"
)

// retry is how long a client waits for an answer before it asks again.
const retry = 150 * time.Millisecond

// A counter is the service that the servers replicate. A restarted server builds
// it again from the log.
type counter struct {
	count  int64
	latest map[int64]call // by session, with its result
}

// add counts a call once, however often its client has sent it. It returns the
// answer to the latest call of that session.
func (c *counter) add(next call) call {
	if c.latest == nil {
		c.latest = map[int64]call{}
	}
	if next.Seq > c.latest[next.Session].Seq {
		c.count++
		c.latest[next.Session] = call{next.Session, next.Seq, c.count}
	}
	return c.latest[next.Session]
}

// apply gives the counter the entries up to index, which are committed.
func (s *server) apply(index int) error {
	for s.commit < index {
		s.commit++
		e := s.log[s.commit]
		if err := s.check.applied(s.node, s.ballot.Term, s.commit, e); err != nil {
			return err
		}
		if answer := s.counter.add(e.Call); s.role == leader && e.Term == s.ballot.Term {
			if err := s.clients.SendTo(int(e.Client), answer); err != nil {
				return err
			}
		}
	}
	return nil
}

// A client is one life of a node that uses the counter.
type client struct {
	node *netsim.Node
	conn *netsim.Conn[call]
	last call
}

// newClient draws a session number. Rand differs in each life, so a late answer to
// an earlier life is not taken for one to this.
func newClient(n *netsim.Node) *client {
	return &client{n, netsim.Listen[call](n, "counter"), call{Session: n.Rand().Int64()}}
}

// increment adds one to the counter, and returns its new value. It asks every
// server, which spares it finding the leader, and asks again until one answers.
func (c *client) increment(ctx context.Context) (int64, error) {
	c.last.Seq++
	for {
		for to := range servers {
			if err := c.conn.SendTo(to, c.last); err != nil {
				return 0, err
			}
		}
		count, err := c.await(ctx)
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return count, err
		}
	}
}

func (c *client) await(ctx context.Context) (int64, error) {
	ctx, cancel := c.node.WithTimeout(ctx, retry)
	defer cancel()
	for {
		msg, err := c.conn.Recv(ctx)
		if err != nil || msg.Body.Session == c.last.Session && msg.Body.Seq == c.last.Seq {
			return msg.Body.Count, err
		}
	}
}
