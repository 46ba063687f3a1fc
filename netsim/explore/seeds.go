package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/parley/parley/internal/schedule"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/fault"
	"github.com/parley/parley/internal/sim/virtual"
	"github.com/parley/parley/netsim"
)

// Seeds runs s in virtual time, once for each of [MaxRuns] seeds that follow from
// [Seed]. The option that it gives the scenario stands for [netsim.Virtual] and
// [netsim.Seed]. Delays and faults are the scenario's to add: [netsim.Jitter], and
// above all [netsim.Chaos]. Without Jitter, the seed still varies the order of messages
// that arrive at the same instant. It never returns [Holds]; in a test, use [CheckSeeds].
//
// Some seeds that pass are run twice, and the verdict is [Diverged] if the two runs differ.
//
// A failure is run again to confirm it, and then shrunk. Seeds takes out the faults of
// Chaos, shortens the rest and tries other seeds, for as long as the first line of the
// error stays the same apart from its numbers. The Report's text begins with the faults
// that are left, and its Schedule holds them and the seed.
//
// Options that choose steps or faults, such as [MaxCrashes], are refused. A scenario
// that gives its run a seed of its own [Fails]. One that might never end should give
// its run a [netsim.MaxTime].
func Seeds(ctx context.Context, s Scenario, opts ...Option) Report {
	return seeding.explore(s, opts, func(x *explorer) *Report { return x.seeds(ctx) })
}

var seeding = method{"Seeds", 1000, map[string]string{
	"MaxSteps":      "give the run netsim.MaxTime or netsim.MaxMessages",
	"MaxTimeouts":   "timers fire when their time comes, so give the run netsim.Jitter or netsim.Chaos",
	"MaxCrashes":    "give the run netsim.Chaos or netsim.Crash",
	"MaxRestarts":   "give the run netsim.Chaos or netsim.Restart",
	"CrashOnly":     "netsim.Chaos strikes any node, and netsim.Crash and netsim.Restart the one that they name",
	"MaxDrops":      "give the run netsim.Drop or netsim.Chaos",
	"MaxDuplicates": "give the run netsim.Duplicate",
	"Unreduced":     "it does not order steps, so leave that out",
	"MaxStates":     statesOnly,
	"MaxMemory":     statesOnly,
}}

// A timedPlan says how one run in virtual time is to go.
type timedPlan struct {
	seed   uint64
	script *[]fault.Fault // nil if Chaos draws the faults

	// Shrinking makes Chaos, or the whole run, end early. 0 changes nothing.
	calmFrom, giveUpAt time.Duration

	sent func(sim.Sending) // optional
	pool *virtual.Pool     // optional
}

func scripted(seed uint64, script []fault.Fault) timedPlan {
	return timedPlan{seed: seed, script: &script}
}

// A timedRun is one run of a scenario in virtual time, and its engine.
type timedRun struct {
	call
	timedPlan
	config   sim.Config
	nodes    int
	diverged error         // why it would not go the same way again
	took     time.Duration // in real time
}

var errOwnSeed = errors.New("explore: the scenario gives its run a netsim.Seed, so every run of Seeds would be the same; give explore.Seed to Seeds instead")

func (t *timedRun) engine() sim.Engine { return t }

// Drive implements [sim.Engine].
func (t *timedRun) Drive(ctx context.Context, r *sim.Run) error {
	if r.Seeded {
		t.misused = errOwnSeed
		return t.misused
	}
	t.began, t.nodes = true, r.Graph.Len()
	r.Seed, r.Script, r.Audit = t.seed, t.script, &t.audit
	if t.calmFrom > 0 && r.Chaos != nil {
		r.Chaos = &fault.Chaos{Period: r.Chaos.Period, Until: min(r.Chaos.Until, t.calmFrom)}
	}
	if t.giveUpAt > 0 && (r.MaxTime == nil || t.giveUpAt < *r.MaxTime) {
		r.MaxTime = &t.giveUpAt
	}
	err := virtual.Engine{Pool: t.pool}.Drive(ctx, r)
	t.config = r.Config
	return err
}

// faults returns those of Chaos that have struck.
func (t *timedRun) faults() []fault.Fault { return t.ending.Struck }

