package explore

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/parley/parley/internal/schedule"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A strategy makes the decisions of one run, among those that the limits allow.
type strategy interface {
	// choose is choice.Chooser's Choose. Its offer may be empty.
	choose(offer []choice.Choice) (int, error)
	fault(choice.Fault) (bool, error)
	number(choice.Fault) (int, error) // choice.Chooser's Pick
	// done describes the step, and whether it was a timer that had to wait for all else.
	done(c choice.Choice, s choice.Step, forced bool) error
	// end is called after a run that was not cut short.
	end() error
}

// A variant is what one run draws, where there would be too much to choose from. Its
// fields are those of a choice.Plan.
type variant struct{ seed, starts, waits uint64 }

// A trial is one run of a scenario: a choice.Chooser that holds a strategy to the
// limits, and notes what happened.
type trial struct {
	call
	variant
	limits   *settings
	strategy strategy
	recorder *schedule.Recorder
	pool     *choice.Pool

	nodes   int // 0 until the run begins
	left    budget
	allowed []choice.Choice
	forced  bool
	early   int // timers that fired while something else could happen
	kills   int // crashes between steps
	sends   int // messages that could have been lost or repeated

	choices   []choice.Choice
	digests   []uint64 // of the steps that completed
	decisions []schedule.Decision

	timed  bool  // a node read its clock after a wait
	cut    bool  // by MaxSteps
	broken error // from the strategy
}

var errCut = errors.New("the run was cut short by MaxSteps")

// try runs the scenario once, on the goroutine that leads the search.
func (x *explorer) try(ctx context.Context, seed uint64, s strategy, also ...netsim.Option) *trial {
	return x.run(ctx, x.newTrial(0, variant{seed: seed}, s), also...)
}

// again returns a trial that will repeat t.
func (x *explorer) again(t *trial) *trial { return x.newTrial(0, t.variant, t.guide()) }

func (x *explorer) newTrial(worker int, v variant, s strategy) *trial {
	t := &trial{limits: &x.settings, variant: v, strategy: s, left: x.budget, pool: &x.pools[worker]}
	t.recorder, t.audit.SkipLines = schedule.Record(t), !x.lines
	return t
}

// rewind makes t, whose result is no longer needed, ready for its strategy's next run.
func (t *trial) rewind() {
	*t = trial{
		call: call{audit: sim.Audit{SkipLines: t.audit.SkipLines}}, variant: t.variant,
		limits: t.limits, strategy: t.strategy, recorder: t.recorder, pool: t.pool, left: t.limits.budget,
		allowed: t.allowed, choices: t.choices[:0], digests: t.digests[:0],
	}
	t.recorder.Reset()
}

func (x *explorer) run(ctx context.Context, t *trial, also ...netsim.Option) *trial {
	x.invoke(ctx, &t.call, t, also)
	return t
}

func (t *trial) engine() sim.Engine { return choice.Engine{Chooser: t.recorder} }

func (t *trial) schedule() string { return t.recorder.String() }

// length is the number of steps, besides the nodes' starts.
func (t *trial) length() int { return max(len(t.choices)-t.nodes, 0) } // a run may end before all have started

// order is a hash of the steps, in their order.
func (t *trial) order() (h uint64) {
	for _, d := range t.digests {
		h = sim.Mix(h, d)
	}
	return h
}

func (t *trial) Begin(g topology.Graph) (choice.Plan, error) {
	l := t.limits
	if len(l.mortal) > 0 && slices.Max(l.mortal) >= g.Len() {
		t.misused = fmt.Errorf("explore: CrashOnly names node %d, and the graph has %d nodes", slices.Max(l.mortal), g.Len())
		return choice.Plan{}, t.misused
	}
	t.nodes, t.began = g.Len(), true
	return choice.Plan{
		Seed: t.seed, Starts: t.starts, Waits: t.waits,
		Lossy: l.drops > 0, Duplicating: l.duplicates > 0, Restarts: l.restarts > 0,
		Halt: true, CrashBefore: l.crashes > 0, ExtraCopies: l.extraCopies, Audit: &t.audit, Pool: t.pool,
		// A broadcast is no endless loop, however few steps are allowed.
		Burst: min(max(l.steps, 100_000), math.MaxInt-t.nodes) + t.nodes,
	}, nil
}

func (t *trial) Choose(offer []choice.Choice) (int, error) {
	if t.broken != nil {
		return 0, t.broken
	}
	early := offer[0].Kind != choice.Fire
	allowed := offer
	if t.left.timeouts == 0 && early {
		t.allowed = slices.DeleteFunc(append(t.allowed[:0], offer...), func(c choice.Choice) bool { return c.Kind == choice.Fire })
		allowed = t.allowed
	}
	t.cut = len(t.choices)-t.nodes >= t.limits.steps
	if t.cut {
		return 0, errCut
	}
	i, err := t.strategy.choose(allowed)
	t.broken = err
	if err != nil || i < 0 {
		return i, err
	}
	chosen := allowed[i]
	t.choices = append(t.choices, chosen)
	t.forced = chosen.Kind == choice.Fire && t.left.timeouts == 0
	if chosen.Kind == choice.Fire && early {
		t.early++
		if t.left.timeouts > 0 {
			t.left.timeouts--
		}
	}
	if chosen.Kind == choice.Kill {
		t.kills++
		i += len(offer) - len(allowed)
	}
	return i, nil
}

func (t *trial) Fault(f choice.Fault) bool {
	if f.Kind == choice.Drop || f.Kind == choice.Duplicate && t.limits.drops == 0 {
		t.sends++
	}
	left := t.left.of(f.Kind)
	spared := f.Kind == choice.Mortal && t.limits.mortal != nil && !slices.Contains(t.limits.mortal, f.Node)
	if t.broken != nil || spared || left != nil && *left == 0 {
		return false
	}
	happens, err := t.strategy.fault(f)
	t.broken = err
	if !happens {
		return false
	}
	if left != nil {
		*left--
	}
	t.decisions = append(t.decisions, schedule.Decision{Question: schedule.Ask(f), Value: 1})
	return true
}

// of returns the count that a fault uses up, if there is one. A crash is paid for
// when its life is made mortal, so that it depends on no step of another node.
func (b *budget) of(kind choice.FaultKind) *int {
	switch kind {
	case choice.Mortal:
		return &b.crashes
	case choice.Return:
		return &b.restarts
	case choice.Drop:
		return &b.drops
	case choice.Duplicate:
		return &b.duplicates
	}
	return nil
}

func (t *trial) Pick(f choice.Fault) (value int) {
	if t.broken == nil {
		value, t.broken = t.strategy.number(f)
	}
	if value > 0 {
		t.decisions = append(t.decisions, schedule.Decision{Question: schedule.Ask(f), Value: value})
	}
	return value
}

func (t *trial) Done(s choice.Step) {
	c := t.choices[len(t.choices)-1]
	t.digests = append(t.digests, digest(c, s))
	t.cut, t.timed = t.cut || s.Burst, s.Timed
	// Whether a timer is early depends on every other step.
	s.Global = s.Global || c.Kind == choice.Fire && t.limits.timeouts != unlimited
	if t.broken == nil {
		t.broken = t.strategy.done(c, s, t.forced)
	}
}

func digest(c choice.Choice, s choice.Step) uint64 { return sim.Mix(c.ID^s.Shape, s.Content) }

func (t *trial) End() error {
	if t.broken == nil && !t.cut && len(t.digests) == len(t.choices) { // a step that blocked never ends
		t.broken = t.strategy.end()
	}
	return nil
}
