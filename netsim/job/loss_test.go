package job_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/topology"
)

const forever = 1000 * time.Hour

// The nodes send nothing, and wait on a context that never ends.
func TestALossIsNoticedInTime(t *testing.T) {
	t.Parallel()
	for at := time.Second; at < time.Second+timeout/4; at += timeout / time.Duration(testenv.Quick(8, 40)) {
		for want, fault := range map[string]netsim.Option{
			"member 2 has not answered member 0": netsim.Crash(2, at),
			"member 1 has not answered member 0": netsim.Pause(1, at, forever),
			"has not answered":                   netsim.Cut([]int{2}, []int{0}, at, forever),
			"member 2 has restarted":             netsim.Restart(2, at),
		} {
			service[time.Duration, int]{members: 3,
				f: func(_ context.Context, n *netsim.Node, d time.Duration) (int, error) {
					return whereAmI(context.Background(), n, d)
				},
				call: func(ctx context.Context, n *netsim.Node, j *located) {
					_, err := j.Run(ctx, time.Hour)
					wantLoss(t, err, want)
					if took := n.Now() - at; took < 0 || took > timeout*13/10 {
						t.Errorf("%q came %v after the fault", err, took)
					}
				},
			}.run(t, fault)
		}
	}
}

func TestNodesAreCancelledWhenTheCallerIsLost(t *testing.T) {
	t.Parallel()
	var cancelled [3]time.Duration
	s := service[int, int]{members: 3,
		f: func(_ context.Context, n *netsim.Node, _ int) (int, error) {
			defer func() { cancelled[n.Index()] = elapsed(n) }()
			return 0, n.Sleep(context.Background(), time.Hour)
		},
		call: func(ctx context.Context, _ *netsim.Node, j *job.Job[int, int]) { _, _ = j.Run(ctx, 0) },
	}
	testenv.WantError(t, virtually(t.Context(), 3, s.member, netsim.Crash(0, time.Second)), "deadlock") // all is quiet again
	if slices.Min(cancelled[:]) != time.Second || slices.Max(cancelled[:]) > time.Second+timeout*13/10 {
		t.Errorf("the caller crashed after 1s, and the nodes were cancelled after %v", cancelled)
	}
}

// A node whose member has crashed runs on until it notices, but nothing that it does may count.
func TestACrashSilencesTheNodesOfItsMember(t *testing.T) {
	t.Parallel()
	var after []string
	s := service[int, int]{members: 2,
		graph: func(int, int) topology.Graph { return topology.Complete(4) },
		f: func(_ context.Context, n *netsim.Node, _ int) (int, error) {
			c := netsim.Open[string](n, "last words")
			err := n.Sleep(context.Background(), time.Hour)
			if job.Member(n, n.Index()) == 1 {
				n.Logf("still here")
				n.Shared(func() { after = append(after, "Shared") })
				_ = c.SendTo(n.Index()^1, "to my neighbour")
			}
			return 0, err
		},
		call: func(ctx context.Context, _ *netsim.Node, j *job.Job[int, int]) {
			_, err := j.Run(ctx, 0)
			wantLoss(t, err, "member 1")
		},
	}
	s.run(t, netsim.Crash(1, time.Second), netsim.Observe(func(e netsim.Event) {
		if e.Job != "" && e.Node == 1 && e.Time >= time.Second {
			after = append(after, fmt.Sprint(e.Kind, " ", e.Body))
		}
	}))
	testenv.Same(t, "what they did after the crash", after, nil)
}

func TestAPauseHoldsTheNodesOfItsMember(t *testing.T) {
	t.Parallel()
	service[int, time.Duration]{members: 2,
		f: func(ctx context.Context, n *netsim.Node, _ int) (time.Duration, error) {
			err := n.Sleep(ctx, time.Second)
			return elapsed(n).Truncate(100 * time.Millisecond), err
		},
		call: func(ctx context.Context, _ *netsim.Node, j *job.Job[int, time.Duration]) {
			got, err := j.Run(ctx, 0)
			testenv.Same(t, fmt.Sprint("when the nodes woke, with the error ", err), got, []time.Duration{time.Second, 1300 * time.Millisecond})
		},
	}.run(t, netsim.Pause(1, 900*time.Millisecond, 1300*time.Millisecond))
}

