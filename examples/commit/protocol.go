package main

import (
	"errors"
	"slices"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/machine"
)

// A verdict is a worker's vote, or the coordinator's decision.
type verdict string

const (
	commit verdict = "commit"
	abort  verdict = "abort"
)

// A coordinator is node 0. It commits if all the workers vote for that in time.
type coordinator struct {
	agreed   []bool // by worker
	decision verdict
}

func (c *coordinator) Start(t *machine.Turn[verdict]) error {
	c.agreed = make([]bool, t.Graph().Len()-1)
	c.decision = verdict(t.Load("decision"))
	if c.decision == "" {
		t.SetTimer(10 * time.Second)
	}
	return nil
}

func (c *coordinator) Receive(t *machine.Turn[verdict], vote netsim.Message[verdict]) error {
	if c.decision != "" {
		t.Send(vote.Port, c.decision)
		return nil
	}
	c.agreed[vote.From-1] = true
	if vote.Body == abort || !slices.Contains(c.agreed, false) {
		c.decide(t, vote.Body)
	}
	return nil
}

func (c *coordinator) Timeout(t *machine.Turn[verdict]) error {
	c.decide(t, abort)
	return nil
}

func (c *coordinator) decide(t *machine.Turn[verdict], v verdict) {
	c.decision = v
	t.Store("decision", []byte(v)) // synced before anyone hears of it
	t.StopTimer()
	for i := range c.agreed {
		t.SendTo(1+i, v)
	}
}

// A worker votes, and then may do nothing until it hears the decision.
type worker struct {
	vote      verdict
	votesOnce bool // the planted bug
}

func (w *worker) Start(t *machine.Turn[verdict]) error {
	w.vote = []verdict{commit, abort}[t.Choose(2)]
	t.Tell(voted(w.vote))
	return w.Timeout(t)
}

func (w *worker) Timeout(t *machine.Turn[verdict]) error {
	t.SendTo(0, w.vote)
	if !w.votesOnce {
		t.SetTimer(10 * time.Millisecond)
	}
	return nil
}

func (w *worker) Receive(t *machine.Turn[verdict], decision netsim.Message[verdict]) error {
	t.Tell(decision.Body)
	t.Finish()
	return nil
}

// voted is the fact of a vote. The fact of an outcome is a verdict.
type voted verdict

// An auditor is the monitor: it says what the protocol is for.
type auditor struct {
	waiting           int // workers with no outcome
	committed, vetoed bool
}

func (a *auditor) Observe(_ int, fact any) error {
	if _, isOutcome := fact.(verdict); isOutcome {
		a.waiting--
	}
	a.committed = a.committed || fact == commit
	a.vetoed = a.vetoed || fact == abort || fact == voted(abort)
	if a.committed && a.vetoed {
		return errors.New("one worker commits, and another does not")
	}
	return nil
}

// Owed excuses a wait for a coordinator that stays down. Two-phase commit blocks then.
func (a *auditor) Owed(down []int) error {
	if a.waiting > 0 && len(down) == 0 {
		return errors.New("a worker never learns the outcome")
	}
	return nil
}