func (t *timedRun) schedule() string {
	return schedule.Timed(t.nodes, t.seed, t.faults(), t.audit.Course).String()
}

// again returns the plan that repeats the run, as its schedule would.
func (t *timedRun) again() timedPlan { return scripted(t.seed, t.faults()) }

func (x *explorer) runTimed(ctx context.Context, p timedPlan, also ...netsim.Option) *timedRun {
	t, began := &timedRun{timedPlan: p}, time.Now()
	t.audit.Sent = p.sent
	x.invoke(ctx, &t.call, t, also)
	t.took = time.Since(began)
	return t
}

func (x *explorer) seeds(ctx context.Context) *Report {
	if ctx.Err() != nil {
		return x.interrupted(ctx)
	}
	var longest time.Duration
	began := time.Now()
	t := sweep(ctx, x.workers, 0, x.runs, func(ctx context.Context, worker, n int) *timedRun {
		return x.trySeed(ctx, worker, n)
	}, func(t *timedRun) bool {
		if !x.countCall(ctx, &t.call) || t.misuse() != nil {
			return false
		}
		x.struck.addTimed(&t.config, &t.ending)
		longest = max(longest, t.took)
		return t.err == nil && t.diverged == nil && !t.blocked()
	})
	switch {
	case t == nil:
		return x.report(Incomplete, nil)
	case t.blocked(): // even if the end of the context has freed it
		return x.blocked(&t.call, t.schedule())
	case ctx.Err() != nil && t.took > max(time.Second, 10*longest, time.Since(began)/10):
		return x.neverEnded(ctx, t)
	case ctx.Err() != nil:
		return x.interrupted(ctx)
	case t.misuse() != nil:
		return x.report(Fails, t.misuse())
	case t.diverged != nil:
		return x.report(Diverged, t.diverged)
	}
	if r := x.confirmSeed(ctx, t); r != nil {
		return r
	}
	t = x.shrinkFaults(ctx, t)
	r := x.report(Fails, t.err)
	r.Schedule, r.Warning, r.faults = t.schedule(), cmp.Or(t.warning(), r.Warning), describeFaults(t.faults())
	x.draw(ctx, r, func(ctx context.Context, record netsim.Option) { x.runTimed(ctx, t.again(), record) })
	return r
}

// neverEnded reports a search whose time went into a run that was far longer than any
// before it. That may be a program which never recovers, so it must not pass.
func (x *explorer) neverEnded(ctx context.Context, t *timedRun) *Report {
	x.stuck = true
	r := x.interrupted(ctx)
	r.Err = fmt.Errorf("the run with seed %d had not ended after %v; if it might never end, give it a netsim.MaxTime; %w", t.seed, t.took.Round(time.Second), r.Err)
	if waiting := t.ending.Waiting; len(waiting) > 0 {
		r.Err = fmt.Errorf("%w\nWhen it was stopped:%s", r.Err, sim.ListWaiters(waiting, len(waiting)))
	}
	return r
}

// confirmSeed repeats a failure as its schedule would, and returns a Report if a run differs.
func (x *explorer) confirmSeed(ctx context.Context, t *timedRun) *Report {
	for range confirmations {
		again := x.runTimed(ctx, t.again())
		if ctx.Err() != nil {
			return nil
		}
		then := "another course"
		switch {
		case again.err == nil:
			then = "no error"
		case wayOf(again.err) != wayOf(t.err):
			then = fmt.Sprintf("the error %q", firstLine(again.err))
		case again.ending.Elapsed == t.ending.Elapsed && again.audit.Course == t.audit.Course:
			continue
		}
		return x.report(Diverged, fmt.Errorf("seed %d failed, but a repeat had %s; %s. The failure was: %w", t.seed, then, usualCauses, t.err))
	}
	return nil
}

// describeFaults counts the faults, and gives a line to each. It is empty if there are none.
func describeFaults(faults []fault.Fault) string {
	if len(faults) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString(counted(len(faults), "fault", "faults") + ":")
	for _, f := range faults {
		fmt.Fprintf(&b, "\n\tat %v, %v", f.From, f)
	}
	return b.String()
}
