package main

import (
	"errors"
	"fmt"

	"github.com/parley/parley/netsim"
)

// The promises that the checker watches: four of Raft's, and the counter's own.
var (
	errElectionSafety     = errors.New("two leaders in one term")
	errLogMatching        = errors.New("logs that share an entry differ before it")
	errLeaderCompleteness = errors.New("a leader lacks a committed entry")
	errStateMachineSafety = errors.New("servers applied different entries")
	errCounter            = errors.New("the counter is wrong")
)

// A checker sees what every node does, and survives their crashes. Nodes report to
// it as they act, inside Node.Shared, and fail the run by returning its error.
type checker struct {
	leaders   map[int64]int // by term
	entries   map[position]link
	committed []commit // by index, from 1
	answered  map[int64]bool
	highest   int64 // of the counts answered
}

type position struct {
	index int
	term  int64
}

// A link is an entry, and the term of the one before it.
type link struct {
	entry    entry
	prevTerm int64
}

// A commit is an entry, and the term in which it was first applied.
type commit struct {
	entry entry
	term  int64
}

func newChecker() *checker {
	return &checker{leaders: map[int64]int{}, entries: map[position]link{}, committed: make([]commit, 1), answered: map[int64]bool{}}
}

// elected is told of each new leader.
func (c *checker) elected(n *netsim.Node, term int64, log []entry) (err error) {
	n.Logf("leads term %d", term)
	n.Shared(func() {
		if other, taken := c.leaders[term]; taken {
			err = fmt.Errorf("%w: nodes %d and %d, in term %d", errElectionSafety, other, n.Index(), term)
			return
		}
		c.leaders[term] = n.Index()
		for i, done := range c.committed {
			if done.term < term && (i >= len(log) || log[i] != done.entry) {
				err = fmt.Errorf("%w: entry %d was committed in term %d, and node %d leads term %d", errLeaderCompleteness, i, done.term, n.Index(), term)
				return
			}
		}
	})
	return err
}

// written is told of each log that has a new last entry. If an index and a term
// always have the same entry and the same term before them, whole logs match.
func (c *checker) written(n *netsim.Node, log []entry) (err error) {
	last := len(log) - 1
	at, mine := position{last, log[last].Term}, link{log[last], log[last-1].Term}
	n.Shared(func() {
		if first, seen := c.entries[at]; seen && first != mine {
			err = fmt.Errorf("%w: entry %d of term %d", errLogMatching, at.index, at.term)
		}
		c.entries[at] = mine
	})
	return err
}

// applied is told of each entry that a server applies, in order.
func (c *checker) applied(n *netsim.Node, term int64, index int, e entry) (err error) {
	n.Shared(func() {
		if index == len(c.committed) {
			c.committed = append(c.committed, commit{e, term})
		} else if first := c.committed[index].entry; first != e {
			err = fmt.Errorf("%w: entry %d, of term %d and of term %d", errStateMachineSafety, index, first.Term, e.Term)
		}
	})
	return err
}

// increment makes a call, and checks that its count is new, and above all that had
// been answered before the call began.
func (c *checker) increment(n *netsim.Node, do func() (int64, error)) error {
	var floor int64
	n.Shared(func() { floor = c.highest })
	count, err := do()
	if err != nil {
		return err
	}
	n.Shared(func() {
		if count <= floor || c.answered[count] {
			err = fmt.Errorf("%w: a call gave %d, which is taken or out of date", errCounter, count)
		}
		c.answered[count], c.highest = true, max(c.highest, count)
	})
	return err
}
