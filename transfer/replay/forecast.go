package replay

import (
	"math/bits"
	"time"

	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/internal/deferral"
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
	paths  int // that have been observed
	epoch  int // from 1; it ends when the sample of a kind, or of the paths, has doubled
}

func newRunTimes(w *Workload, oracle bool) *runTimes {
	// This cannot fail: a workload's branching is 0, if it has no paths, or from 2 up.
	byPath, _ := transfer.NewEstimator(max(w.branching, 1))
	return &runTimes{oracle: oracle, byPath: byPath, byKind: map[string]mean{}, epoch: 1}
}

func (r *runTimes) observe(t *task) {
	var sample int
	if t.path != nil {
		r.byPath.Observe(t.path, t.took)
		r.paths++
		sample = r.paths
	} else {
		m := r.byKind[t.kind]
		m.observe(t.took)
		r.byKind[t.kind], sample = m, int(m.count)
	}
	if bits.OnesCount(uint(sample)) == 1 {
		r.epoch++
	}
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

	// From this place in a queue on, forecasts have more slack, and a task's run
	// time is estimated once in each epoch of runTimes. Errors in so many
	// estimates largely cancel out.
	far      = 256
	farSlack = 8

	// Renewing a task's forecast renews those of all its inputs. So after its first
	// few renewals, a task sits out one forecast for each manyInputs that it has.
	manyInputs   = 256
	freeRenewals = 8
)

// An outlook is what was last forecast of a task.
type outlook struct {
	expected   time.Duration // its start
	takes      time.Duration
	epoch      int // in which takes was estimated
	renewals   int
	restsUntil int // a count of its node's forecasts
}

// forecast tells the core when the inputs of n's tasks will be requested, if the
// first of those tasks starts now.
func (s *simulation) forecast(n *node) {
	n.forecasts++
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
		if (drift > left/farSlack || i < far && drift > left/slack) && n.forecasts > j.restsUntil {
			s.renew(t, at)
		}
		if i < far || j.epoch != s.times.epoch {
			j.takes, j.epoch = s.times.expect(&s.w.tasks[t]), s.times.epoch
		}
		at = deferral.Add(at, j.takes)
	}
}

func (s *simulation) renew(t int, at time.Duration) {
	j := &s.jobs[t]
	j.expected = at
	j.renewals++
	if j.renewals >= freeRenewals {
		j.restsUntil = j.node.forecasts + len(j.replicas)/manyInputs
	}
	for _, r := range j.replicas {
		if r.first == t && r.progress == unsent && !r.asked {
			s.core.Expect(s.now, r.slot(), at)
		}
	}
}
