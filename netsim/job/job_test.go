package job_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/topology"
)

type located = job.Job[time.Duration, int]

func TestNodesAreDealtOutInBlocks(t *testing.T) {
	t.Parallel()
	for nodes, want := range map[int][]int{1: {0}, 2: {0, 1}, 3: {0, 1, 2}, 7: {0, 0, 0, 1, 1, 2, 2}} {
		service[time.Duration, int]{members: 3, f: whereAmI,
			graph: func(int, time.Duration) topology.Graph { return topology.Ring(nodes) },
			call:  func(ctx context.Context, _ *netsim.Node, j *located) { wantMembers(t, ctx, j, want...) },
		}.onBothEngines(t)
	}
}

// In each case node 2 of three does something wrong, and the others wait without a context.
func TestAFailureEndsTheAttemptButNotTheService(t *testing.T) {
	t.Parallel()
	type hidden struct{ secret int }
	wrongs := map[string]func(ctx context.Context, n *netsim.Node) error{
		`job "j": member 2: node 2: no luck`: func(context.Context, *netsim.Node) error { return errors.New("no luck") },
		job.ErrUnavailable.Error():           func(context.Context, *netsim.Node) error { return job.ErrUnavailable },
		"panic: at the disco":                func(context.Context, *netsim.Node) error { panic("at the disco") },
		"panic: after a Stop":                func(_ context.Context, n *netsim.Node) error { n.Stop(); panic("after a Stop") },
		"Sync cannot be used in a job":       func(ctx context.Context, n *netsim.Node) error { return n.Sync(ctx) },
		"Rounds cannot be used in a job": func(ctx context.Context, n *netsim.Node) error {
			_, err := election.TimeSlice(ctx, n, 1)
			return err
		},
		"Join cannot be used in a job": func(ctx context.Context, n *netsim.Node) error {
			job.Join(ctx, n, "inner", nil, whereAmI)
			return idle(ctx, n)
		},
		"unexported field secret": func(_ context.Context, n *netsim.Node) error {
			return netsim.Open[hidden](n, "c").SendTo(0, hidden{secret: 1})
		},
		"the child failed": func(ctx context.Context, n *netsim.Node) error {
			n.Go(ctx, "child", func(context.Context, *netsim.Node) error { return errors.New("the child failed") })
			return idle(context.Background(), n)
		},
		"…": func(context.Context, *netsim.Node) error { return errors.New(strings.Repeat("é", 1<<20)) },
	}
	service[string, int]{members: 3,
		graph: func(members int, _ string) topology.Graph { return topology.Ring(members) },
		f: func(ctx context.Context, n *netsim.Node, wrong string) (int, error) {
			switch {
			case wrong == "":
				return n.Index(), nil
			case n.Index() == 2:
				return 0, wrongs[wrong](ctx, n)
			}
			return 0, n.Sleep(context.Background(), time.Hour)
		},
		call: func(ctx context.Context, _ *netsim.Node, j *job.Job[string, int]) {
			for wrong := range wrongs {
				_, err := j.Run(ctx, wrong)
				wantFailure(t, err, wrong)
				results, _ := j.Run(ctx, "")
				testenv.Same(t, "the results after "+wrong, results, []int{0, 1, 2})
			}
		},
	}.onBothEngines(t)
}

func TestStopEndsOnlyTheAttempt(t *testing.T) {
	t.Parallel()
	service[int, string]{members: 3,
		f: func(_ context.Context, n *netsim.Node, stopper int) (string, error) {
			if n.Index() == stopper {
				n.Stop()
				return "stopped", nil
			}
			return "cancelled", idle(context.Background(), n)
		},
		call: func(ctx context.Context, _ *netsim.Node, j *job.Job[int, string]) {
			for stopper := range 3 {
				want := []string{"cancelled", "cancelled", "cancelled"}
				want[stopper] = "stopped"
				got, err := j.Run(ctx, stopper)
				testenv.Same(t, fmt.Sprint("the results, with the error ", err), got, want)
			}
		},
	}.onBothEngines(t)
}

func TestCallsOnOneMemberTakeTurns(t *testing.T) {
	t.Parallel()
	service[time.Duration, int]{members: 3, f: whereAmI, call: func(ctx context.Context, n *netsim.Node, j *located) {
		var waits []func(context.Context) error
		for range 4 {
			waits = append(waits, n.Go(ctx, "caller", func(ctx context.Context, _ *netsim.Node) error {
				_, err := j.Run(ctx, 2*timeout)
				return err
			}))
		}
		brief, cancel := n.WithTimeout(ctx, timeout)
		defer cancel()
		_ = n.Sleep(ctx, time.Millisecond)
		if _, err := j.Run(brief, 0); !errors.Is(err, context.DeadlineExceeded) || n.Now() > timeout+time.Millisecond {
			t.Errorf("a call that ran out of time in the queue gave %v after %v", err, n.Now())
		}
		for _, wait := range waits {
			_ = wait(ctx) // its error fails the run
		}
		if n.Now() < 8*timeout {
			t.Errorf("four attempts took only %v", n.Now())
		}
	}}.onBothEngines(t)
}

