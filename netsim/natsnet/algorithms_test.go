package natsnet_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

func cube(t testing.TB, k, n int, o topology.Orientation) topology.Cube {
	t.Helper()
	c, err := topology.NewCube(k, n, o)
	testenv.Check(t, err)
	return c
}

var jitter = netsim.Jitter(0, time.Millisecond)

func TestElections(t *testing.T) {
	t.Parallel()
	ids := []string{"oslo", "lima", "bern", "rome", "tokyo", "cairo", "quito", "accra"}
	c := cluster{nc: fresh(t), hosts: 3}
	for name, e := range map[string]struct {
		graph     topology.Graph
		algorithm election.Algorithm[string]
	}{
		"Broadcast":          {topology.Complete(8), election.Broadcast[string]},
		"Capture":            {topology.Shuffle(topology.Complete(8), 1), election.Capture[string]},
		"ChangRoberts":       {topology.Ring(8), election.ChangRoberts[string]},
		"HirschbergSinclair": {topology.Ring(8), election.HirschbergSinclair[string]},
		"Peterson":           {topology.Ring(8), election.Peterson[string]},
		"Echo":               {cube(t, 2, 3, topology.TwoWay), election.Echo[string]},
	} {
		t.Run(name, func(t *testing.T) {
			leaders := make([]string, c.hosts)
			testenv.Check(t, errors.Join(c.each(e.graph, func(i int, host netsim.Option) error {
				result, err := election.Run(t.Context(), e.graph, ids, e.algorithm, host, jitter)
				leaders[i] = result.Leader
				return err
			})...))
			want := "tokyo"
			if name == "Capture" { // any candidate may win
				want = leaders[0]
			}
			if diff := cmp.Diff(slices.Repeat([]string{want}, c.hosts), leaders); diff != "" {
				t.Errorf("the leader, by host (-want +got):\n%s", diff)
			}
		})
	}
}

func TestSynchronousElectionsAreRefused(t *testing.T) {
	t.Parallel()
	g := topology.Ring(2)
	errs := cluster{nc: fresh(t), hosts: 2}.each(g, func(_ int, host netsim.Option) error {
		_, err := election.Run(t.Context(), g, []uint64{1, 2}, election.TimeSlice, host)
		return err
	})
	is(t, errors.Join(errs...), errors.ErrUnsupported)
}

func TestDiffuse(t *testing.T) {
	t.Parallel()
	const depth = 8
	c, g := cluster{nc: fresh(t), hosts: 3}, cube(t, 3, 2, topology.OneWay)
	for name, links := range map[string][]netsim.Option{
		"plain links":  nil,
		"faulty links": {jitter, netsim.Reorder(), netsim.Duplicate(0.2)},
	} {
		t.Run(name, func(t *testing.T) {
			var handled, messages, acks atomic.Int64
			split := func(_ context.Context, task *termination.Task[int], left int) error {
				return task.Go(func(_ context.Context, task *termination.Task[int]) error {
					defer handled.Add(1)
					if left == 0 {
						return nil
					}
					return errors.Join(task.Send(0, left-1), task.Send(1, left-1))
				})
			}
			const want = 1<<(depth+1) - 1
			testenv.Check(t, errors.Join(c.each(g, func(_ int, host netsim.Option) error {
				result, err := termination.Run(t.Context(), g, 4, depth, split, append(links, host)...)
				messages.Add(result.Messages)
				acks.Add(result.Acks)
				return err
			})...))
			if diff := cmp.Diff([]int64{want, want - 1, want - 1}, []int64{handled.Load(), messages.Load(), acks.Load()}); diff != "" {
				t.Errorf("tasks, messages and acks (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAbortCrossesHostsAndTheRunGoesOn(t *testing.T) {
	t.Parallel()
	_, err := cluster{nc: fresh(t), hosts: 3}.run(t.Context(), topology.Ring(3), func(ctx context.Context, n *netsim.Node) error {
		err := termination.Diffuse(ctx, n, 0, 0, func(_ context.Context, task *termination.Task[int], hops int) error {
			if hops == 2 {
				return errors.New("no such page")
			}
			return task.Send(topology.Next, hops+1)
		})
		if abort, ok := errors.AsType[*termination.AbortError](err); !ok || abort.Node != 2 || abort.Err.Error() != "no such page" {
			return fmt.Errorf("want an abort by node 2, and got: %w", err)
		}
		return greet(ctx, n)
	})
	testenv.Check(t, err)
}

func TestCubeRouting(t *testing.T) {
	t.Parallel()
	type packet struct{ From, To, Hops int }
	c := cluster{nc: fresh(t), hosts: 3}
	for _, o := range []topology.Orientation{topology.OneWay, topology.Manhattan, topology.TwoWay} {
		t.Run(o.String(), func(t *testing.T) {
			g := cube(t, 4, 2, o)
			_, err := c.run(t.Context(), g, func(ctx context.Context, n *netsim.Node) error {
				here, arrived := n.Index(), 0
				var first []packet
				for to := range g.Len() {
					first = append(first, packet{From: here, To: to})
				}
				err := termination.DiffuseAll(ctx, n, first, func(_ context.Context, task *termination.Task[packet], p packet) error {
					if port, onward := g.NextPort(here, p.To); onward {
						p.Hops++
						return task.Send(port, p)
					}
					arrived++
					if p.Hops != g.Distance(p.From, here) {
						return fmt.Errorf("%+v did not take a shortest route", p)
					}
					return nil
				})
				if err == nil && arrived != g.Len() {
					err = fmt.Errorf("%d packets arrived, want %d", arrived, g.Len())
				}
				return err
			})
			testenv.Check(t, err)
		})
	}
}
