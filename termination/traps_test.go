package termination_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// Each trap has a plan that Diffuse passes. To show that the plan would catch the
// trap, a naive twin passes it too, and fails it once it is given that flaw.

type flaw string

const (
	sound           flaw = ""
	passiveOnReturn flaw = "passive when the handler returns"
	booleanActive   flaw = "a boolean for active"
	countsLate      flaw = "counts a send after it has left"
	skipsSelf       flaw = "does not count a send to itself"
	rootEach        flaw = "a root for each starter"
	allIdle         flaw = "ends when everyone is idle"
	rootUnheld      flaw = "the root is passive during its first work"
	repeatsWork     flaw = "takes a message twice"
	repeatsAck      flaw = "takes an ack twice"
)

func TestTrapsOfOrder(t *testing.T) {
	for _, c := range []struct {
		flaw
		large bool
		plan
	}{
		{passiveOnReturn, false, from(two, at(0, at(1, fork())))},
		{booleanActive, true, from(topology.Complete(1), at(0, fork(), fork()))},
		{countsLate, false, from(two, at(0, at(1)))},
		{skipsSelf, false, from(two, at(0, at(1, at(1))))},
		{rootEach, true, fromAll(two, at(0, at(1, at(1))), at(1))},
		{allIdle, true, from(two, at(0, at(1), at(1, at(0))))},
		{rootUnheld, true, from(two, at(0, at(1), fork(at(1))))},
	} {
		t.Run(string(c.flaw), func(t *testing.T) {
			holds(t, c.large, c.scenario(diffuse))
			holds(t, c.large, c.scenario(twin(sound, nil)))
			r := explore.Exhaust(t.Context(), func(ctx context.Context, opt netsim.Option) error {
				if err := c.scenario(twin(c.flaw, new(int)))(ctx, opt); errors.Is(err, errEarly) {
					return err
				}
				return nil
			})
			if r.Verdict != explore.Fails {
				t.Errorf("no early return of the flawed twin was found: %v", r)
			}
		})
	}
}

// Duplicates are drawn at random, so these go by seed.
func TestTrapsOfRepeats(t *testing.T) {
	p := from(three, at(0, at(1), at(1, at(2).taking(time.Hour)), at(2)))
	early := map[flaw]int{}
	for seed := range uint64(40) {
		opts := []netsim.Option{netsim.Virtual(), netsim.Seed(seed), netsim.Duplicate(0.5), netsim.Reorder(), netsim.Jitter(0, time.Second)}
		for _, impl := range []implementation{diffuse, twin(sound, nil)} {
			if _, err := p.check(t.Context(), impl, opts...); err != nil {
				t.Fatal(err)
			}
		}
		for _, f := range []flaw{repeatsWork, repeatsAck} {
			if _, err := p.check(t.Context(), twin(f, nil), opts...); errors.Is(err, errEarly) {
				early[f]++
			}
		}
	}
	if early[repeatsWork] == 0 || early[repeatsAck] == 0 {
		t.Errorf("the flawed twins returned early this often: %v", early)
	}
}

// A naive is a node of the twin: the rules as published, for complete graphs, and
// for engines that take turns. Node 0 is the root.
type naive struct {
	flaw
	conn         *netsim.Conn[note]
	index, nodes int
	active, out  int
	parent       int // -1 for none
	root         bool
	waiting      int  // on node 0: the roots that have not finished
	busy         *int // for allIdle: the tasks running on all nodes
	sent         int
}

type note struct {
	Kind    string
	Job, ID int
}

type naiveTask struct {
	*naive
	node *netsim.Node
	ctx  context.Context
}

func twin(f flaw, busy *int) implementation {
	return func(ctx context.Context, n *netsim.Node, p plan, first []int, h func(context.Context, task, int) error) error {
		v := &naive{flaw: f, conn: netsim.Open[note](n, "twin"), index: n.Index(), nodes: p.g.Len(), parent: -1, waiting: 1, busy: busy}
		t := naiveTask{v, n, ctx}
		v.root = v.index == 0
		switch {
		case p.all && f == rootEach:
			v.root, v.waiting = true, v.nodes
		case p.all && v.root:
			v.out = v.nodes - 1
		case p.all:
			v.parent = 0
		}
		if v.root || p.all {
			t.begin()
			for _, id := range first {
				if err := h(ctx, t, id); err != nil {
					return err
				}
			}
			if f == rootUnheld { // only acks are waited for
				v.active = 0
			}
			t.end()
		}
		return t.serve(h)
	}
}

func (t naiveTask) serve(h func(context.Context, task, int) error) error {
	var seen []netsim.Message[note]
	for {
		m, err := t.conn.Recv(t.ctx)
		if err != nil {
			return err
		}
		kind := m.Body.Kind
		if slices.Contains(seen, m) && (kind != "work" || t.flaw != repeatsWork) && (kind != "ack" || t.flaw != repeatsAck) {
			continue
		}
		seen = append(seen, m)
		switch kind {
		case "work":
			t.begin()
			if t.flaw != skipsSelf || m.From != t.index {
				if !t.root && t.parent < 0 {
					t.parent = m.From
				} else {
					t.post(m.From, "ack", 0)
				}
			}
			if err := h(t.ctx, t, m.Body.Job); err != nil {
				return err
			}
			t.end()
		case "left":
			t.out++
		case "ack":
			t.out--
			t.settle()
		case "finished":
			t.waiting--
			if t.waiting == 0 {
				t.announce()
			}
		case "done":
			return nil
		}
	}
}

func (v *naive) post(to int, kind string, job int) {
	v.sent++
	_ = v.conn.SendTo(to, note{kind, job, v.sent}) // it fails only after an early end
}

func (v *naive) announce() {
	for node := range v.nodes {
		v.post(node, "done", 0)
	}
}

func (v *naive) settle() {
	switch {
	case v.active > 0 || v.out > 0:
	case v.root:
		v.post(0, "finished", 0)
	case v.parent >= 0:
		v.post(v.parent, "ack", 0)
		v.parent = -1
	}
}

func (t naiveTask) begin() {
	t.active++
	if t.flaw == allIdle {
		t.node.Shared(func() { *t.busy++ })
	}
}

func (t naiveTask) end() {
	t.active = max(t.active-1, 0)
	if t.flaw == booleanActive {
		t.active = 0
	}
	if t.flaw != allIdle {
		t.settle()
		return
	}
	t.node.Shared(func() {
		*t.busy--
		if *t.busy == 0 {
			t.announce()
		}
	})
}

func (t naiveTask) Node() *netsim.Node { return t.node }

func (t naiveTask) SendTo(node, id int) error {
	t.post(node, "work", id)
	if t.flaw == countsLate {
		t.post(t.index, "left", 0)
	} else if t.flaw != skipsSelf || node != t.index {
		t.out++
	}
	return nil
}

func (t naiveTask) fork(f func(context.Context, task) error) error {
	counted := t.flaw != passiveOnReturn
	if counted {
		t.begin()
	}
	t.node.Go(t.ctx, "task", func(ctx context.Context, n *netsim.Node) error {
		child := naiveTask{t.naive, n, ctx}
		err := n.Sleep(ctx, time.Second)
		if err == nil {
			err = f(ctx, child)
		}
		if err == nil && counted {
			child.end()
		}
		return err
	})
	return nil
}
