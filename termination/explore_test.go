package termination_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

const two, three = topology.Complete(2), topology.Complete(3)

// scenario checks p on links that may reorder.
func (p plan) scenario(impl implementation) explore.Scenario {
	return func(ctx context.Context, opt netsim.Option) error {
		_, err := p.check(ctx, impl, opt, netsim.Reorder())
		return err
	}
}

func (p plan) limited(n int) plan {
	p.limit = n
	return p
}

// holds fails t unless s passes on every schedule. A search that is too large for
// every day is only sampled, without PARLEY_LONG. So is any under the race detector.
func holds(t *testing.T, large bool, s explore.Scenario, opts ...explore.Option) {
	t.Helper()
	if (large || testenv.Race) && !testenv.Long() {
		if r := explore.Sample(t.Context(), s, append(opts, explore.MaxRuns(testenv.Quick(20, 30)))...); r.Err != nil {
			t.Fatal(r)
		}
		return
	}
	r := explore.Exhaust(t.Context(), s, append(opts, explore.MaxRuns(20_000_000))...)
	t.Log(r)
	if r.Verdict != explore.Holds {
		t.Fail()
	}
}

func TestEverySchedule(t *testing.T) {
	for _, c := range []struct {
		name  string
		large bool
		plan
	}{
		{"one node", false, from(topology.Complete(1), at(0, at(0), fork()))},
		{"a loop", false, from(topology.Ring(1), at(0, at(0, at(0))))},
		{"back to the root", false, from(two, at(0, at(1, at(0))))},
		{"to oneself", false, from(two, at(1, at(0, at(0, at(1)))))},
		{"a directed cycle", false, from(graph(3, true, 0, 1, 1, 2, 2, 0), at(0, at(1, at(2, at(0)))))},
		{"no work but notices, against the arcs", false, from(graph(4, true, 1, 0, 2, 1, 3, 1), at(0))},
		{"disconnected", false, from(graph(4, false, 0, 1, 2, 3), at(3, at(2)))},
		{"leave and join again", false, from(two, at(0, at(1), at(1)))},
		{"leave, join again and send", true, from(two, at(0, at(1), at(1, at(0))))},
		{"Go sends", false, from(two, at(0, fork(at(1))))},
		{"Go within Go", true, from(topology.Complete(1), at(0, fork(fork(at(0))))).limited(1)},
		{"two starters", false, fromAll(two, at(0), at(1, at(0)))},
		{"starters in two parts", true, fromAll(graph(3, false, 1, 2), at(0), at(2, at(1)))},
		{"no starter", false, fromAll(topology.Ring(4))},
		{"join again under another parent", true, from(three, at(0, at(1), at(2, at(1, at(0)))))},
		{"a message across the tree", true, from(graph(4, true, 0, 1, 0, 2, 1, 2, 2, 3), at(0, at(1, at(2)), at(2, at(3))))},
		{"overlapping Go", true, from(two, at(0, fork(at(1)), fork()))},
		{"queued Go", true, from(two, at(0, at(1, fork(), fork(at(0))))).limited(1)},
		{"three starters", true, fromAll(three, at(0), at(1, at(2)), at(2, at(1)))},
	} {
		t.Run(c.name, func(t *testing.T) { holds(t, c.large, c.scenario(diffuse)) })
	}
}

// Links that keep their order leave few enough schedules to try them all every day.
func TestANodeLeavesIsWokenAgainAndSends(t *testing.T) {
	holds(t, false, func(ctx context.Context, opt netsim.Option) error {
		_, err := from(two, at(0, at(1), at(1, at(0)))).check(ctx, diffuse, opt)
		return err
	})
}

// A repeater is a task on two nodes that sends each message twice.
type repeater struct{ realTask }

func (t repeater) SendTo(_, id int) error { return termination.SendTwice(t.Task, 0, id) }

