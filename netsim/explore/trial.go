package explore

import (
	"context"
	"errors"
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
	// done describes the step, and whether it was a timer that had to wait for all else.
	done(c choice.Choice, s choice.Step, forced bool) error
	// end is called after a run that was not cut short.
	end() error
}

// A trial is one run of a scenario: a choice.Chooser that holds a strategy to the
// limits, and notes what happened.
type trial struct {
	call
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
	sends   int // messages that could have been lost

	choices []choice.Choice
	digests []uint64 // of the steps that completed
	faults  []choice.Fault

	cut    bool  // by MaxSteps
	broken error // from the strategy
}

var errCut = errors.New("the run was cut short by MaxSteps")

// try runs the scenario once, on the goroutine that leads the search.
func (x *explorer) try(ctx context.Context, s strategy, also ...netsim.Option) *trial {
	return x.tryOn(ctx, 0, s, also...)
}

func (x *explorer) tryOn(ctx context.Context, worker int, s strategy, also ...netsim.Option) *trial {
	t := &trial{limits: &x.settings, strategy: s, left: x.budget, pool: &x.pools[worker]}
	t.recorder = schedule.Record(t)
	x.invoke(ctx, &t.call, t, also)
	return t
}

func (t *trial) configure(c *sim.Config) error {
	return choice.Use(c, t.recorder)
}

func (t *trial) schedule() string { return t.recorder.String() }

// length is the number of steps, besides the nodes' starts.
func (t *trial) length() int { return max(len(t.choices)-t.nodes, 0) } // a run may end before all have started

// blocked reports whether a step never ended, because it waited outside netsim.
func (t *trial) blocked() bool { return len(t.digests) < len(t.choices) }

func (t *trial) Begin(g topology.Graph) (choice.Plan, error) {
	t.nodes, t.began = g.Len(), true
	// A broadcast is no endless loop, however few steps are allowed.
	burst := max(t.limits.steps, 100_000) + t.nodes
	return choice.Plan{Seed: t.limits.seed, Lossy: t.limits.drops > 0, Burst: burst, Pool: t.pool}, nil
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
	if t.cut = len(t.choices)-t.nodes >= t.limits.steps; t.cut {
		return 0, errCut
	}
	i, err := t.strategy.choose(allowed)
	if t.broken = err; err != nil || i < 0 {
		return i, err
	}
	chosen := allowed[i]
	t.choices = append(t.choices, chosen)
	t.forced = chosen.Kind == choice.Fire && t.left.timeouts == 0
	if chosen.Kind == choice.Fire && early {
		if t.early++; t.left.timeouts > 0 {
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
	var left *int
	switch f.Kind {
	case choice.Mortal:
		left = &t.left.crashes
	case choice.Drop:
		left = &t.left.drops
		t.sends++
	}
	if t.broken != nil || left != nil && *left == 0 {
		return false
	}
	happens, err := t.strategy.fault(f)
	if t.broken = err; !happens {
		return false
	}
	if left != nil {
		*left--
	}
	t.faults = append(t.faults, f)
	return true
}

func (t *trial) Done(s choice.Step) {
	c := t.choices[len(t.choices)-1]
	t.digests = append(t.digests, digest(c, s))
	t.cut = t.cut || s.Burst
	// Whether a timer is early depends on every other step.
	s.Global = s.Global || c.Kind == choice.Fire && t.limits.timeouts != unlimited
	if t.broken == nil {
		t.broken = t.strategy.done(c, s, t.forced)
	}
}

func digest(c choice.Choice, s choice.Step) uint64 { return sim.Mix(sim.Mix(c.ID, s.Shape), s.Content) }

func (t *trial) End() error {
	if t.broken == nil && !t.cut && !t.blocked() {
		t.broken = t.strategy.end()
	}
	return nil
}

func (*trial) Pick(choice.Fault) int { return 0 }
