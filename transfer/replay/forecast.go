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

// Forecasting every task at every step would take quadratic time. So a node's
// queue is cut into zones, and the further ones are done less often and less exactly.
var zones = [...]struct {
	start int // the place in the queue

	// The zone is done once in every 1/rate of the tasks up to its end.
	rate int

	// A long stall or a new kind of task upsets the whole queue, which would then
	// look overdue. So the zone is also done at once, up to so many times for a
	// node, if its first task is out by 1/upset of its time left.
	extra int

	// A forecast stands until it is out by more than 1/slack of its time left.
	// Telling the core of every small drift would be most of a replay's work.
	slack time.Duration
}{
	{start: 0, slack: 32},
	{start: 16, rate: 16, extra: 64, slack: 32},
	{start: 256, rate: 4, extra: 8, slack: 8},
}

const (
	upset = 4

	// Renewing a task renews all its inputs. So after its first few renewals, a
	// task sits out one forecast for each manyInputs that it has.
	manyInputs   = 256
	freeRenewals = 8
)

// An outlook is the state of one node's forecasts.
type outlook struct {
	forecasts     int
	credit, extra [len(zones)]int // earned at the zone's rate; passes used
}

func newOutlook(tasks int) (o outlook) {
	for z := range zones {
		o.credit[z] = tasks // the first forecast is of the whole queue
	}
	return o
}

// enter reports whether a forecast of a queue of so many tasks goes on into zone z.
func (o *outlook) enter(z, tasks int, isUpset bool) bool {
	if z+1 < len(zones) {
		tasks = min(tasks, zones[z+1].start)
	}
	switch {
	case o.credit[z] >= tasks:
	case isUpset && o.extra[z] < zones[z].extra:
		o.extra[z]++
	default:
		return false
	}
	o.credit[z] = 0
	return true
}

// forecast tells the core when the inputs of n's tasks will be requested, if the
// first of those tasks starts now.
func (s *simulation) forecast(n *node) {
	n.forecasts++
	for z := range zones {
		n.credit[z] += zones[z].rate
	}
	at, z := s.now, 0
	for i, t := range n.queue {
		j := &s.jobs[t]
		drift, left := (at - j.expected).Abs(), at-s.now
		if z+1 < len(zones) && i == zones[z+1].start {
			if z++; !n.enter(z, len(n.queue), drift > left/upset) {
				return
			}
		}
		if drift > left/zones[z].slack && n.forecasts > j.restsUntil {
			s.renew(t, at)
		}
		at = deferral.Add(at, s.times.expect(&s.w.tasks[t]))
	}
}

func (s *simulation) renew(t int, at time.Duration) {
	j := &s.jobs[t]
	j.expected = at
	if j.renewals++; j.renewals >= freeRenewals {
		j.restsUntil = j.node.forecasts + len(j.replicas)/manyInputs
	}
	for _, r := range j.replicas {
		if r.first == t && r.progress == unsent && !r.asked {
			s.core.Expect(s.now, r.slot(), at)
		}
	}
}