func TestRepeatsOnEverySchedule(t *testing.T) {
	repeating := func(ctx context.Context, n *netsim.Node, _ plan, _ []int, h func(context.Context, task, int) error) error {
		return termination.DiffuseRepeating(ctx, n, 0, 0, func(ctx context.Context, t *intTask, id int) error {
			return h(ctx, repeater{realTask{t}}, id)
		})
	}
	for _, c := range []struct {
		name  string
		large bool
		links netsim.Option
		first *job
	}{
		{"one message, reordered", false, netsim.Reorder(), at(0, at(1))},
		{"back to the root", true, netsim.Option{}, at(0, at(1, at(0)))},
		{"leave and join again", true, netsim.Option{}, at(0, at(1), at(1))},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := plan{g: two, first: []*job{c.first}, repeats: 1}
			holds(t, c.large, func(ctx context.Context, opt netsim.Option) error {
				_, err := p.check(ctx, repeating, opt, c.links)
				return err
			})
		})
	}
}

// Loss and crashes may stall a computation, but never end it early.
func TestFaultsOnlyStall(t *testing.T) {
	p := from(two, at(0, at(1)))
	for name, fault := range map[string]explore.Option{"drop": explore.MaxDrops(1), "crash": explore.MaxCrashes(1)} {
		t.Run(name, func(t *testing.T) {
			stalls := 0
			holds(t, false, func(ctx context.Context, opt netsim.Option) error {
				_, err := p.check(ctx, diffuse, opt)
				if _, stalled := errors.AsType[*netsim.DeadlockError](err); stalled {
					stalls++
					return nil
				}
				return err
			}, fault)
			if stalls == 0 {
				t.Error("no schedule stalled")
			}
		})
	}
}

// Whenever an abort comes, every node hears of it, running functions are cancelled,
// and nothing of it reaches the next computation.
func TestAbortOnEverySchedule(t *testing.T) {
	block := func(ctx context.Context, t *termination.Task[string]) error {
		_, err := netsim.Open[int](t.Node(), "silence").Recv(ctx)
		return err
	}
	fail := func(_ context.Context, t *termination.Task[string]) error { return nodeError(t.Node().Index()) }
	handle := func(ctx context.Context, t *termination.Task[string], m string) error {
		switch m {
		case "fail":
			return fail(ctx, t)
		case "blocked handler":
			return errors.Join(t.SendTo(1, "fail"), block(ctx, t))
		case "blocked Go":
			return errors.Join(t.SendTo(1, "fail"), t.Go(block))
		case "failing Go":
			return errors.Join(t.SendTo(1, "nothing"), t.Go(fail))
		case "two failures":
			return errors.Join(t.SendTo(1, "fail"), fail(ctx, t))
		}
		return nil
	}
	for _, first := range []string{"fail", "blocked handler", "blocked Go", "failing Go", "two failures"} {
		for _, g := range []topology.Graph{two, graph(3, false, 0, 1, 1, 2)} {
			t.Run(fmt.Sprint(first, " on ", g.Len()), func(t *testing.T) {
				large := g.Len() > 2 || first == "blocked Go" || first == "failing Go"
				holds(t, large, func(ctx context.Context, opt netsim.Option) error {
					_, err := netsim.Run(ctx, g, func(ctx context.Context, n *netsim.Node) error {
						err := termination.Diffuse(ctx, n, 0, first, handle)
						if abort, ok := errors.AsType[*termination.AbortError](err); !ok || !errors.Is(err, nodeError(abort.Node)) {
							return fmt.Errorf("want an abort that names its node, got: %w", err)
						}
						return termination.DiffuseAll(ctx, n, nil, func(context.Context, *termination.Task[string], string) error {
							return errors.New("a message of the aborted computation")
						})
					}, opt)
					return err
				})
			})
		}
	}
}

type nodeError int

func (e nodeError) Error() string { return fmt.Sprint("failure on ", int(e)) }
