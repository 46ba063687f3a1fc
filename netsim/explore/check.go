package explore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/trace"
)

const (
	netRuns         = 20 // sampled schedules that follow a search that holds
	progressEvery   = 5 * time.Second
	transcriptLines = 200
)

// Check is [Exhaust] as a test: any verdict but [Holds] fails t. A failure prints
// the error, the transcript of the shrunk run, and the line that replays it.
//
// After a search that holds, Check samples 20 more schedules, as a net for state
// that nodes share without [netsim.Node.Shared]. A long search logs its progress
// under go test -v, and stops as [Incomplete] shortly before the test's deadline.
//
// The scenario should return its error. One that calls t.Error or t.Fatal instead
// ends the search with a schedule that is not shrunk, and no transcript.
func Check(t testing.TB, s Scenario, opts ...Option) {
	t.Helper()
	ctx, cancel := beforeDeadline(t)
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var details string
	report := explore(s, exhaustRuns, opts, func(x *explorer) Report {
		x.progress, x.scenario = logProgress(t), x.watchTest(t, stop)
		r := x.exhaust(ctx)
		if r.Verdict == Holds {
			if net := x.sample(ctx, netRuns); net.Verdict == Fails || net.Verdict == Diverged {
				r = net
				details = "\nOnly a sampled schedule showed this, so nodes probably share state without Node.Shared."
			}
		}
		if x.failure != nil {
			details += "\n\n" + x.transcript(context.WithoutCancel(ctx))
		}
		return *r
	})
	if errors.Is(context.Cause(ctx), errTestFailed) {
		return
	}
	if report.Verdict == Holds {
		t.Logf("explore: %v", report)
		return
	}
	replayLine := ""
	if report.Schedule != "" {
		replayLine = "\n" + replayHint(report.Schedule)
	}
	report.Schedule = ""
	t.Errorf("explore: %v%s%s", report, details, replayLine)
}

var errTestFailed = errors.New("the scenario failed the test by itself; return an error instead, to have the run shrunk and shown")

// watchTest returns the scenario, made to give its schedule and stop the search if
// it fails t and returns no error. That cannot be shrunk, since t stays failed.
func (x *explorer) watchTest(t testing.TB, stop context.CancelCauseFunc) Scenario {
	s, failed := x.scenario, t.Failed()
	return func(ctx context.Context, opt netsim.Option) (err error) {
		defer func() { // t.Fatal does not return
			if failed || !t.Failed() {
				return
			}
			if failed = true; err != nil || x.current.nodes == 0 {
				return
			}
			t.Errorf("explore: %v\n%s", errTestFailed, replayHint(x.current.recorder.String()))
			stop(errTestFailed)
		}()
		return s(ctx, opt)
	}
}

// beforeDeadline returns a context that ends in time for the test to report.
func beforeDeadline(t testing.TB) (context.Context, context.CancelFunc) {
	deadline, ok := deadlineOf(t)
	if !ok {
		return context.WithCancel(context.Background())
	}
	margin := min(time.Until(deadline)/10, 10*time.Second)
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

func logProgress(t testing.TB) func(runs int) {
	if !testing.Testing() || !testing.Verbose() {
		return nil
	}
	began := time.Now()
	next := progressEvery
	return func(runs int) {
		if spent := time.Since(began); spent >= next {
			next = spent + progressEvery
			t.Logf("explore: %d runs in %v, and no failure yet", runs, spent.Round(time.Second))
		}
	}
}

// transcript runs the shrunk failure once more, and returns the end of its trace.
func (x *explorer) transcript(ctx context.Context) string {
	var recorder trace.Recorder
	x.try(ctx, x.failure.guide(), recorder.Option())
	var text strings.Builder
	if err := recorder.WriteText(&text); err != nil {
		return fmt.Sprintf("no transcript: %v\n", err)
	}
	lines := strings.SplitAfter(text.String(), "\n")
	if skipped := len(lines) - 1 - transcriptLines; skipped > 0 {
		return fmt.Sprintf("(%d earlier events are left out)\n%s", skipped, strings.Join(lines[skipped:], ""))
	}
	return text.String()
}
