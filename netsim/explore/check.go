package explore

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

const (
	progressEvery  = 5 * time.Second
	deadlineMargin = 10 * time.Second // the most that a search leaves its test, to report in
)

// Check is [Exhaust] as a test: any verdict but [Holds] fails t. A failure prints
// the error, the transcript of the shrunk run, and the line that replays it. Its
// diagram goes to the test's artifact folder, which go test -artifacts keeps.
//
// Check samples first: up to 1,000 schedules of a small program, and at least 20 of any. That
// is a net for state that nodes share without [netsim.Node.Shared], and it finds a
// common failure that a long search would reach late. A long search logs its progress
// under go test -v, and stops as [Incomplete] shortly before the test's deadline.
//
// The scenario should return its error. One that calls t.Error or t.Fatal instead
// ends the search with a schedule that is not shrunk, and no transcript.
func Check(t testing.TB, s Scenario, opts ...Option) {
	t.Helper()
	exhaustive.check(t, s, opts, func(ctx context.Context, x *explorer) (r *Report, passes bool) {
		r = x.sampleFirst(ctx)
		if r == nil {
			r = x.exhaust(ctx)
		}
		return r, r.Verdict == Holds
	})
}

// firstSample is the size of the sample with which Check begins. A map of two keys keeps
// its order seven times in eight, so it takes many repeats to show that the order matters.
var firstSample = sampleSize{runs: 1000, least: 20, steps: 12_000, time: 10 * time.Second, repeats: 64}

// sampleFirst returns a Report if a sample settles the test.
func (x *explorer) sampleFirst(ctx context.Context) *Report {
	r := x.sample(ctx, firstSample, noRuns)
	if r.Verdict == Incomplete {
		x.forget()
		return nil
	}
	if r.page != "" && !x.needsLines && x.seemsToHold(ctx, firstSample.steps) {
		r.note = "Only a sampled schedule showed this, so nodes probably share state without Node.Shared."
	}
	return r
}

// CheckSample is [Sample] as a test. It passes if nothing has failed when its runs
// are used up. If the test's deadline stops it sooner, it passes only after 1,000 runs or
// ten seconds. It logs how many runs it made and which faults struck, so that a pass in
// which nothing happened shows.
//
// It fails t on [Fails] and [Diverged], with the same output as [Check]. It also
// fails on a bad option, and if [MaxSteps] cut a run short, since nothing checked that run.
func CheckSample(t testing.TB, s Scenario, opts ...Option) {
	t.Helper()
	sampling.check(t, s, opts, func(ctx context.Context, x *explorer) (*Report, bool) {
		began := time.Now()
		return x.usedUp(x.sample(ctx, exactly(x.runs), halfTheRuns), began)
	})
}

// CheckSeeds is [Seeds] as a test. It passes, fails and logs as [CheckSample] does.
// It also fails if the test's deadline finds it in a run that has lasted far longer
// than any before it, since that run might never end.
func CheckSeeds(t testing.TB, s Scenario, opts ...Option) {
	t.Helper()
	seeding.check(t, s, opts, func(ctx context.Context, x *explorer) (*Report, bool) {
		began := time.Now()
		return x.usedUp(x.seeds(ctx), began)
	})
}

// usedUp reports whether a search that cannot hold has done enough. One that the deadline
// stops may have had only the margin that the test before it left, and so have tried next to nothing.
func (x *explorer) usedUp(r *Report, began time.Time) (*Report, bool) {
	if r.Verdict == Incomplete && x.cutRuns > 0 {
		return x.cutShort(), false
	}
	starved := x.stopped && r.Runs < sampling.runs && time.Since(began) < deadlineMargin
	return r, r.Verdict == Incomplete && r.Runs > 0 && !x.stuck && !starved
}

