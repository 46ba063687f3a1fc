package virtual

import (
	"maps"
	"slices"
)

// A pause holds back the tasks of a node. Its messages arrive and its timers fire as
// ever, so a task finds on waking all that has happened meanwhile.
type pause struct {
	depth int // pauses may overlap
	held  []*Coroutine
}

// Pause implements [sim.Pauser].
func (t *timeline) Pause(nodes []int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pauses == nil {
		t.pauses = map[int]*pause{}
	}
	for _, node := range nodes {
		if t.pauses[node] == nil {
			t.pauses[node] = new(pause)
		}
		t.pauses[node].depth++
	}
}

// Resume implements [sim.Pauser].
func (t *timeline) Resume(nodes []int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, node := range nodes {
		t.pauses[node].depth--
		if t.pauses[node].depth == 0 {
			t.endPause(node)
		}
	}
}

// Release implements [Driver].
func (t *timeline) Release() {
	for _, node := range slices.Sorted(maps.Keys(t.pauses)) {
		t.endPause(node)
	}
}

func (t *timeline) endPause(node int) {
	for _, c := range t.pauses[node].held {
		t.Ready.Push(c)
	}
	delete(t.pauses, node)
}

// giveUnlessPaused gives c its turn, or keeps it until its node's pause is over.
func (t *timeline) giveUnlessPaused(c *Coroutine) {
	if p := t.pauses[c.life.Index()]; p != nil {
		p.held = append(p.held, c)
	} else {
		t.Give(c)
	}
}
