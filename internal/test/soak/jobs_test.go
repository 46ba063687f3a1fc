package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

var jobs = []func(*rand.Rand) job{
	electing("Broadcast", election.Broadcast[uint64], complete),
	electing("Capture", election.Capture[uint64], complete),
	electing("ChangRoberts", election.ChangRoberts[uint64], ring),
	electing("HirschbergSinclair", election.HirschbergSinclair[uint64], ring),
	electing("Peterson", election.Peterson[uint64], ring),
	electing("Echo", election.Echo[uint64], connected),
	electing("TimeSlice", election.TimeSlice, ring),
	electing("VariableSpeeds", election.VariableSpeeds, ring),
	diffusing("Diffuse"),
	diffusing("DiffuseAll"),
	routing,
	routed,
	exchanged,
}

func complete(r *rand.Rand) topology.Graph {
	return topology.Shuffle(topology.Complete(1+r.IntN(12)), r.Uint64())
}

func ring(r *rand.Rand) topology.Graph { return topology.Ring(1 + r.IntN(16)) }

func connected(r *rand.Rand) topology.Graph {
	n := 1 + r.IntN(16)
	var edges []topology.Edge
	for i := 1; i < n+r.IntN(n+1); i++ {
		edges = append(edges, topology.Edge{From: i % n, To: r.IntN(min(i, n))})
	}
	return testenv.Must(topology.FromEdges(n, edges, r.IntN(2) == 0))
}

func randomCube(r *rand.Rand) topology.Cube {
	if r.IntN(2) == 0 {
		return testenv.Must(topology.NewCube(4, 2, []topology.Orientation{topology.TwoWay, topology.Manhattan}[r.IntN(2)]))
	}
	return testenv.Must(topology.NewCube(2+r.IntN(3), 1+r.IntN(2), topology.OneWay))
}

func electing(name string, a election.Algorithm[uint64], graph func(*rand.Rand) topology.Graph) func(*rand.Rand) job {
	return func(r *rand.Rand) job {
		g := graph(r)
		ids, outcomes := r.Perm(g.Len()), make([]*election.Outcome[uint64], g.Len())
		return job{name, g, func(ctx context.Context, n *netsim.Node) error {
			o, err := a(ctx, n, uint64(ids[n.Index()]))
			if err == nil {
				outcomes[n.Index()] = &o
			}
			return err
		}, func(complete bool) error {
			elected := slices.DeleteFunc(slices.Clone(outcomes), func(o *election.Outcome[uint64]) bool { return o == nil || !o.Elected })
			if len(elected) > 1 || complete && len(elected) == 0 {
				return fmt.Errorf("%d nodes were elected", len(elected))
			}
			if complete && slices.ContainsFunc(outcomes, func(o *election.Outcome[uint64]) bool { return o.Node != elected[0].Node }) {
				return errors.New("a node follows another leader")
			}
			return nil
		}}
	}
}

// diffusing spreads work that splits in two until its depth runs out, some of it
// through Task.Go. No node may return nil while any is outstanding.
func diffusing(name string) func(*rand.Rand) job {
	return func(r *rand.Rand) job {
		g, depth, limit := connected(r), r.IntN(5), termination.Limit(1+r.IntN(3))
		var outstanding, early atomic.Int64
		outstanding.Store(1<<(depth+1) - 1)
		if name == "DiffuseAll" {
			outstanding.Store(outstanding.Load() * int64(g.Len()))
		}
		work := func(t *termination.Task[int], depth int) (err error) {
			n := t.Node()
			for range min(depth, 1) * 2 {
				if err == nil {
					err = t.Send(topology.Port(n.Rand().IntN(g.Degree(n.Index())+1)-1), depth-1)
				}
			}
			outstanding.Add(-1)
			return err
		}
		handle := func(_ context.Context, t *termination.Task[int], depth int) error {
			if t.Node().Rand().IntN(3) > 0 {
				return work(t, depth)
			}
			return t.Go(func(_ context.Context, t *termination.Task[int]) error { return work(t, depth) })
		}
		return job{name, g, func(ctx context.Context, n *netsim.Node) (err error) {
			if name == "DiffuseAll" {
				err = termination.DiffuseAll(ctx, n, []int{depth}, handle, limit)
			} else {
				err = termination.Diffuse(ctx, n, 0, depth, handle, limit)
			}
			if err == nil && ctx.Err() == nil && outstanding.Load() != 0 {
				early.Add(1)
			}
			return err
		}, func(complete bool) error {
			if left := outstanding.Load(); early.Load() > 0 || left < 0 || complete && left > 0 {
				return fmt.Errorf("%d nodes returned early, and %d pieces of work are left", early.Load(), left)
			}
			return nil
		}}
	}
}

// routing has every node of a cube send a packet to one of them, hop by hop.
func routing(r *rand.Rand) job {
	cube := randomCube(r)
	type packet struct{ from, hops int }
	sink, arrived := r.IntN(cube.Len()), map[int]bool{}
	return job{"NextPort", cube, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[packet](n, "packets")
		for p := (packet{from: n.Index()}); ; {
			if port, ok := cube.NextPort(n.Index(), sink); ok {
				if err := c.Send(port, packet{p.from, p.hops + 1}); err != nil {
					return err
				}
			} else if p.hops != cube.Distance(p.from, sink) {
				return fmt.Errorf("a packet took %d hops from node %d to node %d", p.hops, p.from, sink)
			} else {
				arrived[p.from] = true
				if len(arrived) == cube.Len() {
					n.Stop()
				}
			}
			msg, err := c.Recv(ctx)
			p = msg.Body
			if err != nil {
				return err
			}
		}
	}, func(complete bool) error {
		if complete && len(arrived) != cube.Len() {
			return fmt.Errorf("%d of %d packets arrived", len(arrived), cube.Len())
		}
		return nil
	}}
}
