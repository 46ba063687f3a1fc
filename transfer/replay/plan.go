package replay

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"time"
)

// A plan fixes where and in what order the tasks run. It depends on neither the
// links nor the strategy, so that runs differ only in when they send.
type plan struct {
	queues [][]int // by node: its tasks, in order
	node   []int   // by task
	place  []int   // by task: its index in its queue
	home   []int   // by file: the node that has it first
}

// newPlan is list scheduling. Tasks are taken by upward rank (the longest chain
// of run times from a task to the end), and each goes where it can start
// earliest; of equal nodes, to the one that has most of its input.
func newPlan(w *Workload, nodes int) plan {
	p := plan{
		queues: make([][]int, nodes),
		node:   make([]int, len(w.tasks)),
		place:  make([]int, len(w.tasks)),
		home:   make([]int, len(w.files)),
	}
	dealt := 0
	for i, f := range w.files {
		if f.producer == none {
			p.home[i] = dealt % nodes
			dealt++
		}
	}

	free, local := newTournament(nodes), make([]int64, nodes)
	end := make([]time.Duration, len(w.tasks))
	for _, i := range byUpwardRank(w) {
		t := &w.tasks[i]
		var ready time.Duration
		for _, parent := range t.parents {
			ready = max(ready, end[parent])
		}
		for _, f := range t.inputs {
			local[p.home[f]] += w.files[f].size
		}
		// Only a node with some of the input can beat the first that is free in time.
		start := max(ready, free.earliest())
		best := free.firstBy(start)
		for _, f := range t.inputs {
			if n := p.home[f]; free.at(n) <= start && cmp.Or(cmp.Compare(local[best], local[n]), cmp.Compare(n, best)) < 0 {
				best = n
			}
		}
		for _, f := range t.inputs {
			local[p.home[f]] = 0
		}
		if t.stage > 0 {
			best = (t.stage - 1) % nodes
		}

		end[i] = max(free.at(best), ready) + t.took
		free.set(best, end[i])
		p.node[i], p.place[i] = best, len(p.queues[best])
		p.queues[best] = append(p.queues[best], i)
		for _, f := range t.outputs {
			p.home[f] = best
		}
	}
	return p
}

func byUpwardRank(w *Workload) []int {
	rank := make([]time.Duration, len(w.tasks))
	for _, i := range slices.Backward(w.order) {
		for _, c := range w.tasks[i].children {
			rank[i] = max(rank[i], rank[c])
		}
		rank[i] += w.tasks[i].took
	}
	// Stable, so that a task of no run time still comes before its children.
	order := slices.Clone(w.order)
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank[b], rank[a]) })
	return order
}

// A tournament holds the time at which each node comes free. The nodes are its
// second half, and each entry i before them is the lesser of 2i and 2i+1.
type tournament []time.Duration

func newTournament(nodes int) tournament {
	t := make(tournament, 2<<bits.Len(uint(nodes-1)))
	for n := nodes; n < len(t)/2; n++ {
		t.set(n, math.MaxInt64)
	}
	return t
}

func (t tournament) earliest() time.Duration   { return t[1] }
func (t tournament) at(node int) time.Duration { return t[len(t)/2+node] }

func (t tournament) set(node int, free time.Duration) {
	i := len(t)/2 + node
	t[i] = free
	for ; i > 1; i /= 2 {
		t[i/2] = min(t[i], t[i^1])
	}
}

// firstBy returns the lowest node that is free by a time not before the earliest.
func (t tournament) firstBy(when time.Duration) int {
	i := 1
	for i < len(t)/2 {
		i *= 2
		if t[i] > when {
			i++
		}
	}
	return i - len(t)/2
}
