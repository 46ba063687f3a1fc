package job_test

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

func ringOfFour(int, int) topology.Graph { return topology.Ring(4) }

// relay passes a token from node 0 to node 3, which keeps it and returns. The others wait for another.
func relay(ctx context.Context, n *netsim.Node, _ int) (int, error) {
	c := netsim.Open[string](n, "token")
	if n.Index() == 0 {
		_ = c.Send(topology.Next, "mine")
	}
	for {
		m, err := c.Recv(ctx)
		if err != nil || n.Index() == 3 {
			return 0, err
		}
		n.Logf("passing it on")
		_ = c.Send(topology.Next, m.Body)
	}
}

var relayWaits = []string{
	`node 0 of job "j", on member 0, waits on "token" at `, `node 1 of job "j", on member 0, waits on "token" at `,
	`node 2 of job "j", on member 1, waits on "token" at `, "hang_test.go:",
}

func TestADeadlockSaysWhoWaits(t *testing.T) {
	t.Parallel()
	s := service[int, int]{members: 2, graph: ringOfFour, f: relay, call: func(ctx context.Context, n *netsim.Node, j *job.Job[int, int]) {
		for range 2 {
			began := n.Now()
			_, err := j.Run(ctx, 0)
			wantFailure(t, err, append(relayWaits, `job "j": deadlock`)...)
			if d, ok := errors.AsType[*netsim.DeadlockError](err); !ok || len(d.Waiting) != 3 || n.Now()-began > timeout/2 {
				t.Errorf("after %v it gave %#v", n.Now()-began, d)
			}
		}
	}}
	s.onBothEngines(t)
	serve(t, s.members, nil, s.member)
}

func TestGoroutinesThatWaitForEachOtherAreFreed(t *testing.T) {
	t.Parallel()
	service[int, int]{members: 2,
		f: func(ctx context.Context, n *netsim.Node, _ int) (int, error) {
			c := netsim.Open[int](n, "ready")
			var wait func(context.Context) error
			if n.Index() == 0 {
				wait = n.Go(ctx, "narcissus", func(ctx context.Context, _ *netsim.Node) error {
					_, _ = c.Recv(ctx)
					return wait(context.Background())
				})
				_ = c.Send(netsim.Self, 0)
				return 0, wait(context.Background())
			}
			return 0, nil
		},
		call: func(ctx context.Context, _ *netsim.Node, j *job.Job[int, int]) {
			_, err := j.Run(ctx, 0)
			wantFailure(t, err, "deadlock", `waits for its goroutine "narcissus"`)
		},
	}.onBothEngines(t)
}

// Node 1 waits for a message that node 0 sends late, or that is long on its way.
func TestWhatWillEndByItselfIsNoDeadlock(t *testing.T) {
	t.Parallel()
	delays := map[string]func(ctx context.Context, n *netsim.Node){
		"Sleep": func(ctx context.Context, n *netsim.Node) { _ = n.Sleep(ctx, 3*timeout) },
		"WithTimeout": func(ctx context.Context, n *netsim.Node) {
			ctx, cancel := n.WithTimeout(ctx, 3*timeout)
			defer cancel()
			_ = idle(ctx, n)
		},
	}
	s := service[string, int]{members: 3,
		f: func(ctx context.Context, n *netsim.Node, delay string) (_ int, err error) {
			c := netsim.Open[int](n, "late")
			switch n.Index() {
			case 1:
				delays[delay](ctx, n)
				err = c.SendTo(2, 0)
			case 2:
				_, err = c.Recv(ctx)
			}
			return 0, err
		},
		call: func(ctx context.Context, _ *netsim.Node, j *job.Job[string, int]) {
			for delay := range delays {
				if _, err := j.Run(ctx, delay); err != nil {
					t.Errorf("%s: %v", delay, err)
				}
			}
		},
	}
	s.run(t)
	delays["a deadline from package context"] = func(ctx context.Context, n *netsim.Node) {
		ctx, cancel := context.WithTimeout(ctx, 3*timeout)
		defer cancel()
		_ = idle(ctx, n)
	}
	delays["KeepAlive"] = func(ctx context.Context, n *netsim.Node) {
		defer n.KeepAlive()()
		ctx, cancel := context.WithCancel(ctx)
		time.AfterFunc(3*timeout, cancel)
		_ = idle(ctx, n)
	}
	serve(t, s.members, nil, s.member)
	delays = map[string]func(context.Context, *netsim.Node){"a cut link": func(context.Context, *netsim.Node) {}}
	s.run(t, netsim.Cut([]int{1}, []int{2}, 0, timeout*3/4))
}

// slowly is a computation whose handler on node 2 takes an hour.
func slowly(ctx context.Context, n *netsim.Node, _ int) (int, error) {
	return 0, termination.Diffuse(ctx, n, 0, 0, func(ctx context.Context, t *termination.Task[int], _ int) error {
		if t.Node().Index() == 2 {
			return t.Node().Sleep(ctx, time.Hour)
		}
		return t.Send(topology.Next, 0)
	})
}

