package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/parley/parley/internal/sim/fault"
)

// An Ending is how a run ended, for those who record it.
type Ending struct {
	Err     error    // what Run returns
	Node    int      // whose error, panic, limit or Stop ended the run; NoNode if no one node's
	Stopped bool     // a node called Stop
	Late    bool     // Node failed after something else had ended the run
	Waiting []Waiter // in a deadlock, or when a limit or the caller's context ended the run
	Warning string   // Stats.Warning
	Elapsed time.Duration
	Stats   Stats
	Struck  []fault.Fault // under Chaos; as a Config.Script they give the same run

	Seed   uint64
	Seeded bool // the run was given its seed
	Drew   bool // a process used Rand
}

// Finish closes what outlasts the tasks, and returns the error of the run. An Engine
// calls it once, when the tasks have finished and its own goroutines have stopped.
func (r *Run) Finish(elapsed time.Duration) error {
	if !r.Abandoned {
		r.closeMailboxes()
	}
	r.closeDisks()
	r.mu.Lock()
	r.stats.Elapsed = elapsed
	r.mu.Unlock()
	return r.result()
}

// end tells those who record the run that it is over.
func (r *Run) end(err error) (Stats, error) {
	if r.observer != nil {
		r.observer.close()
	}
	r.mu.Lock()
	stats, o := r.stats, r.outcome
	r.stats = Stats{ByConn: map[string]int64{}} // a task that was given up may yet count
	stats.Seed, stats.Warning = r.Seed, strings.Join(o.warnings, "\n")
	end := Ending{
		Err: err, Node: NoNode, Stopped: r.Stopped(), Waiting: slices.Clone(r.stall.sorted()),
		Warning: stats.Warning, Elapsed: stats.Elapsed, Stats: stats, Struck: r.Struck,
		Seed: r.Seed, Seeded: r.Seeded, Drew: r.drew.Load(),
	}
	r.mu.Unlock()
	switch {
	case o.failed != nil:
		end.Node = o.failed.node
	case o.late != nil:
		end.Node, end.Late = o.late.node, true
	case end.Stopped && o.stopper != nil:
		end.Node = o.stopper.Index()
	}
	for _, f := range r.Ended {
		f(end)
	}
	return stats, err
}
