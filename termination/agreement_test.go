package termination_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

// everyRoot stands for DiffuseAll, in a list of roots.
const everyRoot = 100

func diffuseFrom(ctx context.Context, n *netsim.Node, root int, h termination.Handler[int]) error {
	if root == everyRoot {
		return termination.DiffuseAll(ctx, n, []int{0}, h)
	}
	return termination.Diffuse(ctx, n, root, 0, h)
}

func TestCallsThatDifferAllFail(t *testing.T) {
	for want, roots := range map[string][2]int{
		"node 1 called Diffuse with the root 1, but node 0 called Diffuse with the root 0": {0, 1},
		"node 1 called Diffuse with the root 0, but node 0 called Diffuse with the root 1": {1, 0},
		"node 1 called DiffuseAll, but node 0 called Diffuse with the root 0":              {0, everyRoot},
		"node 1 called Diffuse with the root 1, but node 0 called DiffuseAll":              {everyRoot, 1},
		"the root is 2":  {0, 2},
		"the root is -1": {-1, everyRoot},
	} {
		var got [2]error
		_, err := netsim.Run(t.Context(), two, func(ctx context.Context, n *netsim.Node) error {
			got[n.Index()] = diffuseFrom(ctx, n, roots[n.Index()], func(ctx context.Context, _ *intTask, _ int) error {
				if n.Index() == 0 {
					return nil
				}
				return n.Sleep(ctx, time.Hour)
			})
			return nil
		}, netsim.Virtual(), netsim.Jitter(time.Second, time.Minute))
		if err != nil {
			t.Error(err)
		}
		testenv.WantError(t, got[0], want)
		testenv.WantError(t, got[1], want)
	}
}

func TestCallsThatDifferFailOnEverySchedule(t *testing.T) {
	holds(t, false, func(ctx context.Context, opt netsim.Option) error {
		_, err := netsim.Run(ctx, two, func(ctx context.Context, n *netsim.Node) error {
			return termination.Diffuse(ctx, n, n.Index(), 0, relay)
		}, opt)
		if err == nil {
			return errors.New("two roots passed")
		}
		return nil
	})
}

// Whatever roots the nodes name, and whenever they call: none waits for ever, none
// returns nil beside running work, and the next computation is unharmed.
func TestAnyMixOfRoots(t *testing.T) {
	testenv.CostlyProperty(t, func(t *rapid.T) {
		nodes := rapid.IntRange(2, 6).Draw(t, "nodes")
		g := rapid.SampledFrom([]topology.Graph{topology.Ring(nodes), topology.Complete(nodes), star(nodes)}).Draw(t, "graph")
		roots := rapid.SliceOfN(rapid.SampledFrom([]int{0, 0, 0, 1, nodes - 1, everyRoot, nodes}), nodes, nodes).Draw(t, "roots")
		engine := rapid.SampledFrom([]netsim.Option{{}, netsim.Virtual()}).Draw(t, "engine")
		var working, failed atomic.Int64
		_, err := netsim.Run(t.Context(), g, func(ctx context.Context, n *netsim.Node) error {
			pause := func(ctx context.Context) error { return n.Sleep(ctx, time.Duration(n.Rand().IntN(2))) }
			if err := pause(ctx); err != nil {
				return err
			}
			err := diffuseFrom(ctx, n, roots[n.Index()], func(ctx context.Context, _ *intTask, _ int) error {
				working.Add(1)
				defer working.Add(-1)
				return pause(ctx)
			})
			if err != nil {
				failed.Add(1)
			} else if working.Load() > 0 {
				return errors.New("returned nil beside running work")
			}
			return termination.DiffuseAll(ctx, n, []int{0}, relay)
		}, engine, netsim.Seed(rapid.Uint64().Draw(t, "seed")))
		valid := roots[0] != nodes
		for _, root := range roots {
			valid = valid && root == roots[0]
		}
		if err != nil || valid != (failed.Load() == 0) {
			t.Fatalf("%d calls failed, and the run's error is %v", failed.Load(), err)
		}
	})
}

