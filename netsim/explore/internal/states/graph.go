package states

import "iter"

// A graph lists the edges of each vertex. They are added in the order of their sources.
type graph struct {
	first   vector[int] // by vertex, where its edges begin
	targets vector[uint32]
}

// vertexBytes is the most that a vertex takes, in the graph and in a search of it.
const vertexBytes = 8 + 4 + 4 + 16

// addEdge returns how many bytes the edge costs.
func (g *graph) addEdge(from, to uint32) (bytes int) {
	for g.first.len <= int(from) {
		g.first.push(g.targets.len)
		bytes += vertexBytes
	}
	g.targets.push(to)
	return bytes + 4
}

// edges returns the range of the targets of v.
func (g *graph) edges(v uint32) (start, end int) {
	if int(v)+1 == g.first.len {
		return g.first.at(int(v)), g.targets.len
	}
	return g.first.at(int(v)), g.first.at(int(v) + 1)
}

func (g *graph) hasLoop(v uint32) bool {
	for i, end := g.edges(v); i < end; i++ {
		if g.targets.at(i) == v {
			return true
		}
	}
	return false
}

// components yields the vertices of each strongly connected component that has a cycle.
// The caller may reorder them, and must not keep them. It is Tarjan's algorithm (1972),
// with a stack of its own.
func (g *graph) components() iter.Seq[[]uint32] {
	return func(yield func([]uint32) bool) {
		t := tarjan{graph: g, low: make([]uint32, g.first.len)}
		for root := range uint32(len(t.low)) {
			if t.low[root] == unseen && !t.search(root, yield) {
				return
			}
		}
	}
}

type tarjan struct {
	*graph
	low   []uint32 // by vertex: the lowest place in open, from 1, that it is known to reach
	open  []uint32 // the vertices whose component is not complete
	calls []frame
}

// These values of low are no places.
const (
	unseen = 0
	closed = ^uint32(0)
)

type frame struct {
	vertex, place uint32
	edge          int // the next to follow
}

func (t *tarjan) enter(v uint32) {
	t.open = append(t.open, v)
	t.low[v] = uint32(len(t.open))
	start, _ := t.edges(v)
	t.calls = append(t.calls, frame{v, t.low[v], start})
}

func (t *tarjan) search(root uint32, yield func([]uint32) bool) bool {
	t.enter(root)
	for len(t.calls) > 0 {
		f := &t.calls[len(t.calls)-1]
		if w, found := t.nextUnseen(f); found {
			t.enter(w)
			continue
		}
		t.calls = t.calls[:len(t.calls)-1]
		if t.low[f.vertex] < f.place {
			continue
		}
		members := t.open[f.place-1:]
		t.open = t.open[:f.place-1]
		for _, v := range members {
			t.low[v] = closed
		}
		if (len(members) > 1 || t.hasLoop(f.vertex)) && !yield(members) {
			return false
		}
	}
	return true
}

// nextUnseen follows the edges of a frame as far as one to a vertex that is unseen. The
// next call starts at that edge again, and so learns what the vertex reached.
func (t *tarjan) nextUnseen(f *frame) (w uint32, found bool) {
	for _, end := t.edges(f.vertex); f.edge < end; f.edge++ {
		w = t.targets.at(f.edge)
		if int(w) >= len(t.low) { // it has no edges
			continue
		}
		if t.low[w] == unseen {
			return w, true
		}
		t.low[f.vertex] = min(t.low[f.vertex], t.low[w])
	}
	return 0, false
}

// A vector is a list that grows in chunks, so that it never copies much.
type vector[T any] struct {
	chunks [][]T
	len    int
}

const vectorChunk = 1 << 14

func (v *vector[T]) push(x T) {
	if v.len == 0 {
		v.chunks = append(v.chunks, nil) // the first grows as it fills
	} else if v.len%vectorChunk == 0 {
		v.chunks = append(v.chunks, make([]T, 0, vectorChunk))
	}
	last := &v.chunks[len(v.chunks)-1]
	*last = append(*last, x)
	v.len++
}

func (v *vector[T]) at(i int) T { return v.chunks[uint(i)/vectorChunk][uint(i)%vectorChunk] }
