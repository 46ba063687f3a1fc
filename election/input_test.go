package election_test

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// wantErrorIs is testenv.WantError for an error that must also wrap target, unless that is nil.
func wantErrorIs(t *testing.T, err, target error, words ...string) {
	t.Helper()
	testenv.WantError(t, err, words...)
	if target != nil && !errors.Is(err, target) {
		t.Errorf("got the error %v, want one that wraps %q", err, target)
	}
}

func TestNoneOneAndTwoNodes(t *testing.T) {
	eachAsynchronous(t, func(t *testing.T, e entry) {
		_, err := election.Run(t.Context(), topology.Ring(0), nil, e.elect)
		wantErrorIs(t, err, election.ErrTopology, "no nodes")
		for _, n := range []int{1, 2} {
			if stats, err := e.check(t.Context(), e.graph(n, 0), ascending(n), ascending(n)); err != nil || (stats.Sent == 0) != (n == 1) {
				t.Errorf("%d nodes: %d messages, error %v", n, stats.Sent, err)
			}
		}
	})
}

func TestBadInput(t *testing.T) {
	graph := func(nodes int, ends ...int) topology.Graph {
		var edges []topology.Edge
		for i := 0; i < len(ends); i += 2 {
			edges = append(edges, topology.Edge{From: ends[i], To: ends[i+1]})
		}
		g, err := topology.FromEdges(nodes, edges, false)
		if err != nil {
			t.Fatal(err)
		}
		return g
	}
	with := election.With[int]
	k4, r4 := topology.Complete(4), topology.Ring(4)
	for name, c := range map[string]struct {
		g    topology.Graph
		a    election.Algorithm[int]
		link netsim.Option
		is   error
		text string
	}{
		"no graph":           {a: echo.elect, is: election.ErrTopology},
		"no algorithm":       {g: k4, a: with(nil), text: "nil"},
		"too few ids":        {g: topology.Ring(5), a: echo.elect, text: "4 ids for 5 nodes"},
		"not complete":       {g: r4, a: capture.elect, is: election.ErrTopology, text: "complete graph"},
		"parallel links":     {g: graph(4, 0, 1, 0, 1, 0, 1, 2, 3, 2, 3, 2, 3), a: broadcast.elect, is: election.ErrTopology, text: "parallel"},
		"not a ring":         {g: k4, a: peterson.elect, is: election.ErrTopology, text: "Ring"},
		"two rings":          {g: graph(4, 0, 1, 1, 0, 2, 3, 3, 2), a: changRoberts.elect, is: election.ErrTopology},
		"disconnected":       {g: graph(4, 0, 1, 2, 3), a: echo.elect, is: election.ErrTopology, text: "2 of its 4"},
		"a node apart":       {g: graph(4, 0, 1, 1, 2), a: with(echo.elect, election.Starters(3)), is: election.ErrTopology, text: "1 of its 4"},
		"no starter":         {g: r4, a: with(echo.elect, election.Starters()), text: "Starters names no node"},
		"unknown starter":    {g: r4, a: with(echo.elect, election.Starters(4)), text: "0 to 3"},
		"no member starts":   {g: k4, a: with(capture.elect, election.Starters(0), election.Among(1, 2)), text: "none of the Starters"},
		"no member":          {g: k4, a: with(capture.elect, election.Among()), text: "Among names no node"},
		"Among on a ring":    {g: r4, a: with(changRoberts.elect, election.Among(0, 1)), is: errors.ErrUnsupported, text: "Among"},
		"rounds, if async":   {g: r4, a: with(echo.elect, election.WakeRounds([]int64{1, 1, 1, 1})), is: errors.ErrUnsupported},
		"duplicating links":  {g: k4, a: capture.elect, link: netsim.Duplicate(0.1), is: errors.ErrUnsupported, text: "duplicate"},
		"Peterson reordered": {g: r4, a: peterson.elect, link: netsim.Reorder(), is: errors.ErrUnsupported, text: "reorder"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := election.Run(t.Context(), c.g, ascending(4), c.a, c.link)
			wantErrorIs(t, err, c.is, c.text)
		})
	}
	for text, opt := range map[string]election.Option{
		"1 rounds for 2":    election.WakeRounds([]int64{1}),
		"rounds start at 1": election.WakeRounds([]int64{1, 0}),
		"no node start":     election.WakeRounds([]int64{never, never}),
		"does not apply":    election.Starters(0),
	} {
		_, err := election.Run(t.Context(), topology.Ring(2), []uint64{1, 2}, election.With(election.VariableSpeeds, opt))
		testenv.WantError(t, err, text)
	}
	_, err := election.Run(t.Context(), topology.Ring(2), []float64{1, math.NaN()}, election.Echo[float64])
	testenv.WantError(t, err, "node 1 is NaN")
	_, err = netsim.Run(t.Context(), topology.Ring(2), func(ctx context.Context, n *netsim.Node) error {
		_, err := election.Echo(ctx, n, math.NaN())
		return err
	})
	testenv.WantError(t, err, "NaN")
}

