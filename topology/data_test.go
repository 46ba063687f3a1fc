package topology_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

// The expected figures in this file were computed with NetworkX 3.6.1.

func readData(t *testing.T, name string, directed bool) *topology.Adjacency {
	f := testenv.Must(os.Open(testenv.Data(t, "graphs/"+name)))
	defer f.Close()
	if filepath.Ext(name) == ".graphml" {
		return testenv.Must(topology.ReadGraphML(f))
	}
	return testenv.Must(topology.ReadEdgeList(f, directed))
}

func TestPublicUndirectedGraphs(t *testing.T) {
	type facts struct{ Nodes, Edges, Distinct, Isolated, Farthest, Connectivity int }
	for name, want := range map[string]facts{
		"Sanren.graphml":       {7, 7, 7, 0, 3, 2},
		"Globalcenter.graphml": {9, 36, 36, 0, 1, 8},
		"Abilene.graphml":      {11, 14, 14, 0, 5, 2},
		"UsSignal.graphml":     {63, 79, 78, 2, 14, 0},
		"karate.edgelist":      {34, 78, 77, 0, 5, 1},
	} {
		t.Run(name, func(t *testing.T) {
			g := readData(t, name, false)
			got := facts{Nodes: g.Len(), Edges: len(arcs(g)) / 2, Connectivity: topology.ArcConnectivity(g)}
			distinct := map[[2]int]bool{}
			for u := range g.Len() {
				for _, v := range peers(g, u) {
					distinct[[2]int{min(u, v), max(u, v)}] = true
				}
				if g.Degree(u) == 0 {
					got.Isolated++
				}
				got.Farthest = max(got.Farthest, slices.Max(topology.Distances(g, u)))
			}
			got.Distinct = len(distinct)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
			d, err := topology.Diameter(g)
			if want.Isolated == 0 && d != want.Farthest || want.Isolated > 0 && !errors.Is(err, topology.ErrDisconnected) {
				t.Errorf("Diameter = %d, %v", d, err)
			}
		})
	}
}

func TestPublicDirectedGraph(t *testing.T) {
	g := readData(t, "C-elegans-frontal.txt", true)
	root, _ := g.Index("0")
	dist := slices.DeleteFunc(topology.Distances(g, root), func(d int) bool { return d < 0 })
	sum := 0
	for _, d := range dist {
		sum += d
	}
	type facts struct{ Nodes, Arcs, Reached, Farthest, Sum int }
	if diff := cmp.Diff(facts{131, 764, 118, 7, 501}, facts{g.Len(), len(arcs(g)), len(dist), slices.Max(dist), sum}); diff != "" {
		t.Error(diff)
	}
}
