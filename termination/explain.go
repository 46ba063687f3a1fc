package termination

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// shownWaiting is how many nodes of a run, besides roots, list their debtors when
// they have no work themselves. The run's error shows only so many distinct texts,
// and a long chain of waiting nodes must not crowd out the working one at its end.
const shownWaiting = 10

type waitingKey struct{}

// explain returns the error of an interrupted node. Its tasks have returned, but
// those that were cut short are still on the books.
func (c *computation[M]) explain() error {
	n, b := c.node, c.books.balance()
	ended := runError(n)
	why := cmp.Or(c.caller.Err(), ended, context.Canceled)
	owed := b.debts(func(p topology.Port) string {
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
		} else if said != nil && !errors.Is(*said, errInterrupted) {
			why = fmt.Errorf("%w, and then a task returned: %w", why, *said)
		}
		return fmt.Errorf("%s: %w", state, why)
	case b.idle() && ended != nil:
		return why // bare, so the run's error leaves it out
	case b.idle():
		return fmt.Errorf("termination: node %d was idle, and waiting to hear that all others were: %w", n.Index(), why)
	}
	state := fmt.Sprintf("termination: node %d was idle, but was owed %s", n.Index(), owed)
	shown := sim.Memo((*sim.Node)(n), waitingKey{}, func() *atomic.Int64 { return new(atomic.Int64) })
	if ended != nil && b.parent != outside && shown.Add(1) > shownWaiting {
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
