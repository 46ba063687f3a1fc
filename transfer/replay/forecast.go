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

// Forecasting every task at every step would take quadratic time.
const (
	// horizon is the number of tasks that are looked at each time. The rest of a
	// longer queue is done once in len/horizon times.
	horizon = 16

	// A long stall or a new kind of task upsets the whole queue, which would then
	// look overdue. So it is also done at once, up to so many times for a node,
	// if the task at the horizon is out by 1/upset of its time left.
	extraPasses = 64
	upset       = 4

	// A forecast stands until it is out by more than 1/slack of its time left.
	// Telling the core of every small drift would be most of a replay's work.
	slack = 32
)

// forecast tells the core when the inputs of n's tasks will be requested, if the
// first of those tasks starts now.
func (s *simulation) forecast(n *node) {
	n.credit += horizon
	at := s.now
	for i, t := range n.queue {
		j := &s.jobs[t]
		drift, left := (at - j.expected).Abs(), at-s.now
		if i == horizon {
			switch {
			case n.credit >= len(n.queue):
			case drift > left/upset && n.passes < extraPasses:
				n.passes++
			default:
				return
			}
			n.credit = 0
		}
		if drift > left/slack {
			j.expected = at
			for _, r := range j.replicas {
				if r.first == t && r.progress == unsent {
					s.core.Expect(s.now, r.slot(), at)
				}
			}
		}
		at = deferral.Add(at, s.times.expect(&s.w.tasks[t]))
	}
}
