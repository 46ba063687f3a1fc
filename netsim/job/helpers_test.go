package job_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const timeout = 500 * time.Millisecond

// elapsed is the time of a run under Virtual, whatever the node's own clock says.
func elapsed(n *netsim.Node) time.Duration {
	return n.Wall().Sub(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC))
}

func idle(ctx context.Context, n *netsim.Node) error {
	_, err := n.Select(ctx)
	return err
}

// A service has one job, which member 0 calls.
type service[A, R any] struct {
	members int
	graph   func(members int, arg A) topology.Graph
	f       func(ctx context.Context, n *netsim.Node, arg A) (R, error)
	call    func(ctx context.Context, n *netsim.Node, j *job.Job[A, R])
	opts    []job.Option
}

// member returns on member 0 when call has.
func (s service[A, R]) member(ctx context.Context, n *netsim.Node) error {
	j := job.Join(ctx, n, "j", s.graph, s.f, append([]job.Option{job.Timeout(timeout)}, s.opts...)...)
	if n.Index() > 0 {
		return idle(ctx, n)
	}
	s.call(ctx, n, j)
	return nil
}

// process ends the whole run then.
func (s service[A, R]) process(ctx context.Context, n *netsim.Node) error {
	err := s.member(ctx, n)
	if n.Index() == 0 {
		n.Stop()
	}
	return err
}

func virtually(ctx context.Context, members int, p netsim.Process, opts ...netsim.Option) error {
	usual := []netsim.Option{netsim.Virtual(), netsim.Seed(1), netsim.MaxTime(time.Minute), netsim.Jitter(time.Millisecond, 2*time.Millisecond)}
	_, err := netsim.Run(ctx, topology.Complete(members), p, append(usual, opts...)...)
	return err
}

// run runs the service in virtual time.
func (s service[A, R]) run(t *testing.T, opts ...netsim.Option) {
	t.Helper()
	testenv.Check(t, virtually(t.Context(), s.members, s.process, opts...))
}

// onBothEngines runs the service in virtual time, and then live, in a bubble with a clock of its own.
func (s service[A, R]) onBothEngines(t *testing.T) {
	t.Helper()
	s.run(t)
	inBubble(t, func(ctx context.Context) error {
		_, err := netsim.Run(ctx, topology.Complete(s.members), s.process, netsim.MaxTime(time.Minute))
		return err
	})
}

// whereAmI is a job's function that returns its member, after so long.
func whereAmI(ctx context.Context, n *netsim.Node, d time.Duration) (int, error) {
	return job.Member(n, n.Index()), n.Sleep(ctx, d)
}

func wantMembers(t *testing.T, ctx context.Context, j *job.Job[time.Duration, int], want ...int) {
	t.Helper()
	got, err := j.Run(ctx, 0)
	if err != nil {
		t.Error(err)
	}
	testenv.Same(t, "the members of the nodes", got, want)
}

func wantLoss(t *testing.T, err error, words ...string) {
	t.Helper()
	testenv.WantError(t, err, words...)
	if !errors.Is(err, job.ErrUnavailable) {
		t.Errorf("%v does not wrap ErrUnavailable", err)
	}
}

func wantFailure(t *testing.T, err error, words ...string) {
	t.Helper()
	testenv.WantError(t, err, words...)
	if errors.Is(err, job.ErrUnavailable) {
		t.Errorf("%v passes for a loss", err)
	}
}
