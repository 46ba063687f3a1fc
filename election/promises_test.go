package election_test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/election/internal/lease"
	"github.com/parley/parley/netsim"
)

// The four promises of Lead, by how they are broken.
var (
	errTwoHolders = errors.New("two nodes hold the lease")
	errTokenOrder = errors.New("a token is not above that of the term before")
	errTokenUsed  = errors.New("a token is repeated, or not above all that led before its claim")
	errUnsettled  = errors.New("no leader emerged and stayed")

	errResumed = errors.New("a term that was lost is held again")
)

// A checker judges a virtual run from outside. It sees what callers of Lead see, and
// when each claim was first sent. It knows nothing of voters, grants or deadlines.
type checker struct {
	waived []error // the promises whose conditions this run does not meet
	err    error

	terms   []election.Term         // in the order in which f was called
	began   time.Duration           // when the last of them did, in true time
	lost    map[election.Term]bool  // Held has been seen false
	highest int64                   // of the tokens that have led
	floor   map[election.Term]int64 // by node and token: what highest was at the claim
}

func newChecker(waived ...error) *checker {
	return &checker{waived: waived, lost: map[election.Term]bool{}, floor: map[election.Term]int64{}}
}

func (c *checker) fail(promise error, format string, args ...any) {
	if c.err == nil && !slices.Contains(c.waived, promise) {
		c.err = fmt.Errorf("%w: %s", promise, fmt.Sprintf(format, args...))
	}
}

func (c *checker) observe(e netsim.Event) {
	if m, ok := e.Body.(lease.Message); ok && m.Kind == lease.Claim && e.Kind == netsim.EventSend {
		claim := election.Term{Node: e.Node, Token: m.Term.Token}
		if _, seen := c.floor[claim]; !seen {
			c.floor[claim] = c.highest
		}
	}
}

// begin is called as a term begins. Since Held never turns true again, which holds
// checks, two terms overlap only if the earlier is still held at this moment.
func (c *checker) begin(t election.Term, now time.Duration) {
	for _, old := range c.terms {
		if c.holds(old) {
			c.fail(errTwoHolders, "nodes %d and %d", old.Node, t.Node)
		}
		if old.Token == t.Token {
			c.fail(errTokenUsed, "nodes %d and %d", old.Node, t.Node)
		}
	}
	if floor, seen := c.floor[election.Term{Node: t.Node, Token: t.Token}]; !seen || t.Token <= floor {
		c.fail(errTokenUsed, "node %d", t.Node)
	}
	if t.Token <= c.highest {
		c.fail(errTokenOrder, "node %d", t.Node)
	}
	c.terms, c.began, c.highest = append(c.terms, t), now, max(c.highest, t.Token)
}

func (c *checker) holds(t election.Term) bool {
	held := t.Held()
	if held && c.lost[t] {
		c.fail(errResumed, "node %d", t.Node)
	}
	c.lost[t] = !held
	return held
}

// end is called well after calm, by when the last term must have begun. It must still
// be held, and be what each of the given nodes last heard from Watch.
func (c *checker) end(calm time.Duration, watched []election.Term) {
	if len(c.terms) == 0 || c.began > calm {
		c.fail(errUnsettled, "of %d terms, the last began at %v", len(c.terms), c.began)
		return
	}
	last := c.terms[len(c.terms)-1]
	if !c.holds(last) {
		c.fail(errUnsettled, "node %d was the last to lead", last.Node)
	}
	for node, t := range watched {
		if t.Node != last.Node || t.Token != last.Token {
			c.fail(errUnsettled, "node %d leads, and node %d names node %d", last.Node, node, t.Node)
		}
	}
}
