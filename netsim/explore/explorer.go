package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parley/parley/internal/schedule"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore/internal/search"
	"github.com/parley/parley/netsim/trace"
)

// A Scenario makes fresh state, passes opt to one [netsim.Run] (or to anything
// that takes netsim options), and checks the result. It is called for each schedule,
// for some more than once, and concurrently only under [Parallel]. It must behave the
// same under the same choices. One that gives opt to no run, or to several, [Fails].
type Scenario func(ctx context.Context, opt netsim.Option) error

// An explorer is the state of one search.
type explorer struct {
	settings
	scenario Scenario
	pools    []choice.Pool // by worker

	// A test sets these.
	progress func(runs int)
	log      func(format string, args ...any)
	watch    func(*call, driver) // follows each call of the scenario, however it ends

	totals
	lines      bool // runs name the lines at which a deadlock's goroutines wait
	needsLines bool // the scenario tells deadlocks apart by those

	failure *trace.Recorder // of the run that is reported, once it is shrunk
}

// totals are what the runs of a search have shown.
type totals struct {
	tried      int
	stepsTaken int
	struck     tally
	warning    string // the first that a run gave
	drew       bool   // a node drew from Rand, under a seed that the search gave
	drewSeeded bool   // or under the scenario's own
	timed      bool   // a node read its clock after a wait
	firstCut   *trial
	cutRuns    int
	cutSteps   int
	growth     growth
	retried    bool // timers fired early so often in one run that they may do so for ever
	stopped    bool // by the context
	stuck      bool // in a run that seemed never to end
}

// forget starts the totals afresh, for another search of the same scenario.
func (x *explorer) forget() { x.totals = totals{struck: tally{}} }

const maxCutSteps = 2_000_000

// explore sets up an explorer, and reports what search does with it.
func (m method) explore(s Scenario, opts []Option, search func(*explorer) *Report) Report {
	settings, err := m.settings(opts)
	if s == nil {
		err = errors.New("explore: the scenario is nil")
	}
	if err != nil {
		return Report{Err: err}
	}
	x := &explorer{settings: settings, scenario: s, pools: make([]choice.Pool, settings.workers)}
	x.forget()
	defer func() {
		for i := range x.pools {
			x.pools[i].Close()
		}
	}()
	r := search(x)
	if x.needsLines {
		x.forget()
		r = search(x)
	}
	return *r
}

func (x *explorer) report(v Verdict, err error) *Report {
	return &Report{Verdict: v, Runs: x.tried, Err: err, Warning: x.warning}
}

// next tries one more schedule. It returns a Report if that ends the search. The trial
// before it, if not nil, had the same strategy, and is overwritten.
func (x *explorer) next(ctx context.Context, s strategy, before *trial) (*trial, *Report) {
	if ctx.Err() != nil {
		return nil, x.interrupted(ctx)
	}
	t := before
	if t == nil || t == x.firstCut {
		t = x.newTrial(0, variant{seed: x.seed}, s)
	} else {
		t.rewind()
	}
	x.run(ctx, t)
	if x.count(ctx, t) {
		return t, nil
	}
	return t, x.judge(ctx, t)
}

// countCall adds a call to the totals, unless the end of the context has spoilt it.
func (x *explorer) countCall(ctx context.Context, c *call) (counted bool) {
	if ctx.Err() != nil {
		return false
	}
	x.tried++
	if x.warning == "" {
		x.warning = c.warning()
	}
	if x.progress != nil {
		x.progress(x.tried)
	}
	return true
}

// count adds a trial to the totals, and reports whether the search goes on.
func (x *explorer) count(ctx context.Context, t *trial) bool {
	if !x.countCall(ctx, &t.call) {
		return false
	}
	x.struck.addTrial(t)
	x.stepsTaken += len(t.choices)
	x.timed = x.timed || t.timed
	if t.ending.Drew {
		x.drew, x.drewSeeded = x.drew || !t.ending.Seeded, x.drewSeeded || t.ending.Seeded
	}
	x.retried = x.retried || x.timeouts == unlimited && t.early >= manyTimeouts
	switch {
	case t.misuse() != nil || t.blocked() || t.broken != nil:
		return false
	case t.cut:
		x.firstCut = cmp.Or(x.firstCut, t)
		x.cutRuns++
		x.cutSteps += min(x.steps, maxCutSteps)
		return x.cutSteps < maxCutSteps
	}
	return t.err == nil
}

func (x *explorer) interrupted(ctx context.Context) *Report {
	x.stopped = true
	return x.unfinished(fmt.Errorf("the search was stopped: %w", context.Cause(ctx)))
}

// manyTimeouts is how many early timers in one run suggest a loop that retries.
const manyTimeouts = 10

// unfinished reports a search that ran out of runs or time.
func (x *explorer) unfinished(why error) *Report {
	if x.growth.endless() {
		why = fmt.Errorf("%w; %v", why, x.growth)
	}
	if x.retried {
		why = fmt.Errorf("%w; timers fired early %d times or more in one run, so try bounding them with MaxTimeouts", why, manyTimeouts)
	}
	return x.report(Incomplete, why)
}

