package election_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

func holds(t *testing.T, what string, s explore.Scenario, opts ...explore.Option) int {
	t.Helper()
	r := explore.Exhaust(t.Context(), s, opts...)
	if r.Verdict != explore.Holds {
		t.Fatalf("%s: %v", what, r)
	}
	return r.Runs
}

// sparse is a simple graph of four nodes and at most four links. With more links,
// Echo has millions of schedules.
func sparse(t *testing.T, seed uint64) topology.Graph {
	shapes := [][]topology.Edge{
		{{From: 0, To: 1}, {From: 1, To: 2}, {From: 2, To: 3}},
		{{From: 0, To: 1}, {From: 0, To: 2}, {From: 0, To: 3}},
		{{From: 0, To: 1}, {From: 1, To: 2}, {From: 2, To: 3}, {From: 3, To: 0}},
		{{From: 0, To: 1}, {From: 1, To: 2}, {From: 2, To: 0}, {From: 2, To: 3}},
	}
	g, err := topology.FromEdges(4, shapes[seed%uint64(len(shapes))], false)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestEveryScheduleAndSetOfStarters(t *testing.T) {
	t.Parallel()
	largest := map[string]int{
		"Broadcast": testenv.Quick(2, 3), "Capture": testenv.Quick(3, 4), "ChangRoberts": testenv.Size(4, 6),
		"HirschbergSinclair": testenv.Size(2, 3), "Peterson": testenv.Size(4, 7), "Echo": testenv.Size(testenv.Quick(2, 3), 4),
	}
	eachAsynchronous(t, func(t *testing.T, e entry) {
		runs := 0
		for n := 1; n <= largest[e.name]; n++ {
			for set := 1; set < 1<<n; set++ {
				starters := slices.DeleteFunc(ascending(n), func(node int) bool { return set>>node&1 == 0 })
				for seed := range uint64(testenv.Size(1, 3)) {
					seed += uint64(set)
					g, ids, links := e.graph(n, seed), shuffled(n, seed), netsim.Option{}
					if e.name == "Echo" && n == 4 {
						g = sparse(t, seed)
					}
					if !e.fifo && n <= testenv.Quick(1, 2) {
						links = netsim.Reorder()
					}
					runs += holds(t, fmt.Sprint("ids ", ids, ", starters ", starters), func(ctx context.Context, opt netsim.Option) error {
						_, err := e.check(ctx, g, ids, starters, opt, links)
						return err
					})
				}
			}
		}
		t.Logf("up to %d nodes: %d runs", largest[e.name], runs)
	})
}

// atMostOne is the scenario that no two nodes are elected, however the run ends.
// All that finish must also name the same node.
func atMostOne[ID int | uint64](g topology.Graph, ids []ID, a election.Algorithm[ID], stalls *int) explore.Scenario {
	return func(ctx context.Context, opt netsim.Option) error {
		outcomes, err := byNode(ctx, g, ids, a, opt)
		if stall := new(netsim.DeadlockError); errors.As(err, &stall) && len(stall.Waiting) > 0 {
			*stalls++
		} else if err != nil && !errors.Is(err, election.ErrDuplicateID) {
			return err
		}
		leaders := map[int]bool{}
		for _, o := range outcomes {
			if o != nil {
				leaders[o.Node] = true
			}
		}
		if len(leaders) > 1 {
			return fmt.Errorf("two leaders: %v", leaders)
		}
		return nil
	}
}

func TestFaultsStallButNeverElectTwo(t *testing.T) {
	t.Parallel()
	try := func(t *testing.T, scenario func(stalls *int) explore.Scenario) {
		for name, fault := range map[string]explore.Option{"a crash": explore.MaxCrashes(1), "a loss": explore.MaxDrops(1)} {
			stalls := 0
			holds(t, name, scenario(&stalls), fault)
			if stalls == 0 {
				t.Errorf("%s never stalled the election", name)
			}
		}
	}
	eachAsynchronous(t, func(t *testing.T, e entry) {
		n := 3
		if (e.name == "Broadcast" || e.name == "HirschbergSinclair" || e.name == "Echo" && testenv.Race) && !testenv.Long() {
			n = 2
		}
		try(t, func(stalls *int) explore.Scenario {
			return atMostOne(e.graph(n, 0), shuffled(n, 1), e.elect, stalls)
		})
	})
	for name, a := range synchronous {
		t.Run(name, func(t *testing.T) {
			try(t, func(stalls *int) explore.Scenario {
				return atMostOne(topology.Ring(3), []uint64{2, 0, 1}, a, stalls)
			})
		})
	}
}

func TestEqualIDs(t *testing.T) {
	t.Parallel()
	for _, ids := range [][]int{{5, 9, 9}, {5, 5, 9}} {
		stalls := 0
		eachAsynchronous(t, func(t *testing.T, e entry) {
			_, err := election.Run(t.Context(), e.graph(3, 0), ids, e.elect)
			wantErrorIs(t, err, election.ErrDuplicateID, fmt.Sprint("both have ", ids[1]))
			if r := explore.Sample(t.Context(), atMostOne(e.graph(3, 0), ids, e.elect, &stalls), explore.MaxRuns(testenv.Quick(10, 30))); r.Err != nil {
				t.Error(r)
			}
		})
		for name, a := range synchronous {
			holds(t, name, atMostOne(topology.Ring(3), unsigned(ids), a, &stalls))
		}
		if stalls > 0 {
			t.Errorf("equal ids stalled %d elections", stalls)
		}
	}
	_, err := byNode(t.Context(), topology.Ring(3), []uint64{5, 5, 9}, election.TimeSlice)
	wantErrorIs(t, err, election.ErrDuplicateID)
}

func TestTheCheckCatchesTwoLeaders(t *testing.T) {
	t.Parallel()
	impatient := func(ctx context.Context, n *netsim.Node, id int, _ ...election.Option) (election.Outcome[int], error) {
		ctx, cancel := n.WithTimeout(ctx, unit)
		defer cancel()
		if o, err := election.ChangRoberts(ctx, n, id); err == nil {
			return o, nil
		}
		return election.Outcome[int]{Leader: id, Node: n.Index(), Elected: true}, nil
	}
	testenv.WantError(t, explore.Exhaust(t.Context(), atMostOne(topology.Ring(2), ascending(2), impatient, new(int))).Err, "two leaders")
	wantErrorIs(t, explore.Exhaust(t.Context(), func(ctx context.Context, opt netsim.Option) error {
		_, err := election.Run(ctx, topology.Ring(2), ascending(2), impatient, opt)
		return err
	}).Err, nil, "two leaders")
}

// The winner's context ends as each of its messages is read, the deciding one included.
func TestCancelledCandidateDoesNotLead(t *testing.T) {
	t.Parallel()
	eachAsynchronous(t, func(t *testing.T, e entry) { cancelWinner(t, e.graph(3, 0), ascending(3), e.elect) })
	for name, a := range synchronous {
		t.Run(name, func(t *testing.T) { cancelWinner(t, topology.Ring(3), []uint64{2, 1, 3}, a) })
	}
}

func cancelWinner[ID int | uint64](t *testing.T, g topology.Graph, ids []ID, a election.Algorithm[ID]) {
	won, err := election.Run(t.Context(), g, ids, a, netsim.Virtual())
	if err != nil {
		t.Fatal(err)
	}
	for at := 1; ; at++ {
		doomed, cancel := context.WithCancel(t.Context())
		read := 0
		outcomes, err := byNode(t.Context(), g, ids, func(ctx context.Context, n *netsim.Node, id ID, _ ...election.Option) (election.Outcome[ID], error) {
			if n.Index() == won.Node {
				ctx = doomed
			}
			return a(ctx, n, id)
		}, netsim.Virtual(), netsim.Observe(func(e netsim.Event) {
			if e.Kind == netsim.EventRecv && e.Node == won.Node {
				read++
				if read == at {
					cancel()
				}
			}
		}))
		cancel()
		if read < at && at > 1 {
			return
		}
		if outcomes[won.Node] != nil || !errors.Is(err, context.Canceled) {
			t.Fatalf("cancelled at message %d, it gave %+v and %v", at, outcomes[won.Node], err)
		}
	}
}
