package replay

import (
	"time"

	"github.com/parley/parley/internal/deferral"
	"github.com/parley/parley/transfer"
)

type mean struct{ sum, count float64 }

func (m *mean) observe(d time.Duration) {
	m.sum += float64(d)
	m.count++
}

func (m mean) value() time.Duration { return deferral.Duration(m.sum / max(m.count, 1)) }

// runTimes is what the cluster knows about how long tasks take.
type runTimes struct {
	oracle bool
	byPath *transfer.Estimator
	byKind map[string]mean
}

func newRunTimes(w *Workload, oracle bool) *runTimes {
	// This cannot fail: a workload's branching is 0, if it has no paths, or from 2 up.
	byPath, _ := transfer.NewEstimator(max(w.branching, 1))
	return &runTimes{oracle: oracle, byPath: byPath, byKind: map[string]mean{}}
}

func (r *runTimes) observe(t *task) {
	if t.path != nil {
		r.byPath.Observe(t.path, t.took)
		return
	}
	m := r.byKind[t.kind]
	m.observe(t.took)
	r.byKind[t.kind] = m
}

// expect is 0 for a task like none that has finished, which errs toward sending
// too early and not too late.
func (r *runTimes) expect(t *task) time.Duration {
	switch {
	case r.oracle:
		return t.took
	case t.path != nil:
		took, _, _ := r.byPath.Estimate(t.path)
		return took
	default:
		return r.byKind[t.kind].value()
	}
}

// horizon is the number of tasks whose start is forecast afresh each time. The
// rest of a longer queue is done once in len/horizon times, which keeps a replay
// from taking quadratic time.
const horizon = 64

// forecast tells the core when the inputs of n's tasks will be requested, if the
// first of those tasks starts now.
func (s *simulation) forecast(n *node) {
	queue := n.queue
	if n.credit += horizon; n.credit >= len(queue) {
		n.credit = 0
	} else {
		queue = queue[:horizon]
	}
	at := s.now
	for _, t := range queue {
		j := &s.jobs[t]
		j.expected = at
		for _, r := range j.replicas {
			if r.first == t && r.progress == unsent {
				s.core.Expect(s.now, r.slot(), at)
			}
		}
		at = deferral.Add(at, s.times.expect(&s.w.tasks[t]))
	}
}