func TestRunChecksWhatNodesClaim(t *testing.T) {
	for text, claim := range map[string]func(node int) election.Outcome[int]{
		"not that node's":  func(int) election.Outcome[int] { return election.Outcome[int]{Leader: 7} },
		"Elected is false": func(int) election.Outcome[int] { return election.Outcome[int]{} },
		"Elected is true":  func(int) election.Outcome[int] { return election.Outcome[int]{Elected: true} },
		"won in round": func(node int) election.Outcome[int] {
			return election.Outcome[int]{Elected: node == 0, Round: int64(node)}
		},
	} {
		_, err := election.Run(t.Context(), topology.Ring(2), ascending(2),
			func(_ context.Context, n *netsim.Node, _ int, _ ...election.Option) (election.Outcome[int], error) {
				return claim(n.Index()), nil
			})
		testenv.WantError(t, err, text)
	}
}

func TestRunIsNotSatisfiedByStop(t *testing.T) {
	_, err := election.Run(t.Context(), topology.Ring(2), ascending(2),
		func(ctx context.Context, n *netsim.Node, id int, _ ...election.Option) (election.Outcome[int], error) {
			if id == 0 {
				n.Stop()
				return election.Outcome[int]{Elected: true}, nil
			}
			return election.ChangRoberts(ctx, n, id)
		})
	testenv.WantError(t, err, "before node 1 knew")
}

func TestManyMembersHaveAShortNameOfTheirOwn(t *testing.T) {
	names := map[string]bool{}
	for _, members := range [][]int{ascending(99), descending(99), ascending(100)[1:]} {
		r, err := election.Run(t.Context(), complete(100, 1), ascending(100), election.With(capture.elect, election.Among(members...)))
		if err != nil {
			t.Fatal(err)
		}
		for name := range r.Stats.ByConn {
			names[name] = true
			if len(name) > 100 {
				t.Errorf("every node keeps the name %q", name)
			}
		}
	}
	if len(names) != 2 {
		t.Errorf("two sets of members had the names %v", names)
	}
}

// Node 1 sits out the first election, and must not be one behind in the second.
func TestAmongThenAll(t *testing.T) {
	explore.Check(t, func(ctx context.Context, opt netsim.Option) error {
		_, err := election.Run(ctx, complete(3, 1), ascending(3), func(ctx context.Context, n *netsim.Node, id int, _ ...election.Option) (election.Outcome[int], error) {
			if n.Index() != 1 {
				if o, err := election.Capture(ctx, n, id, election.Among(2-id, id, 0)); err != nil || o.Node == 1 {
					return o, errors.Join(err, errors.New("the first election went wrong"))
				}
			}
			return election.Capture(ctx, n, id)
		}, opt)
		return err
	})
	r, err := election.Run(t.Context(), topology.Complete(5), ascending(5), election.With(broadcast.elect, election.Among(3, 0, 1)), netsim.Crash(4, 0))
	if err != nil || r.Node != 3 {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestAStalledElectionNamesTheCallersLine(t *testing.T) {
	stall := func(ctx context.Context, n *netsim.Node) error {
		_, err := election.ChangRoberts(ctx, n, n.Index())
		return err
	}
	_, err := netsim.Run(t.Context(), topology.Ring(2), stall, netsim.Drop(1))
	testenv.WantError(t, err, "deadlock", "election/input_test.go:")

	// Here no code of the caller's is on the stack.
	_, err = election.Run(t.Context(), topology.Ring(2), []int{1, 2}, election.ChangRoberts[int], netsim.Drop(1))
	testenv.WantError(t, err, "deadlock", "election/voter.go:")
}