func TestAnEndedContextSaysWhoWaits(t *testing.T) {
	t.Parallel()
	for _, joined := range []bool{false, true} { // is it the context of Join too?
		p := func(ctx context.Context, n *netsim.Node) error {
			brief, cancel := n.WithTimeout(ctx, 3*timeout)
			defer cancel()
			if joined && n.Index() == 0 {
				ctx = brief
			}
			j := job.Join(ctx, n, "j", ringOfFour, slowly, job.Timeout(timeout))
			if n.Index() > 0 {
				return n.Sleep(ctx, 4*timeout)
			}
			_, err := j.Run(brief, 0)
			wantFailure(t, err, `node 0 of job "j", on member 0, waits on "termination" at `, `node 2 of job "j", on member 1, waits at `,
				"hang_test.go:", "node 2 was still working", "node 1 was idle, but was owed 1 ack")
			if !errors.Is(err, context.DeadlineExceeded) || n.Now() > 3*timeout+timeout/10 {
				t.Errorf("after %v it gave %v", n.Now(), err)
			}
			return nil
		}
		testenv.Check(t, virtually(t.Context(), 2, p))
		serve(t, 2, nil, p)
	}
}

func TestAnEndedContextNamesWhatDoesNotAnswer(t *testing.T) {
	t.Parallel()
	runFor := func(d time.Duration, want string) service[time.Duration, int] {
		return service[time.Duration, int]{members: 2, f: whereAmI, call: func(ctx context.Context, n *netsim.Node, j *located) {
			ctx, cancel := n.WithTimeout(ctx, d)
			defer cancel()
			_, err := j.Run(ctx, 2*timeout)
			wantFailure(t, err, want)
		}}
	}
	runFor(timeout/10, "while it waited for the members [1]").run(t, netsim.Crash(1, 0))
	runFor(timeout, "the members [1] did not report").run(t, netsim.Crash(1, timeout/2))
	s := runFor(timeout, "member 1 has goroutines that compute or wait outside netsim")
	s.f = func(_ context.Context, n *netsim.Node, d time.Duration) (int, error) {
		time.Sleep(time.Duration(n.Index()) * d) // on the bubble's clock
		return 0, nil
	}
	serve(t, s.members, nil, s.member)
}

func TestTheErrorOfTheWholeRunListsTheJobsNodes(t *testing.T) {
	t.Parallel()
	s := service[int, int]{members: 2, graph: ringOfFour, f: relay, call: func(ctx context.Context, _ *netsim.Node, j *job.Job[int, int]) {
		_, _ = j.Run(ctx, 0)
	}}
	testenv.WantError(t, virtually(t.Context(), 2, s.process, netsim.MaxTime(timeout/10)), relayWaits...)
}

func TestObserversSeeInside(t *testing.T) {
	t.Parallel()
	var story []string
	sent := map[uint64]bool{}
	s := service[int, int]{members: 2, graph: ringOfFour, f: relay, call: func(ctx context.Context, _ *netsim.Node, j *job.Job[int, int]) {
		_, _ = j.Run(ctx, 0)
	}}
	s.run(t, netsim.Observe(func(e netsim.Event) {
		switch {
		case e.Kind == netsim.EventSend && sent[e.ID], e.Kind == netsim.EventRecv && !sent[e.ID]:
			t.Errorf("the ID of %+v is not that of one send", e)
		case e.Kind == netsim.EventTimer || e.Conn != "" && e.Job == "" && e.Node == e.Peer:
			t.Errorf("a tick or a wake-up shows as %+v", e)
		}
		sent[e.ID] = true
		if e.Job == "j" {
			body := fmt.Sprint(e.Body)
			if what, where, ok := strings.Cut(body, " at "); ok {
				body = what + " in " + strings.TrimRight(path.Base(where), ":0123456789")
			}
			story = append(story, fmt.Sprintf("%d/%d %v %d/%d %s", e.Node, e.JobNode, e.Kind, e.Peer, e.JobPeer, body))
		}
	}))
	testenv.Same(t, "the events, as member/node", story, []string{
		"0/0 send 0/1 mine",
		"0/1 recv 0/0 mine",
		"0/1 note -1/-1 passing it on",
		"0/1 send 1/2 mine",
		"1/2 recv 0/1 mine",
		"1/2 note -1/-1 passing it on",
		"1/2 send 1/3 mine",
		"1/3 recv 1/2 mine",
		"1/3 return -1/-1 <nil>",
		"0/0 return -1/-1 context canceled",
		"0/1 return -1/-1 context canceled",
		`0/0 note -1/-1 waits on "token" in hang_test.go`,
		`0/1 note -1/-1 waits on "token" in hang_test.go`,
		"1/2 return -1/-1 context canceled",
		`1/2 note -1/-1 waits on "token" in hang_test.go`,
	})
}
