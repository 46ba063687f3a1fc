// Package replay answers "which policy and budget suit my workload?". It runs a
// workload on a simulated cluster, with the decision core of the live
// [transfer.Scheduler], and reports time and memory.
//
// The model: each node has one core and a fixed queue of tasks, from list
// scheduling. Files with no producer are dealt to the nodes in turn, and are
// ready at time 0. A file is sent once to each other node that reads it, with
// one stream into and one out of each node. A task requests its inputs when it
// heads its queue and its node is idle. A copy occupies its receiver from the
// start of its transfer to the end of its last reader there.
package replay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/parley/parley/transfer"
)

// A Cluster is a set of equal nodes. A transfer between any two of them takes
// Latency + size/Bandwidth, and the policy is told so.
type Cluster struct {
	Nodes     int     // from 1 to 4,096
	Bandwidth float64 // bytes per second
	Latency   time.Duration
}

// A Strategy is how the scheduler is set up, and what it is told.
//
// An item's NeedBy is now plus the expected run times of the tasks queued ahead
// of its first reader. They are learned from finished tasks: by split path where
// there is one, and otherwise by kind of task.
type Strategy struct {
	Policy    transfer.Policy // nil: Eager
	Budget    int64           // unrequested bytes per receiver; 0: no limit
	Ranks     bool            // rank each item by its first reader's place in the queue
	TrueTimes bool            // NeedBy uses the true run times, not learned ones
}

// A Result is the outcome of one [Run].
type Result struct {
	Makespan   time.Duration
	Efficiency float64       // Compute / (Nodes × Makespan); 1 if no time passed
	Stall      time.Duration // over all nodes: idle, with the next task's parents done and its data not there

	PeakBytes   int64   // the most that copies took up at one receiver
	ByteSeconds float64 // over all copies: size × time at the receiver

	// These help to choose a budget, a delay and a bandwidth for further runs.
	PeakHeld int64         // the most unrequested bytes at one receiver: what Budget caps
	MeanGap  time.Duration // from ready to request, over the copies requested later
	Compute  time.Duration // the tasks' run times, added up
	Moved    int64         // the copies' sizes, added up
}

// Run replays w on c. The same arguments give the same Result. It fails on a bad
// argument, if the simulated time passes 292 years, or if ctx ends.
func Run(ctx context.Context, w *Workload, c Cluster, s Strategy) (Result, error) {
	switch {
	case w == nil || len(w.tasks) == 0:
		return Result{}, errors.New("replay: the workload is empty")
	case c.Nodes < 1 || c.Nodes > maxNodes:
		return Result{}, fmt.Errorf("replay: Nodes is %d; it must be from 1 to %d", c.Nodes, maxNodes)
	case !(c.Bandwidth > 0):
		return Result{}, fmt.Errorf("replay: Bandwidth is %v; it must be above 0", c.Bandwidth)
	case c.Latency < 0:
		return Result{}, fmt.Errorf("replay: Latency is negative (%v)", c.Latency)
	case s.Budget < 0:
		return Result{}, fmt.Errorf("replay: Budget is negative (%d); use 0 for no limit", s.Budget)
	}
	if s.Policy == nil {
		s.Policy = transfer.Eager()
	}
	return newSimulation(w, c, s).run(ctx)
}
