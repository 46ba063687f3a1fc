package election_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// l is the lease of the tests in virtual time.
const l = time.Second

// jobName is a name that leaves up to nine nodes in their order.
const jobName = "job-360926"

var errWork = errors.New("the work failed")

var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// trueTime is the time since the run began. Node.Now drifts, and restarts with the node.
func trueTime(n *netsim.Node) time.Duration { return n.Wall().Sub(epoch) }

type job = func(context.Context, election.Term) error

// runFor runs p on a complete graph in virtual time, with messages that take 1 ms. The
// context of p ends at the given time. Without faults, node 0 leads from just after l.
func runFor(t *testing.T, size int, length time.Duration, p netsim.Process, opts ...netsim.Option) {
	t.Helper()
	if err := tryFor(t.Context(), size, length, p, append([]netsim.Option{netsim.Virtual(), netsim.Seed(1)}, opts...)...); err != nil {
		t.Fatal(err)
	}
}

func tryFor(ctx context.Context, size int, length time.Duration, p netsim.Process, opts ...netsim.Option) error {
	_, err := netsim.Run(ctx, topology.Complete(size), func(ctx context.Context, n *netsim.Node) error {
		ctx, cancel := n.WithTimeout(ctx, length-trueTime(n))
		defer cancel()
		if err := p(ctx, n); err != ctx.Err() { //nolint:errorlint // Lead returns this very error
			return err
		}
		return nil
	}, append([]netsim.Option{netsim.Jitter(time.Millisecond, time.Millisecond)}, opts...)...)
	return err
}

// A history lists the terms of a run, as they begin.
type history []*tenure

type tenure struct {
	node         int
	began, ended time.Duration
}

// lead calls Lead with the lease l. A nil f leads until its term ends.
func (h *history) lead(ctx context.Context, n *netsim.Node, f job, opts ...election.Option) error {
	return election.Lead(ctx, n, jobName, func(ctx context.Context, term election.Term) error {
		t := &tenure{node: term.Node, began: trueTime(n)}
		*h = append(*h, t)
		defer func() { t.ended = trueTime(n) }()
		if f != nil {
			return f(ctx, term)
		}
		_, err := n.Select(ctx)
		return err
	}, append([]election.Option{election.Lease(l)}, opts...)...)
}

func (h *history) process(ctx context.Context, n *netsim.Node) error { return h.lead(ctx, n, nil) }

// want checks who led, and that no term began more than gap after the one before it ended.
func (h history) want(t *testing.T, gap time.Duration, nodes ...int) {
	t.Helper()
	var got []int
	for i, term := range h {
		got = append(got, term.node)
		if i > 0 && (term.began < h[i-1].ended || term.began > h[i-1].ended+gap) {
			t.Errorf("term %d ended at %v, and the next began at %v", i-1, h[i-1].ended, term.began)
		}
	}
	if diff := cmp.Diff(nodes, got); diff != "" {
		t.Fatalf("the leaders (-want +got):\n%s", diff)
	}
}