// Between hosts there are only messages to go by.
func TestBadRootsOnDifferentHosts(t *testing.T) {
	for bad := range 5 {
		_, err := netsim.Run(t.Context(), topology.Ring(5), func(ctx context.Context, n *netsim.Node) error {
			if n.Index() == bad {
				testenv.WantError(t, termination.DiffuseApart(ctx, n, 7, 5, relay), "the root is 7")
				return nil
			}
			err := termination.DiffuseApart(ctx, n, 0, 5, relay)
			if abort, ok := errors.AsType[*termination.AbortError](err); !ok || abort.Node != bad {
				return fmt.Errorf("want an abort by node %d, got: %w", bad, err)
			}
			return nil
		}, netsim.Virtual())
		if err != nil {
			t.Error(err)
		}
	}
}

// apart runs a computation in which each node has a host to itself, and gives the calls' errors.
func apart(ctx context.Context, g topology.Graph, roots []int, h termination.Handler[int], opts ...netsim.Option) ([]error, error) {
	calls := make([]error, len(roots))
	_, err := netsim.Run(ctx, g, func(ctx context.Context, n *netsim.Node) error {
		calls[n.Index()] = termination.DiffuseApart(ctx, n, roots[n.Index()], 2, h)
		return nil
	}, opts...)
	return calls, err
}

func TestHostsThatNameDifferentRootsAllFail(t *testing.T) {
	testenv.CostlyProperty(t, func(t *rapid.T) {
		nodes := rapid.IntRange(2, 6).Draw(t, "nodes")
		g := rapid.SampledFrom([]topology.Graph{topology.Ring(nodes), topology.Complete(nodes), star(nodes)}).Draw(t, "graph")
		roots := rapid.SliceOfN(rapid.IntRange(0, 1), nodes, nodes).Draw(t, "roots")
		handled := 0
		calls, err := apart(t.Context(), g, roots, func(context.Context, *intTask, int) error {
			handled++
			return nil
		}, netsim.Virtual(), netsim.Jitter(0, time.Second), netsim.Reorder(), netsim.Duplicate(0.3), netsim.Seed(rapid.Uint64().Draw(t, "seed")))
		if err != nil {
			t.Fatal(err)
		}
		if slices.Min(roots) == slices.Max(roots) {
			if err := errors.Join(calls...); err != nil || handled != 1 {
				t.Fatalf("one root gave %v, and %d handlers ran", err, handled)
			}
			return
		}
		for node, err := range calls {
			if text := fmt.Sprint(err); handled > 0 || !strings.Contains(text, "the root 0") || !strings.Contains(text, "the root 1") {
				t.Fatalf("node %d got %v, and %d handlers ran", node, err, handled)
			}
		}
	})
}

// The consent may have reached some nodes and not others when one gives up.
func TestGivingUpInTheRollCallStrandsNobody(t *testing.T) {
	t.Parallel()
	for quitter := range 5 {
		for patience := time.Second / 2; patience < 5*time.Second; patience += time.Second {
			_, err := netsim.Run(t.Context(), topology.Ring(5), func(ctx context.Context, n *netsim.Node) error {
				if n.Index() == quitter {
					var cancel context.CancelFunc
					ctx, cancel = n.WithTimeout(ctx, patience)
					defer cancel()
				}
				err := termination.DiffuseApart(ctx, n, 3, 0, func(ctx context.Context, _ *intTask, _ int) error { return n.Sleep(ctx, time.Hour) })
				if !errors.Is(err, context.DeadlineExceeded) {
					return fmt.Errorf("want the quitter's error, got: %w", err)
				}
				return nil
			}, netsim.Virtual(), netsim.Jitter(time.Second, time.Second))
			if err != nil {
				t.Errorf("node %d gave up after %v: %v", quitter, patience, err)
			}
		}
	}
}

func TestEachComputationHasItsOwnRootAndIsThenForgotten(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		_, err := netsim.Run(t.Context(), topology.Ring(3), func(ctx context.Context, n *netsim.Node) error {
			var waits []func(context.Context) error
			for job := range 3 {
				root := (job + n.Index()) % 3 // the nodes start the jobs in different orders
				waits = append(waits, n.Go(ctx, fmt.Sprint(root), func(ctx context.Context, n *netsim.Node) error {
					return errors.Join(termination.Diffuse(ctx, n, root, 4, relay), termination.Diffuse(ctx, n, (root+1)%3, 4, relay))
				}))
			}
			err := errors.Join(waits[0](ctx), waits[1](ctx), waits[2](ctx), termination.DiffuseAll(ctx, n, nil, relay))
			if left := termination.PendingAgreements(n); left > 0 {
				t.Errorf("%d finished computations are remembered", left)
			}
			return err
		}, engine)
		if err != nil {
			t.Error(err)
		}
	})
}
