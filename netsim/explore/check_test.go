package explore_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
)

// A spy is a test that keeps what it is told.
type spy struct {
	testing.TB
	deadline     time.Time
	logs, errors strings.Builder
}

func (s *spy) Logf(format string, args ...any)   { fmt.Fprintf(&s.logs, format+"\n", args...) }
func (s *spy) Errorf(format string, args ...any) { fmt.Fprintf(&s.errors, format+"\n", args...) }
func (s *spy) Failed() bool                      { return s.errors.Len() > 0 }
func (s *spy) Deadline() (time.Time, bool)       { return s.deadline, !s.deadline.IsZero() }

func TestCheckPasses(t *testing.T) {
	t.Parallel()
	explore.Check(t, counter(true))
	synctest.Test(t, func(t *testing.T) { explore.Check(t, counter(true)) })
}

func TestCheckExplainsAFailure(t *testing.T) {
	t.Parallel()
	s := &spy{TB: t}
	explore.Check(s, firstWins)
	got := s.errors.String()
	contains(t, got, " runs: node 2 came first", "greeting", "hello")
	line := regexp.MustCompile(`explore\.Replay\("(.*)"\)\n$`).FindStringSubmatch(got)
	if line == nil {
		t.Fatalf("no line to paste in:\n%s", got)
	}
	contains(t, fmt.Sprint(firstWins(t.Context(), explore.Replay(line[1]))), "node 2 came first")
}

func TestScenarioThatFailsTheTestByItself(t *testing.T) {
	t.Parallel()
	for name, then := range map[string]func(){"Error": func() {}, "Fatal": runtime.Goexit} {
		s := &spy{TB: t}
		var wg sync.WaitGroup
		wg.Go(func() {
			explore.Check(s, func(ctx context.Context, opt netsim.Option) error {
				if err := firstWins(ctx, opt); err != nil {
					s.Errorf("oh no")
					then()
				}
				return nil
			})
		})
		wg.Wait()
		got := s.errors.String()
		line := regexp.MustCompile(`^oh no\n.*return an error instead.*\n.*\n\texplore\.Replay\("(.*)"\)\n$`).FindStringSubmatch(got)
		if line == nil || strings.Contains(s.logs.String(), "Holds") {
			t.Fatalf("%s: got\n%s%s", name, got, &s.logs)
		}
		contains(t, fmt.Sprint(firstWins(t.Context(), explore.Replay(line[1]))), "node 2 came first")
	}
}

func TestCheckFailsOnIncomplete(t *testing.T) {
	t.Parallel()
	s := &spy{TB: t}
	explore.Check(s, counter(true), explore.MaxRuns(1))
	contains(t, s.errors.String(), "Incomplete after 1 run", "MaxRuns(1)", "use Sample")
}

func TestCheckCatchesUndeclaredSharing(t *testing.T) {
	t.Parallel()
	racy := func(ctx context.Context, opt netsim.Option) error {
		order := ""
		err := on(2, func(ctx context.Context, n *netsim.Node) error {
			err := n.Sleep(ctx, time.Second)
			order += fmt.Sprint(n.Index())
			return err
		})(ctx, opt)
		if err != nil {
			return err
		}
		return failsOn("10")(order)
	}
	expect(t, explore.Exhaust(t.Context(), racy), explore.Holds)
	expect(t, explore.Exhaust(t.Context(), racy, explore.Unreduced()), explore.Fails)
	s := &spy{TB: t}
	explore.Check(s, racy)
	contains(t, s.errors.String(), "the bug", "without Node.Shared")
}

func TestCheckStopsBeforeTheDeadline(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := &spy{TB: t, deadline: time.Now().Add(time.Minute)}
		explore.Check(s, func(ctx context.Context, opt netsim.Option) error {
			time.Sleep(time.Second) // each run takes a second of the bubble's clock
			return gather([]string{"ABCD", "EFGH", "IJKL"}, failsOn(""))(ctx, opt)
		})
		contains(t, s.errors.String(), "Incomplete", "deadline is near")
		if !time.Now().Before(s.deadline) {
			t.Error("the search ran past the deadline")
		}
		if shown := strings.Contains(s.logs.String(), "s, and no failure yet"); shown != testing.Verbose() {
			t.Errorf("progress shown: %v, under -v: %v", shown, testing.Verbose())
		}
	})
}

