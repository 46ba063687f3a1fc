package main

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/parley/parley/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// output leaves out the count of messages, which depends on the schedule.
func output(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), args, &out); err != nil {
		t.Fatal(err)
	}
	text, _, _ := strings.Cut(out.String(), "It took")
	return text
}

func file(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTown(t *testing.T) {
	want := `node          distance     via
"depot"       0            -
"mill"        5            "quay"
"quay"        2            "depot"
"farm"        6.5          "mill"
"island"      unreachable  -
"lighthouse"  unreachable  -

With edges that lead both ways, "depot" reaches 4 of 6 nodes. The farthest is at 6.5, and the distances sum to 13.5.
Distances add up the weights named "weight".
`
	if diff := cmp.Diff(want, output(t)); diff != "" {
		t.Error(diff)
	}
}

func TestGraphML(t *testing.T) {
	got := output(t, "-from", "b", "-graph", file(t, "g.GraphML", `<graphml><key id="w" for="edge" attr.name="weight"/>
		<graph edgedefault="directed"><node id="a"/><node id="b"/><node id="c"/>
		<edge source="a" target="b"/><edge source="b" target="c"><data key="w">2.5</data></edge></graph></graphml>`))
	if want := `one way, "b" reaches 2 of 3 nodes. The farthest is at 2.5,`; !strings.Contains(got, want) {
		t.Error(got)
	}
}

func TestSaysWhichWeightItUsed(t *testing.T) {
	streets := file(t, "streets.graphml", `<graphml><key id="d9" for="edge" attr.name="length" attr.type="string"/>
		<graph><node id="a"/><node id="b"/><edge source="a" target="b"><data key="d9">81.5</data></edge></graph></graphml>`)
	for want, args := range map[string][]string{
		"sum to 1.\nDistances count hops":                              {"-graph", streets},
		"sum to 81.5.\nDistances add up the weights named \"length\".": {"-graph", streets, "-weight", "length"},
		"sum to 4.\nDistances add up the weights in column 3.":         {"-graph", file(t, "g.txt", "a b 4")},
	} {
		if got := output(t, args...); !strings.Contains(got, want) {
			t.Errorf("%q: got %s", args, got)
		}
	}
}

func TestNervousSystem(t *testing.T) {
	path := filepath.Join(os.Getenv("PARLEY_DATA"), "graphs", "C-elegans-frontal.txt")
	if _, err := os.Stat(path); err != nil {
		t.Skipf("set PARLEY_DATA to the folder of public data sets: %v", err)
	}
	got := output(t, "-graph", path, "-directed", "-from", "0")
	if want := `"0" reaches 118 of 131 nodes. The farthest is at 7, and the distances sum to 501.`; !strings.Contains(got, want) {
		t.Error(got)
	}
}

func TestAgainstBellmanFord(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		nodes, directed := 1+r.IntN(60), seed%2 == 0
		edges := make([]topology.Edge, r.IntN(4*nodes))
		for i := range edges {
			edges[i] = topology.Edge{From: r.IntN(nodes), To: r.IntN(nodes), Weight: float64(r.IntN(20)) / 4}
		}
		g, err := topology.FromEdges(nodes, edges, directed)
		if err != nil {
			t.Fatal(err)
		}
		if !directed {
			for _, e := range edges {
				edges = append(edges, topology.Edge{From: e.To, To: e.From, Weight: e.Weight})
			}
		}
		want := slices.Repeat([]float64{math.Inf(1)}, nodes)
		want[0] = 0
		for range nodes {
			for _, e := range edges {
				want[e.To] = min(want[e.To], want[e.From]+e.Weight)
			}
		}
		routes, res, err := shortestPaths(t.Context(), g, 0)
		if err != nil || res.Acks != res.Messages {
			t.Fatalf("seed %d: got %+v and the error %v", seed, res, err)
		}
		for node, r := range routes {
			if r.reached == math.IsInf(want[node], 1) || r.reached && r.distance != want[node] {
				t.Fatalf("seed %d: node %d has %+v, want %v", seed, node, r, want[node])
			}
			if r.reached && node > 0 && !slices.Contains(edges, topology.Edge{From: r.via, To: node, Weight: r.distance - want[r.via]}) {
				t.Fatalf("seed %d: no shortest path to node %d goes via %d", seed, node, r.via)
			}
		}
	}
}

func TestBadInput(t *testing.T) {
	for want, args := range map[string][]string{
		`from "c" to "d" has the negative weight -2`: {"-graph", file(t, "g.txt", "a c 1\nc d -2\n")},
		"overflows":                   {"-graph", file(t, "g.txt", "a b 1e308\nb c 1e308\n")},
		"line 2":                      {"-graph", file(t, "g.txt", "a b 1\nb c heavy\n")},
		"missing.txt":                 {"-graph", filepath.Join(t.TempDir(), "missing.txt")},
		"-directed is for edge lists": {"-graph", file(t, "g.xml", ""), "-directed"},
		`no node is named "moon"`:     {"-from", "moon"},
		"unexpected argument":         {"g.txt"},
	} {
		var out strings.Builder
		if err := run(t.Context(), args, &out); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") || out.Len() > 0 {
			t.Errorf("%q: got %q and the error %v, want one line with %q", args, &out, err, want)
		}
	}
}