// All members stop at once, as on a host that is suspended, each with a ping on its way.
func TestAMemberForgivesItsOwnPause(t *testing.T) {
	t.Parallel()
	for at := time.Second; at < time.Second+timeout/4; at += timeout / time.Duration(testenv.Quick(8, 50)) {
		service[time.Duration, int]{members: 2, f: whereAmI, call: func(ctx context.Context, _ *netsim.Node, j *located) {
			if _, err := j.Run(ctx, 2*time.Second); err != nil {
				t.Error(err)
			}
		}}.run(t, netsim.Pause(0, at+timeout/4, at+10*timeout), netsim.Pause(1, at, at+10*timeout+timeout/10))
	}
}

// The caller gets the processor for a moment in every eight ticks.
func TestLateTicksDoNotStretchTheTimeout(t *testing.T) {
	t.Parallel()
	faults := []netsim.Option{netsim.Crash(1, time.Second)}
	for at := time.Second; at < time.Second+10*timeout; at += timeout / 12 {
		faults = append(faults, netsim.Pause(0, at, at+timeout/12-time.Microsecond))
	}
	service[time.Duration, int]{members: 2, f: whereAmI, call: func(ctx context.Context, n *netsim.Node, j *located) {
		_, err := j.Run(ctx, time.Hour)
		wantLoss(t, err)
		if took := n.Now() - time.Second; took > timeout*3/2 {
			t.Errorf("the loss was noticed after %v", took)
		}
	}}.run(t, faults...)
}

func TestTheRollCall(t *testing.T) {
	t.Parallel()
	service[time.Duration, int]{members: 3, f: whereAmI, call: func(ctx context.Context, n *netsim.Node, j *located) {
		wantMembers(t, ctx, j, 0, 2)
		if n.Now() < timeout/4 || n.Now() > timeout/3 {
			t.Errorf("it waited %v for a member that is down", n.Now())
		}
	}}.run(t, netsim.Crash(1, 0))
	service[time.Duration, int]{members: 3, f: whereAmI, opts: []job.Option{job.AtLeast(3)}, call: func(ctx context.Context, _ *netsim.Node, j *located) {
		_, err := j.Run(ctx, 0)
		wantLoss(t, err, "needs 3 members, and [1] did not join within 500ms")
		wantMembers(t, ctx, j, 0, 1, 2)
	}}.run(t, netsim.Crash(1, 0), netsim.Restart(1, timeout*3/2))
}

// Members 1 and 2 both answer the roll, but cannot reach each other.
func TestARetryLeavesOutTheMemberThatWasBlamed(t *testing.T) {
	t.Parallel()
	service[time.Duration, int]{members: 3,
		f: func(ctx context.Context, n *netsim.Node, _ time.Duration) (int, error) {
			c, nodes := netsim.Open[int](n, "ring"), n.Graph().Len()
			_ = c.SendTo((n.Index()+1)%nodes, 0)
			_, err := c.Recv(ctx)
			return job.Member(n, n.Index()), err
		},
		call: func(ctx context.Context, n *netsim.Node, j *located) {
			_, err := j.Run(ctx, 0)
			wantLoss(t, err, "member 2 has not answered member 1")
			wantMembers(t, ctx, j, 0, 1)
			_ = n.Sleep(ctx, 2*time.Second)
			wantMembers(t, ctx, j, 0, 1, 2)
		},
	}.run(t, netsim.Cut([]int{1}, []int{2}, 0, 2*time.Second))
}

