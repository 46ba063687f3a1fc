package explore_test

import (
	"context"
	"fmt"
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
	explore.Check(t, counter(true))
	synctest.Test(t, func(t *testing.T) { explore.Check(t, counter(true)) })
}

func TestCheckExplainsAFailure(t *testing.T) {
	s := &spy{TB: t}
	explore.Check(s, firstWins)
	got := s.errors.String()
	contains(t, got, "Fails after 2 runs: node 2 came first", "greeting", "hello")
	line := regexp.MustCompile(`explore\.Replay\("(.*)"\)\n$`).FindStringSubmatch(got)
	if line == nil {
		t.Fatalf("no line to paste in:\n%s", got)
	}
	contains(t, fmt.Sprint(firstWins(t.Context(), explore.Replay(line[1]))), "node 2 came first")
}

func TestScenarioThatFailsTheTestByItself(t *testing.T) {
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
	s := &spy{TB: t}
	explore.Check(s, firstWins, explore.MaxRuns(1))
	contains(t, s.errors.String(), "Incomplete after 1 run", "MaxRuns(1)", "use Sample")
}

func TestCheckCatchesUndeclaredSharing(t *testing.T) {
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
		if shown := strings.Contains(s.logs.String(), "5 runs in 5s"); shown != testing.Verbose() {
			t.Errorf("progress shown: %v, under -v: %v", shown, testing.Verbose())
		}
	})
}
