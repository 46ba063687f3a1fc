package topology_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/topology"
)

// benchmarkReader reads a random graph with ten edges to a node, and one ten
// times as large. A linear reader takes the same time and memory for each edge.
func benchmarkReader(b *testing.B, head, node, edge, tail string, read func(io.Reader) (*topology.Adjacency, error)) {
	base := testenv.Size(100_000, 1_000_000)
	for _, edges := range []int{base, 10 * base} {
		b.Run(fmt.Sprint("edges=", edges), func(b *testing.B) {
			r, nodes := rand.New(rand.NewPCG(1, 2)), edges/10
			text := []byte(head)
			for u := 0; u < nodes && node != ""; u++ {
				text = fmt.Appendf(text, node, u)
			}
			for i := range edges {
				text = fmt.Appendf(text, edge, i/10, r.IntN(nodes), r.IntN(100))
			}
			text = append(text, tail...)

			b.SetBytes(int64(len(text)))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for b.Loop() {
				if a, err := read(bytes.NewReader(text)); err != nil || a.Len() != nodes {
					b.Fatal(err)
				}
			}
			runtime.ReadMemStats(&after)
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*edges), "ns/edge")
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N*edges), "B/edge")
		})
	}
}

func BenchmarkReadEdgeList(b *testing.B) {
	benchmarkReader(b, "", "", "%d\t%d\t%d\n", "", func(r io.Reader) (*topology.Adjacency, error) {
		return topology.ReadEdgeList(r, false)
	})
}

func BenchmarkReadEdgeListFormat(b *testing.B) {
	benchmarkReader(b, "", "", "%d,%d,%d\n", "", topology.EdgeListFormat{Separator: ',', Weight: "3"}.Read)
}

func BenchmarkReadGraphML(b *testing.B) {
	benchmarkReader(b, "<graphml>"+weightKey+"<graph>\n", "<node id='%d'/>\n",
		"<edge source='%d' target='%d'><data key='w'>%d</data></edge>\n", "</graph></graphml>", topology.ReadGraphML)
}

func benchmarkCubes(b *testing.B, f func(c topology.Cube, from, to int)) {
	for _, o := range []topology.Orientation{topology.OneWay, topology.Manhattan, topology.TwoWay} {
		for _, n := range []int{3, 15} {
			b.Run(fmt.Sprintf("%v/n=%d", o, n), func(b *testing.B) {
				c, r := shape{4, n, o}.cube(), rand.New(rand.NewPCG(1, 2))
				b.ReportAllocs()
				for b.Loop() {
					f(c, r.IntN(c.Len()), r.IntN(c.Len()))
				}
			})
		}
	}
}

func BenchmarkNextPort(b *testing.B) {
	benchmarkCubes(b, func(c topology.Cube, from, to int) { c.NextPort(from, to) })
}

func BenchmarkDistance(b *testing.B) {
	benchmarkCubes(b, func(c topology.Cube, from, to int) { c.Distance(from, to) })
}

func BenchmarkShuffledPeer(b *testing.B) {
	g := topology.Shuffle(topology.Complete(10_000), 1)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		g.Peer(i%10_000, topology.Port(i%9_999))
	}
}

func BenchmarkSearches(b *testing.B) {
	const nodes = 10_000
	r := rand.New(rand.NewPCG(1, 2))
	var edges []topology.Edge
	for u := 1; u < nodes; u++ {
		for range 3 {
			edges = append(edges, topology.Edge{From: u, To: r.IntN(u)})
		}
	}
	for name, g := range map[string]topology.Graph{
		"random": testenv.Must(topology.FromEdges(nodes, edges, false)),
		"torus":  opaque{shape{50, 2, topology.TwoWay}.cube()},
	} {
		b.Run("Diameter/"+name, func(b *testing.B) {
			for b.Loop() {
				testenv.Must(topology.Diameter(g))
			}
		})
		b.Run("ArcConnectivity/"+name, func(b *testing.B) {
			for b.Loop() {
				topology.ArcConnectivity(g)
			}
		})
	}
}
