package replay

import (
	"cmp"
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

	free, local := make([]time.Duration, nodes), make([]int64, nodes)
	end := make([]time.Duration, len(w.tasks))
	for _, i := range byUpwardRank(w) {
		t := &w.tasks[i]
		var ready time.Duration
		for _, parent := range t.parents {
			ready = max(ready, end[parent])
		}
		clear(local)
		for _, f := range t.inputs {
			local[p.home[f]] += w.files[f].size
		}
		best := 0
		for n := range nodes {
			if cmp.Or(cmp.Compare(max(free[n], ready), max(free[best], ready)), cmp.Compare(local[best], local[n])) < 0 {
				best = n
			}
		}
		if t.stage > 0 {
			best = (t.stage - 1) % nodes
		}

		end[i] = max(free[best], ready) + t.took
		free[best], p.node[i], p.place[i] = end[i], best, len(p.queues[best])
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