// The news of the error is lost, so the caller hears of it in answer to a ping.
func TestAnErrorNeverPassesForALoss(t *testing.T) {
	t.Parallel()
	service[int, int]{members: 2,
		f: func(ctx context.Context, n *netsim.Node, _ int) (int, error) {
			if err := n.Sleep(ctx, time.Second); err != nil || n.Index() == 0 {
				return 0, err
			}
			return 0, errSpoiled
		},
		call: func(ctx context.Context, _ *netsim.Node, j *job.Job[int, int]) {
			_, err := j.Run(ctx, 0)
			wantFailure(t, err, errSpoiled.Error())
		},
	}.run(t, netsim.Cut([]int{1}, []int{0}, time.Second, time.Second+timeout/4))
}

// Member 2 has member 1's message long before the caller's start.
func TestAMessageMayOvertakeTheStart(t *testing.T) {
	t.Parallel()
	service[int, int]{members: 3,
		f: func(ctx context.Context, n *netsim.Node, _ int) (_ int, err error) {
			switch c := netsim.Open[int](n, "early"); n.Index() {
			case 1:
				err = c.SendTo(2, 0)
			case 2:
				_, err = c.Recv(ctx)
			}
			return 0, err
		},
		call: func(ctx context.Context, _ *netsim.Node, j *job.Job[int, int]) {
			if _, err := j.Run(ctx, 0); err != nil {
				t.Error(err)
			}
		},
	}.run(t, netsim.Cut([]int{0}, []int{2}, time.Millisecond, timeout/10))
}

func TestAMemberThatShutsDownIsLostAtOnce(t *testing.T) {
	t.Parallel()
	serve(t, 3, nil, func(ctx context.Context, n *netsim.Node) error {
		j := job.Join(ctx, n, "j", nil, whereAmI)
		switch n.Index() {
		case 1:
			return idle(ctx, n)
		case 2:
			return n.Sleep(ctx, time.Second)
		}
		_, err := j.Run(ctx, time.Hour)
		wantLoss(t, err, "member 2 has shut down")
		testenv.Same(t, "the time of the error", n.Now(), time.Second)
		return nil
	})
}

// Pings and confirmations get through, as on a path with too small an MTU.
func TestALinkThatLosesOnlyLargePacketsEndsTheAttempt(t *testing.T) {
	t.Parallel()
	s := service[int, string]{members: 2,
		f: func(_ context.Context, _ *netsim.Node, size int) (string, error) {
			return strings.Repeat("x", size), nil
		},
		call: func(ctx context.Context, n *netsim.Node, j *job.Job[int, string]) {
			ctx, cancel := n.WithTimeout(ctx, 2*timeout)
			defer cancel()
			_, err := j.Run(ctx, 5000)
			wantLoss(t, err, "member 0 has not answered member 1")
		},
	}
	serve(t, s.members, func(_, _ int, packet []byte) [][]byte {
		if len(packet) > 1400 {
			return nil
		}
		return [][]byte{packet}
	}, s.member)
}

// A window of segments takes three time-outs to cross, and confirmations queue behind it.
func TestASlowLinkIsNoLoss(t *testing.T) {
	t.Parallel()
	const count, size = 1200, 300
	service[[]int, int]{members: 2,
		f: func(ctx context.Context, n *netsim.Node, senders []int) (got int, err error) {
			c, other := netsim.Open[[]byte](n, "bulk"), 1-n.Index()
			for i := 0; i < count && slices.Contains(senders, n.Index()); i++ {
				_ = c.SendTo(other, make([]byte, size))
			}
			for ; got < count && err == nil && slices.Contains(senders, other); got++ {
				_, err = c.Recv(ctx)
			}
			return got, err
		},
		call: func(ctx context.Context, _ *netsim.Node, j *job.Job[[]int, int]) {
			for _, senders := range [][]int{{0, 1}, {1}} {
				if _, err := j.Run(ctx, senders); err != nil {
					t.Errorf("with the senders %v: %v", senders, err)
				}
			}
		},
	}.run(t, netsim.Bandwidth(200_000))
}