func TestTwoCallersAtOnceBothGetThrough(t *testing.T) {
	t.Parallel()
	testenv.Check(t, virtually(t.Context(), 3, func(ctx context.Context, n *netsim.Node) error {
		j := job.Join(ctx, n, "j", nil, whereAmI)
		if n.Index() < 2 {
			wantMembers(t, ctx, j, n.Index(), 1-n.Index(), 2)
		}
		return n.Sleep(ctx, 10*time.Second)
	}))
}

// Cancelled nodes may take their time, and the next attempt must wait for them.
func TestTheNextAttemptWaitsForOldNodes(t *testing.T) {
	t.Parallel()
	var running [2]atomic.Int32
	s := service[bool, int]{members: 2, opts: []job.Option{job.AtLeast(2)},
		f: func(ctx context.Context, n *netsim.Node, fail bool) (int, error) {
			defer running[n.Index()].Add(-1)
			if running[n.Index()].Add(1) > 1 {
				t.Errorf("member %d runs two attempts at once", n.Index())
			}
			time.Sleep(time.Duration(1+n.Index()) * timeout / 4) // on the bubble's clock
			if fail && n.Index() == 0 {
				return 0, errors.New("no luck")
			}
			return 0, nil
		},
		call: func(ctx context.Context, _ *netsim.Node, j *job.Job[bool, int]) {
			_, err := j.Run(ctx, true)
			wantFailure(t, err, "no luck")
			if _, err := j.Run(ctx, false); err != nil {
				t.Error(err)
			}
		},
	}
	serve(t, s.members, nil, s.member)
}

func TestWaitTellsAWorkerHowTheAttemptEnded(t *testing.T) {
	t.Parallel()
	for _, fail := range []bool{false, true} {
		var got [3]string
		testenv.Check(t, virtually(t.Context(), 3, func(ctx context.Context, n *netsim.Node) (err error) {
			j := job.Join(ctx, n, "j", nil, func(_ context.Context, n *netsim.Node, fail bool) (int, error) {
				if fail && n.Index() == 1 {
					return 0, errors.New("no luck")
				}
				return 0, nil
			}, job.AtLeast(3))
			_ = n.Sleep(ctx, time.Duration(n.Index()/2)*time.Second) // member 2 comes to Wait when all is over
			if n.Index() == 0 {
				_, err = j.Run(ctx, fail)
			} else {
				err = j.Wait(ctx)
			}
			got[n.Index()] = fmt.Sprint(err)
			return nil
		}))
		want := map[bool]string{false: "<nil>", true: `job "j": member 1: node 1: no luck`}[fail]
		testenv.Same(t, "the outcomes", got, [3]string{want, want, want})
	}
}

func TestAMemberThatHasLeftSaysSo(t *testing.T) {
	t.Parallel()
	testenv.Check(t, virtually(t.Context(), 1, func(ctx context.Context, n *netsim.Node) error {
		offer, withdraw := context.WithCancel(ctx)
		j := job.Join(offer, n, "j", nil, whereAmI)
		withdraw()
		for range 2 {
			_, err := j.Run(ctx, 0)
			wantFailure(t, err, "has left the job")
			wantFailure(t, j.Wait(ctx), "has left the job")
		}
		_ = n.Sleep(ctx, time.Second)
		wantMembers(t, ctx, job.Join(ctx, n, "j", nil, whereAmI), 0)
		return nil
	}))
}

func TestMisuseFailsTheRun(t *testing.T) {
	t.Parallel()
	joining := func(name string, f func(context.Context, *netsim.Node, time.Duration) (int, error), opts ...job.Option) netsim.Process {
		return func(ctx context.Context, n *netsim.Node) error {
			job.Join(ctx, n, name, nil, f, opts...)
			return idle(ctx, n)
		}
	}
	for want, p := range map[string]netsim.Process{
		"its function is nil": joining("j", nil),
		"want a name":         joining("", whereAmI),
		"Timeout(0s)":         joining("j", whereAmI, job.Timeout(0)),
		"AtLeast(0)":          joining("j", whereAmI, job.AtLeast(0)),
		"AtLeast(4)":          joining("j", whereAmI, job.Option{}, job.AtLeast(4)),
	} {
		testenv.WantError(t, virtually(t.Context(), 3, p), want)
	}
	_, err := netsim.Run(t.Context(), topology.Ring(4), joining("j", whereAmI))
	testenv.WantError(t, err, "need a complete graph")
	report := explore.Exhaust(t.Context(), func(ctx context.Context, opt netsim.Option) error {
		_, err := netsim.Run(ctx, topology.Complete(1), joining("j", whereAmI), opt)
		return err
	})
	testenv.WantError(t, report.Err, "explore the job's function by itself")
}