// judge reports on the trial that ended the search.
func (x *explorer) judge(ctx context.Context, t *trial) *Report {
	var d *search.Divergence
	switch {
	case t.blocked(): // even if the end of the context has freed it
		r := x.blocked(&t.call, t.schedule())
		if slices.ContainsFunc(t.decisions, func(d schedule.Decision) bool { return d.Kind == choice.Crash || d.Kind == choice.CrashBefore }) {
			r.note = "A node crashed at a Send, Store or Shared, where its goroutine runs only its deferred calls. If it holds a mutex there, unlock that with defer."
		}
		return r
	case ctx.Err() != nil:
		return x.interrupted(ctx)
	case t.misuse() != nil:
		return x.report(Fails, t.misuse())
	case errors.As(t.broken, &d):
		if d.Inside {
			return x.diverged(t, d.Event, "did not send the same messages as before")
		}
		return x.diverged(t, d.Event, "did not leave the same steps possible as before")
	case t.cut:
		return x.cutShort()
	}
	return x.fail(ctx, t)
}

// blocked reports a run in which a process blocked outside netsim. Each further run
// would wait for the watchdog, so it is not shrunk.
func (x *explorer) blocked(c *call, schedule string) *Report {
	err := c.err
	if err == nil || !strings.Contains(err.Error(), "blocked outside netsim") { // the scenario hid it
		err = c.ending.Err
	}
	r := x.report(Fails, err)
	r.Schedule = schedule
	return r
}

func (x *explorer) cutShort() *Report {
	t := x.firstCut
	text := fmt.Sprintf("%d of the runs were cut short at MaxSteps(%d)", x.cutRuns, x.steps)
	switch {
	case errors.Is(t.ending.Err, choice.ErrBurst):
		text += "; in the first, " + choice.ErrBurst.Error()
	case x.timeouts == unlimited && t.early > 0:
		text += "; timers fired early, and may keep the program going, so bound them with MaxTimeouts"
	default:
		text += "; unless the program needs more steps, something keeps it going, such as a ticker beside a wait that nobody answers"
	}
	if waiting := t.ending.Waiting; len(waiting) > 0 {
		text += "\nWhen the first was cut:" + sim.ListWaiters(waiting, len(waiting))
	}
	return x.report(Incomplete, errors.New(text))
}

func (x *explorer) diverged(t *trial, step int, how string) *Report {
	where := "the start of the run"
	if step >= 0 && step < len(t.choices) {
		where = fmt.Sprintf("step %d (%s)", step+1, schedule.Describe(t.choices[step]))
	}
	return x.report(Diverged, fmt.Errorf("under the same choices, %s %s; %s", where, how, usualCauses))
}

const usualCauses = "the usual causes are ranging over a map, the wall clock, global randomness, and state kept between runs"

// repeat runs the choices of t again, and returns a Report if the run differs.
func (x *explorer) repeat(ctx context.Context, t *trial) *Report {
	again, strays := x.again(t), new(strayWatch)
	again.audit.Sent = strays.note
	x.run(ctx, again)
	if ctx.Err() != nil {
		return x.interrupted(ctx)
	}
	if err := strays.err(); err != nil {
		return x.report(Diverged, err)
	}
	for i := range max(len(t.digests), len(again.digests)) {
		if i >= min(len(t.digests), len(again.digests)) || t.choices[i] != again.choices[i] {
			return x.diverged(t, i-1, "did not leave the same steps possible as before")
		}
		if t.digests[i] != again.digests[i] {
			return x.diverged(t, i, "did not send the same messages as before")
		}
	}
	if !t.cut && (t.err == nil) != (again.err == nil) {
		return x.diverged(t, len(t.choices)-1, fmt.Sprintf("was the last, but the scenario returned %v once and %v once", t.err, again.err))
	}
	return nil
}

// fail confirms a failure and shrinks it.
func (x *explorer) fail(ctx context.Context, t *trial) *Report {
	if r := x.confirm(ctx, t); r != nil && r.Verdict == Diverged {
		return r
	}
	t = x.shrink(ctx, x.withLines(ctx, t))
	r := x.report(Fails, t.err)
	r.Schedule, r.Warning = t.schedule(), cmp.Or(t.warning(), r.Warning)
	x.draw(ctx, r, func(ctx context.Context, record netsim.Option) { x.run(ctx, x.again(t), record) })
	return r
}

// withLines returns the failure t with the lines of its deadlock, if it has one. Later
// runs name their lines too.
func (x *explorer) withLines(ctx context.Context, t *trial) *trial {
	x.lines = true
	if !t.audit.SkipLines || len(t.ending.Waiting) == 0 {
		return t
	}
	// A search that has just run out of time still has a failure to explain.
	again := x.run(context.WithoutCancel(ctx), x.again(t))
	if again.err == nil {
		x.needsLines = true
		return t
	}
	return again
}

// confirmations is how often a run is repeated where nothing else would show a
// divergence. Once is too few: a small map often keeps its order by chance.
const confirmations = 4

// confirm repeats t several times, and returns a Report if a run differs. A run that
// was cut short is dear to repeat, and already rules out Holds.
func (x *explorer) confirm(ctx context.Context, t *trial) (r *Report) {
	for i := 0; i < confirmations && r == nil && !t.cut; i++ {
		r = x.repeat(ctx, t)
	}
	return r
}
