package netsim_test

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// onBothEngines runs f as a subtest for each engine, with the option that selects it.
func onBothEngines(t *testing.T, f func(t *testing.T, engine netsim.Option)) {
	t.Run("live", func(t *testing.T) { f(t, netsim.Option{}) })
	t.Run("virtual", func(t *testing.T) { f(t, netsim.Virtual()) })
}

func TestRunRefusesWhatCannotRun(t *testing.T) {
	for word, g := range map[string]topology.Graph{
		"nil":                             nil,
		"0 nodes":                         topology.Ring(0),
		"at least one":                    topology.Complete(-3),
		"the limit for a run is 4194304":  topology.Ring(1<<22 + 1),
		"the graph has 2147483647 nodes,": topology.Complete(1<<31 - 1),
	} {
		_, err := netsim.Run(t.Context(), g, listen)
		testenv.WantError(t, err, word)
	}
	_, err := netsim.Run(t.Context(), topology.Ring(1), nil)
	testenv.WantError(t, err, "process is nil")
}

// astray is a graph whose links lead out of it.
type astray struct{ topology.Ring }

func (astray) Peer(int, topology.Port) (int, topology.Port) { return 99, 0 }

func TestFaultyGraphIsNamed(t *testing.T) {
	_, err := netsim.Run(t.Context(), astray{2}, token(1))
	testenv.WantError(t, err, "leads to node 99")
}

// A node of high degree keeps its links in another way than one of low degree.
func TestHubReachesEveryLeaf(t *testing.T) {
	const leaves = 600
	edges := make([]topology.Edge, leaves)
	for i := range edges {
		edges[i].To = i + 1
	}
	star, err := topology.FromEdges(leaves+1, edges, false)
	if err != nil {
		t.Fatal(err)
	}
	onBothEngines(t, func(t *testing.T, engine netsim.Option) {
		stats, err := netsim.Run(t.Context(), star, allToAll(3), engine)
		if err != nil || stats.Received != 3*2*leaves {
			t.Errorf("got %+v and the error %v, want %d received", stats, err, 3*2*leaves)
		}
	})
}

func TestSeedIsRandomAndRepeatsTheDrawsOnEitherEngine(t *testing.T) {
	draw := func(opts ...netsim.Option) (netsim.Stats, []uint64) {
		draws := make([]uint64, 4)
		stats, err := netsim.Run(t.Context(), topology.Ring(4), func(_ context.Context, n *netsim.Node) error {
			draws[n.Index()] = n.Rand().Uint64()
			c := netsim.Open[int](n, "c")
			for range 1000 {
				if err := c.Send(topology.Next, 1); err != nil {
					return err
				}
			}
			return nil
		}, append(opts, netsim.Drop(0.5))...)
		if err != nil {
			t.Fatal(err)
		}
		return stats, append(draws, uint64(stats.Dropped))
	}
	first, want := draw()
	if second, _ := draw(); second.Seed == first.Seed {
		t.Errorf("two runs both had the seed %d", first.Seed)
	}
	if _, got := draw(netsim.Seed(first.Seed), netsim.Virtual()); !cmp.Equal(got, want) {
		t.Errorf("seed %d drew %v under Virtual, and %v live", first.Seed, got, want)
	}
}

func TestLongDeadlockReportIsCutShort(t *testing.T) {
	_, err := netsim.Run(t.Context(), topology.Ring(50), listen)
	testenv.WantError(t, err, "node 19 waits", "and 30 more")
}

func TestEventKindString(t *testing.T) {
	for kind, want := range map[netsim.EventKind]string{
		netsim.EventSend: "send", netsim.EventDiscard: "discard", netsim.EventReturn: "return",
		0: "EventKind(0)", netsim.EventFault: "fault", netsim.EventFault + 1: "EventKind(12)",
	} {
		if got := kind.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