func TestCheckSampleSaysWhatStruck(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		s    explore.Scenario
		opts []explore.Option
		want string
	}{
		{counter(true), nil, `no failure in 50 runs; no fault struck`},
		{ping(3), []explore.Option{explore.MaxDrops(1), explore.MaxTimeouts(1)}, `the faults were \d+ early time-outs, \d+ lost messages\n`},
		{planted("abort after a crash").scenario(false), []explore.Option{explore.MaxCrashes(1)}, `the faults were \d+ crashes`},
	} {
		s := &spy{TB: t}
		explore.CheckSample(s, c.s, append(c.opts, explore.MaxRuns(50))...)
		if s.Failed() || !regexp.MustCompile(c.want).MatchString(s.logs.String()) {
			t.Errorf("want a pass with %q, got:\n%s%s", c.want, &s.logs, &s.errors)
		}
	}
}

func TestCheckSamplePassesWhenItsTimeIsUp(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		for left, want := range map[time.Duration]string{time.Minute: "", 5 * time.Second: "raise go test -timeout", time.Second: "Incomplete after 0 runs"} {
			s := &spy{TB: t, deadline: time.Now().Add(left)}
			explore.CheckSample(s, func(ctx context.Context, opt netsim.Option) error {
				time.Sleep(time.Second)
				return counter(true)(ctx, opt)
			})
			contains(t, s.errors.String(), want)
			if want == "" {
				contains(t, fmt.Sprint(s.Failed(), &s.logs), "false", "no failure in ", "deadline was near")
			}
		}
	})
}

func TestCheckSampleFailsWhatItDidNotCheck(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		s    explore.Scenario
		opt  explore.Option
		want string
	}{
		{firstWins, explore.Option{}, "node 2 came first"},
		{nil, explore.Option{}, "nil"},
		{counter(true), explore.Parallel(0), "want at least 1"},
		{endless, explore.MaxSteps(5), "cut short"},
	} {
		s := &spy{TB: t}
		explore.CheckSample(s, c.s, c.opt, explore.MaxRuns(20))
		contains(t, s.errors.String(), c.want)
	}
}

func TestEachFailureOfATestHasItsPage(t *testing.T) {
	t.Parallel()
	s := &spy{TB: t}
	explore.Check(s, firstWins)
	explore.CheckSample(s, counter(false), explore.Caption("A lost update", "left", "right"))
	paths := regexp.MustCompile(`The diagram is in (\S+)`).FindAllStringSubmatch(s.errors.String(), -1)
	if len(paths) != 2 {
		t.Fatalf("got:\n%s", &s.errors)
	}
	contains(t, s.errors.String(), "node 1 (right)")
	for i, want := range [][]string{{t.Name(), "node 2 came first", "::m2-0,m1-0"}, {"A lost update", "the bug", "right"}} {
		page, err := os.ReadFile(paths[i][1])
		if err != nil || filepath.Dir(paths[i][1]) != t.ArtifactDir() {
			t.Fatalf("%s: %v", paths[i][1], err)
		}
		contains(t, string(page), want...)
	}
}

func TestOnlyAFailureHasAPage(t *testing.T) {
	t.Parallel()
	var page strings.Builder
	if err := explore.Exhaust(t.Context(), counter(true)).WriteHTML(&page); err == nil || page.Len() > 0 {
		t.Errorf("a search that holds wrote %d bytes, with error %v", page.Len(), err)
	}
	r := explore.Exhaust(t.Context(), firstWins, explore.Caption("<b>bold</b>"))
	if err := r.WriteHTML(&page); err != nil || strings.Contains(page.String(), "<b>bold") {
		t.Errorf("the title became markup, or: %v", err)
	}
	contains(t, page.String(), "node 2 came first", r.Schedule, "bold")
}
