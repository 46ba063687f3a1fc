package replay

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/internal/deferral"
)

// These limits keep every sum of times or bytes within 64 bits.
const (
	maxCompute = 200 * 365 * 24 * time.Hour
	maxBytes   = 1 << 50
	maxNodes   = 1 << 12
)

// none stands for no task, or no node.
const none = -1

// A Workload is a set of tasks and the files that pass between them. It comes
// from [ReadWfFormat], [Split] or [Pipeline], and does not change, so it may be
// run many times at once.
type Workload struct {
	name      string
	tasks     []task
	files     []file
	branching float64 // of the tasks' split paths

	order   []int // the tasks, each after its parents
	compute time.Duration
}

type task struct {
	id       string
	kind     string
	path     transfer.Path // nil: its run time is estimated by kind
	stage    int           // from 1: pins the task to a node; 0: not pinned
	took     time.Duration
	inputs   []int
	outputs  []int
	parents  []int // seal adds the producers of inputs
	children []int // set by seal
}

type file struct {
	size     int64
	producer int
}

// String gives the workload's name, quoted, and its size.
func (w *Workload) String() string {
	return fmt.Sprintf("%q: %d tasks, %d files", w.name, len(w.tasks), len(w.files))
}

// seal derives the dependencies, and checks that the workload can run.
func (w *Workload) seal() (*Workload, error) {
	if len(w.tasks) == 0 {
		return nil, errors.New("the workflow has no tasks")
	}
	var bytes int64
	for _, f := range w.files {
		bytes = deferral.Add(bytes, f.size)
	}
	if bytes > maxBytes {
		return nil, errors.New("the files add up to more than the limit of 1 PiB")
	}

	waiting := make([]int, len(w.tasks))
	for i := range w.tasks {
		t := &w.tasks[i]
		t.inputs = distinct(t.inputs)
		for _, f := range t.inputs {
			if p := w.files[f].producer; p != none {
				t.parents = append(t.parents, p)
			}
		}
		t.parents = distinct(t.parents)
		for _, p := range t.parents {
			w.tasks[p].children = append(w.tasks[p].children, i)
		}
		waiting[i] = len(t.parents)
		if waiting[i] == 0 {
			w.order = append(w.order, i)
		}
		w.compute = deferral.Add(w.compute, t.took)
	}
	if w.compute > maxCompute {
		return nil, errors.New("the run times add up to more than the limit of 200 years")
	}

	for i := 0; i < len(w.order); i++ {
		for _, c := range w.tasks[w.order[i]].children {
			waiting[c]--
			if waiting[c] == 0 {
				w.order = append(w.order, c)
			}
		}
	}
	if len(w.order) < len(w.tasks) {
		return nil, w.cycle(waiting)
	}
	return w, nil
}

// cycle names one cycle. Each task that still waits has a parent that does too,
// so following such parents must come round.
func (w *Workload) cycle(waiting []int) error {
	var trail []string
	seen := map[int]int{}
	t := slices.IndexFunc(waiting, func(n int) bool { return n > 0 })
	for {
		trail = append(trail, strconv.Quote(w.tasks[t].id))
		if at, ok := seen[t]; ok {
			trail = trail[at:]
			break
		}
		seen[t] = len(trail) - 1
		parents := w.tasks[t].parents
		t = parents[slices.IndexFunc(parents, func(p int) bool { return waiting[p] > 0 })]
	}
	if n := len(trail); n > 8 {
		trail = append(trail[:6], fmt.Sprintf("%d more", n-7), trail[n-1])
	}
	return fmt.Errorf("the tasks form a cycle: %s", strings.Join(trail, " needs "))
}

func distinct(s []int) []int {
	slices.Sort(s)
	return slices.Compact(s)
}
