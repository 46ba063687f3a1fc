package virtual

import (
	"maps"
	"slices"

	"github.com/parley/parley/internal/queue"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/fault"
)

// pauses holds back the tasks of paused nodes. Their messages arrive and their timers
// fire as ever, so a task finds on waking all that has happened meanwhile.
type pauses struct{ nodes map[int]*pause }

type pause struct {
	depth int // pauses may overlap
	held  []*Coroutine
}

func (ps *pauses) begin(node int) {
	if ps.nodes == nil {
		ps.nodes = map[int]*pause{}
	}
	if ps.nodes[node] == nil {
		ps.nodes[node] = new(pause)
	}
	ps.nodes[node].depth++
}

func (ps *pauses) end(node int, ready *queue.Ring[*Coroutine]) {
	if p := ps.nodes[node]; p.depth > 1 {
		p.depth--
	} else {
		ps.release(node, ready)
	}
}

func (ps *pauses) release(node int, ready *queue.Ring[*Coroutine]) {
	for _, c := range ps.nodes[node].held {
		ready.Push(c)
	}
	delete(ps.nodes, node)
}

func (ps *pauses) releaseAll(ready *queue.Ring[*Coroutine]) {
	for _, node := range slices.Sorted(maps.Keys(ps.nodes)) {
		ps.release(node, ready)
	}
}

// hold keeps c if its node is paused.
func (ps *pauses) hold(c *Coroutine) bool { return ps.nodes != nil && ps.keep(c) }

func (ps *pauses) keep(c *Coroutine) bool {
	p := ps.nodes[c.life.Index()]
	if p != nil {
		p.held = append(p.held, c)
	}
	return p != nil
}

// pause begins f, and returns the action that ends it. It needs the lock.
func (t *timeline) pause(f fault.Fault) *sim.Action {
	for _, node := range f.Nodes {
		t.pauses.begin(node)
	}
	return t.action(func() {
		for _, node := range f.Nodes {
			t.pauses.end(node, &t.Ready)
		}
	})
}

// action returns an action that calls do with the lock held.
func (t *timeline) action(do func()) *sim.Action {
	return &sim.Action{On: t.Run.LifeLocked(0), Do: func() {
		t.mu.Lock()
		do() // if an observer calls Goexit in it, the lock is free already
		t.mu.Unlock()
	}}
}

// planFaults posts the faults that only this engine has.
func (t *timeline) planFaults() {
	for _, f := range t.Run.Pauses {
		begin := func() {
			t.post(queue.Rank{At: int64(f.Until)}, t.pause(f))
			t.Unlocked(func() { t.Run.Announce(f) })
		}
		if f.From == 0 { // before the node starts
			begin()
			continue
		}
		a := t.action(begin)
		a.Passive = true
		t.post(queue.Rank{At: int64(f.From)}, a)
	}
	if t.Run.Chaos != nil {
		t.beginStorm()
	}
}