// check runs a search as a test.
func (m method) check(t testing.TB, s Scenario, opts []Option, search func(context.Context, *explorer) (r *Report, passes bool)) {
	t.Helper()
	ctx, cancel := beforeDeadline(t)
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var done *explorer
	passes := false
	report := m.explore(s, opts, func(x *explorer) (r *Report) {
		done, x.log, x.progress, x.watch = x, t.Logf, logProgress(t, "runs"), x.watchTest(t, stop)
		x.title = cmp.Or(x.title, t.Name())
		r, passes = search(ctx, x)
		return r
	})
	switch {
	case errors.Is(context.Cause(ctx), errTestFailed):
	case passes:
		t.Logf("explore: %s", done.describePass(report))
	default:
		text := report.summary()
		if report.page != "" {
			text += "\n\n" + transcript(done.failure) + "\n" + savePage(t, report.page)
		}
		if report.Schedule != "" {
			text += "\n" + replayHint(report.Schedule)
		}
		t.Errorf("explore: %s", text)
	}
}

func (x *explorer) describePass(r Report) string {
	if r.Verdict == Holds {
		return r.String()
	}
	text := "no failure in " + counted(r.Runs, "run", "runs")
	if x.stopped {
		text += ", when the test's deadline was near"
	}
	return text + "; " + x.struck.String() + r.remarks()
}

var errTestFailed = errors.New("the scenario failed the test by itself; return an error instead, to have the run shrunk and shown")

// watchTest returns the watch that gives the schedule and stops the search if the
// scenario fails t and returns no error. That cannot be shrunk, since t stays failed.
func (x *explorer) watchTest(t testing.TB, stop context.CancelCauseFunc) func(*call, driver) {
	var failed atomic.Bool
	failed.Store(t.Failed())
	return func(c *call, d driver) {
		if failed.Load() || !t.Failed() || failed.Swap(true) || c.err != nil || !c.began {
			return
		}
		stop(errTestFailed)
		if x.workers > 1 {
			t.Errorf("explore: %v\nUnder Parallel there is no telling which run did it.", errTestFailed)
		} else {
			t.Errorf("explore: %v\n%s", errTestFailed, replayHint(d.schedule()))
		}
	}
}

// savePage writes a diagram to the test's artifact folder, and says where it is.
func savePage(t testing.TB, page string) string {
	path, err := writeNew(t.ArtifactDir(), page)
	if err != nil {
		return fmt.Sprintf("The diagram could not be written: %v", err)
	}
	if keep := flag.Lookup("test.artifacts"); keep != nil && keep.Value.String() != "true" {
		return fmt.Sprintf("The diagram is in %s until the test ends; go test -artifacts keeps it.", path)
	}
	return "The diagram is in " + path
}

// writeNew writes a page under a name that no earlier failure of the test has taken.
func writeNew(dir, page string) (path string, err error) {
	for n := 1; ; n++ {
		path = filepath.Join(dir, fmt.Sprintf("failure-%d.html", n))
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "", err
		}
		_, err = f.WriteString(page)
		return path, errors.Join(err, f.Close())
	}
}

// beforeDeadline returns a context that ends in time for the test to report.
func beforeDeadline(t testing.TB) (context.Context, context.CancelFunc) {
	deadline, ok := deadlineOf(t)
	if !ok {
		return context.WithCancel(context.Background())
	}
	margin := min(time.Until(deadline)/10, deadlineMargin)
	return context.WithDeadlineCause(context.Background(), deadline.Add(-margin),
		errors.New("the test's deadline is near; raise go test -timeout, or make the scenario smaller"))
}

func deadlineOf(t testing.TB) (deadline time.Time, ok bool) {
	// Deadline panics inside testing/synctest, whose clock could not meet it anyway.
	defer func() { _ = recover() }()
	if t, has := t.(interface{ Deadline() (time.Time, bool) }); has {
		return t.Deadline()
	}
	return deadline, false
}

// logProgress returns the function that logs, now and then, how many of a unit have been tried.
func logProgress(t testing.TB, unit string) func(count int) {
	if !testing.Testing() || !testing.Verbose() {
		return nil
	}
	began := time.Now()
	next := progressEvery
	return func(count int) {
		if spent := time.Since(began); spent >= next {
			next = spent + progressEvery
			t.Logf("explore: %d %s in %v, and no failure yet", count, unit, spent.Round(time.Second))
		}
	}
}
