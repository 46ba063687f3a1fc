package states_test

import (
	"errors"
	"slices"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/machine"
	"github.com/parley/parley/topology"
)

// Two-phase commit, as Gray and Lamport specify it in "Consensus on Transaction Commit"
// (2006). Node 0 coordinates. A timer stands for what a node does of its own accord.

type fate uint8

const (
	working fate = iota
	prepared
	committed
	aborted
)

func twoPhase(managers int, impatient bool) explore.System[fate] {
	s := explore.System[fate]{
		Graph:   topology.Complete(1 + managers),
		Links:   explore.Unreliable,
		Monitor: new(atomicity),
		Nodes:   []machine.Machine[fate]{&coordinator{ready: make([]bool, managers)}},
	}
	for range managers {
		s.Nodes = append(s.Nodes, &manager{impatient: impatient})
	}
	return s
}

type coordinator struct {
	ready   []bool
	decided bool
}

func (c *coordinator) Start(t *machine.Turn[fate]) error {
	t.SetTimer(time.Second)
	return nil
}

func (c *coordinator) Receive(_ *machine.Turn[fate], m netsim.Message[fate]) error {
	if !c.decided {
		c.ready[m.From-1] = true
	}
	return nil
}

func (c *coordinator) Timeout(t *machine.Turn[fate]) error {
	result := aborted
	if !slices.Contains(c.ready, false) && t.Choose(2) == 0 {
		result = committed
	}
	c.decided = true
	for i := range c.ready {
		t.SendTo(1+i, result)
	}
	return nil
}

type manager struct {
	impatient bool // a bug: it gives up after it has voted
	fate      fate
}

func (m *manager) Start(t *machine.Turn[fate]) error {
	t.SetTimer(time.Second)
	return nil
}

func (m *manager) Receive(t *machine.Turn[fate], msg netsim.Message[fate]) error {
	m.become(t, msg.Body)
	return nil
}

func (m *manager) Timeout(t *machine.Turn[fate]) error {
	if m.fate == prepared || t.Choose(2) == 1 {
		m.become(t, aborted)
		return nil
	}
	m.become(t, prepared)
	t.SendTo(0, prepared)
	if m.impatient {
		t.SetTimer(time.Second)
	}
	return nil
}

func (m *manager) become(t *machine.Turn[fate], f fate) {
	if m.fate != f {
		m.fate = f
		t.Tell(f)
		t.StopTimer()
	}
}

type atomicity struct {
	content
	commits, aborts bool
}

var errSplit = errors.New("some commit and some abort")

func (a *atomicity) Observe(_ int, fact any) error {
	a.commits, a.aborts = a.commits || fact == committed, a.aborts || fact == aborted
	if a.commits && a.aborts {
		return errSplit
	}
	return nil
}
