package schedule

import (
	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/topology"
)

// A Recorder is a Chooser that passes on another's decisions, and notes them. Its
// schedule is of the latest version, which replays with Halt and an Audit.
type Recorder struct {
	choice.Chooser
	schedule Schedule
	choice   choice.Choice
	hash     uint64   // of the starts
	hashes   []uint64 // after each later step
	needed   int      // steps up to the last that the fixed order would not take
}

// kept is how many steps a schedule lists even if the fixed order would take
// them, so that its check covers more of the program than the starts.
const kept = 3

// Record returns a Recorder of c, for one run.
func Record(c choice.Chooser) *Recorder {
	return &Recorder{Chooser: c, schedule: Schedule{version: latestVersion}}
}

// Begin implements [choice.Chooser].
func (r *Recorder) Begin(g topology.Graph) (choice.Plan, error) {
	plan, err := r.Chooser.Begin(g)
	s := &r.schedule
	s.seed, s.lossy, s.duplicating, s.restarts, r.hash = plan.Seed, plan.Lossy, plan.Duplicating, plan.Restarts, uint64(g.Len())
	s.starts, s.waits = plan.Starts, plan.Waits
	return plan, err
}

// Choose implements [choice.Chooser].
func (r *Recorder) Choose(offer []choice.Choice) (int, error) {
	i, err := r.Chooser.Choose(offer)
	if err != nil || i < 0 {
		return i, err
	}
	r.choice = offer[i]
	if r.choice.Kind == choice.Start {
		return i, nil
	}
	s := step{kind: r.choice.Kind, node: r.choice.Node, from: r.choice.From}
	for _, c := range offer[:i] {
		if s.fits(c) {
			s.rank++
		}
	}
	r.schedule.steps = append(r.schedule.steps, s)
	if i != FixedOrder(offer) {
		r.needed = len(r.schedule.steps)
	}
	return i, nil
}

// Fault implements [choice.Chooser].
func (r *Recorder) Fault(f choice.Fault) bool {
	happens := r.Chooser.Fault(f)
	if happens && f.Kind != choice.Mortal {
		r.schedule.decisions = append(r.schedule.decisions, Decision{Ask(f), 1})
	}
	return happens
}

// Pick implements [choice.Chooser].
func (r *Recorder) Pick(f choice.Fault) int {
	value := r.Chooser.Pick(f)
	if value > 0 {
		r.schedule.decisions = append(r.schedule.decisions, Decision{Ask(f), value})
	}
	return value
}

// Done implements [choice.Chooser].
func (r *Recorder) Done(s choice.Step) {
	r.Chooser.Done(s)
	if r.choice.Kind == choice.Start {
		r.hash = fold(r.hash, r.choice, s)
	} else {
		r.hashes = append(r.hashes, fold(r.hashAfter(len(r.hashes)), r.choice, s))
	}
}

func (r *Recorder) hashAfter(steps int) uint64 {
	if steps == 0 {
		return r.hash
	}
	return r.hashes[steps-1]
}

// Len returns how many steps must be listed, because the fixed order would not take them all.
func (r *Recorder) Len() int { return r.needed }

// String returns the schedule string of the run so far. It leaves out the last
// steps, as far as the fixed order would take them anyway.
func (r *Recorder) String() string {
	s := r.schedule
	done := min(max(r.needed, kept), len(r.hashes))
	// A step that never completed, because it blocked, is listed but not hashed.
	s.steps = s.steps[:max(done, r.needed)]
	s.check = s.seal(r.hashAfter(done))
	return s.String()
}

// Cyclic returns the schedule string of a run whose steps, after so many besides the
// nodes' starts, were one lap of a cycle. It lists them all.
func (r *Recorder) Cyclic(beforeCycle int) string {
	s := r.schedule
	s.cyclic, s.beforeCycle = true, beforeCycle
	s.check = s.seal(r.hashAfter(len(r.hashes)))
	return s.String()
}

// Reset forgets the run, and keeps its memory for another.
func (r *Recorder) Reset() {
	empty := Schedule{version: latestVersion, steps: r.schedule.steps[:0]}
	*r = Recorder{Chooser: r.Chooser, schedule: empty, hashes: r.hashes[:0]}
}
