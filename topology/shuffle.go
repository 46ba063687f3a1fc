package topology

import "math/bits"

// Shuffle returns a graph with the links of g under other port numbers, which
// the seed decides. Use it to check that an algorithm does not depend on the
// order of the ports. A node's own arcs stay below its OutDegree. A shuffled
// [Ring] has no common sense of direction: [Next] may lead either way.
//
// The numbers are computed on demand, so the result takes O(1) memory.
func Shuffle(g Graph, seed uint64) Graph {
	return &shuffled{Graph: g, key: mix(seed + golden)}
}

type shuffled struct {
	Graph
	key uint64
}

// unshuffled returns g without its shuffles, for questions that ports have no
// bearing on.
func unshuffled(g Graph) Graph {
	if s, ok := g.(*shuffled); ok {
		return unshuffled(s.Graph)
	}
	return g
}

func (s *shuffled) Peer(node int, p Port) (peer int, back Port) {
	peer, back = s.Graph.Peer(node, s.inner(node, p))
	return peer, s.outer(peer, back)
}

// inner returns the underlying graph's number for port p of node.
func (s *shuffled) inner(node int, p Port) Port {
	perm, base := s.block(node, p)
	return base + Port(perm.apply(uint64(p-base)))
}

// outer is the inverse of inner.
func (s *shuffled) outer(node int, p Port) Port {
	perm, base := s.block(node, p)
	return base + Port(perm.invert(uint64(p-base)))
}

// block returns the permutation that moves p, and the lowest port that it
// moves. A node has one for its own arcs and one for the arcs into it.
func (s *shuffled) block(node int, p Port) (permutation, Port) {
	key := mix(s.key + uint64(node)*golden)
	out := s.OutDegree(node)
	if int(p) < out {
		return permutation{size: uint64(out), key: key}, 0
	}
	return permutation{size: uint64(s.Degree(node) - out), key: ^key}, Port(out)
}

// A permutation is a keyed bijection on 0..size-1.
//
// A large one is a Feistel network over the next power of two, applied again
// until the result is in range: fewer than two times on average. On a few bits
// such a network favours some orders and misses others, so a small one is a
// Fisher-Yates shuffle, replayed for the one element that is asked about.
type permutation struct{ size, key uint64 }

const (
	smallPermutation = 16
	feistelRounds    = 6
)

func (p permutation) apply(x uint64) uint64 {
	if p.size <= smallPermutation {
		for i := uint64(1); i < p.size; i++ {
			x = p.swap(i, x)
		}
		return x
	}
	for {
		for r := range uint64(feistelRounds) {
			x = p.round(r, x)
		}
		if x < p.size {
			return x
		}
	}
}

// invert takes the steps of apply, each its own inverse, in the other order.
func (p permutation) invert(x uint64) uint64 {
	if p.size <= smallPermutation {
		for i := p.size; i > 1; i-- {
			x = p.swap(i-1, x)
		}
		return x
	}
	for {
		for r := uint64(feistelRounds); r > 0; r-- {
			x = p.round(r-1, x)
		}
		if x < p.size {
			return x
		}
	}
}

// swap returns where x goes when i changes places with a keyed j ≤ i.
func (p permutation) swap(i, x uint64) uint64 {
	j, _ := bits.Mul64(mix(p.key+i*golden), i+1)
	switch x {
	case i:
		return j
	case j:
		return i
	}
	return x
}

// round flips one half of the bits of x by a keyed hash of the other half.
func (p permutation) round(r, x uint64) uint64 {
	width := bits.Len64(p.size - 1)
	half := uint64(1)<<(width/2) - 1
	if r%2 == 1 {
		half ^= 1<<width - 1
	}
	return x ^ mix((p.key+r*golden)^(x&^half))&half
}

// golden and mix are the increment and the output function of SplitMix64
// (Steele, Lea and Flood, 2014).
const golden = 0x9e3779b97f4a7c15

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
