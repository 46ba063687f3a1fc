package termination

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// How many nodes of a run list their debtors when they have no work themselves. The
// run's error shows 20 distinct texts, and a long chain of waiting nodes must not
// crowd out the working one at its end.
const (
	shownRoots  = 3
	shownOthers = 10
)

type shownKey struct{ root bool }

// mayShow takes one of those places, if any is left.
func mayShow(n *netsim.Node, root bool) bool {
	taken := door.Memo(n, shownKey{root}, func() *atomic.Int64 { return new(atomic.Int64) }).Add(1)
	if root {
		return taken <= shownRoots
	}
	return taken <= shownOthers
}

// explain returns the error of an interrupted node. Its tasks have returned, but
// those that were interrupted are still on the books.
func (c *computation[M]) explain(why error, runEnded bool) error {
	n, b := c.node, c.books.balance()
	owed := b.owed.describe(func(p topology.Port) string {
		if p == netsim.Self {
			return "itself"
		}
		peer, _ := n.Graph().Peer(n.Index(), p)
		return fmt.Sprint("node ", peer)
	})
	switch {
	case b.working > 0:
		state := fmt.Sprintf("termination: node %d was still working (%s), and was owed %s", n.Index(), c.activity(), owed)
		if said := c.lastWord.Load(); said != nil && errors.Is(*said, why) {
			why = *said
		} else if said != nil && !errors.Is(*said, context.Cause(c.ctx)) {
			why = fmt.Errorf("%w, and then a task returned: %w", why, *said)
		}
		return fmt.Errorf("%s: %w", state, why)
	case b.idle() && runEnded:
		return why // bare, so the run's error leaves it out
	case b.idle():
		return fmt.Errorf("termination: node %d was idle, and waiting to hear that all others were: %w", n.Index(), why)
	}
	state := fmt.Sprintf("termination: node %d was idle, but was owed %s", n.Index(), owed)
	if runEnded && !mayShow(n, b.parent == outside) {
		n.Logf("%s", state)
		state = "termination: also idle, but owed acks (a trace has the counts)"
	}
	return fmt.Errorf("%s: %w", state, why)
}

// activity lists the node's unfinished work.
func (c *computation[M]) activity() string {
	var parts []string
	if t := c.handling; t != nil && t.from < 0 {
		parts = append(parts, "a handler, on first work")
	} else if t != nil {
		parts = append(parts, fmt.Sprintf("a handler, on a message from node %d", t.from))
	}
	if running, queued := c.jobs.census(); queued > 0 {
		parts = append(parts, fmt.Sprintf("%s running and %d queued", count(running, "Task.Go function"), queued))
	} else if running > 0 {
		parts = append(parts, count(running, "Task.Go function"))
	}
	return cmp.Or(strings.Join(parts, "; "), "first work, not begun")
}
