package topology

import (
	"math/bits"
	"slices"
)

// manhattanDistance evaluates a formula that matches breadth-first search
// wherever it was tried, but is not proved.
//
// Let rᵢ be the gap in digit i, counted in the direction that dimension i has at
// from, and kᵢ its side. A route moves by xᵢ = rᵢ or rᵢ-kᵢ in each, or by kᵢ if rᵢ
// is 0, and the distance is the least over those choices of
//
//	Σ|xᵢ| + 2·|I>>1| + (4 if x ≠ 0 and every xᵢ is even and ≤ 0)
//
// where I is the sum of the signs of the odd xᵢ.
//
// There is no need to try all the choices. As kᵢ is even, a choice never changes
// the parity of xᵢ. An even gap takes its shorter way, except to avoid the 4.
// Among the odd gaps I depends only on how many go forwards, and those had best
// be the ones that lose least by it.
func (g *Grid) manhattanDistance(from, to int) int {
	if from == to {
		return 0
	}
	var room [bits.UintSize]int
	extra := room[:0] // for each odd gap, how many more hops it takes forwards than backwards
	hops, detour := 0, 4
	sum := g.digitSum(from)
	for dim := range g.n {
		k := g.side(dim)
		r := gap(from%k, to%k, k)
		if r > 0 && (sum-from%k)%2 == 1 {
			r = k - r
		}
		switch {
		case r == 0:
			detour = min(detour, k)
		case r%2 == 0:
			hops += min(r, k-r)
			detour = min(detour, max(r-(k-r), 0))
		default:
			hops += k - r
			extra = append(extra, r-(k-r))
		}
		from, to = from/k, to/k
	}
	if len(extra) == 0 {
		return hops + detour
	}

	slices.Sort(extra)
	signs := -len(extra)
	best := hops + 2*abs(signs>>1)
	for _, more := range extra {
		hops += more
		signs += 2
		best = min(best, hops+2*abs(signs>>1))
	}
	return best
}

// manhattanPort returns a port of at that leads closer to another node: of those,
// the one whose digit has farthest to go. Always taking the lowest would load the
// arcs of the first dimension most.
func (g *Grid) manhattanPort(at, to int) Port {
	hops := g.manhattanDistance(at, to)
	var tried uint64
	for range g.n - 1 { // one of them leads closer, so the last needs no test
		dim := g.farthestDigit(at, to, tried)
		if g.manhattanDistance(g.step(at, move{dim, true}), to) < hops {
			return Port(dim)
		}
		tried |= 1 << dim
	}
	return Port(bits.TrailingZeros64(^tried))
}

// farthestDigit returns the dimension in which two nodes are farthest apart, of those
// that are not in the set. Of equals it returns the lowest.
func (g *Grid) farthestDigit(from, to int, except uint64) (best int) {
	farthest := -1
	for dim := range g.n {
		k := g.side(dim)
		r := gap(from%k, to%k, k)
		if far := min(r, k-r); far > farthest && except&(1<<dim) == 0 {
			best, farthest = dim, far
		}
		from, to = from/k, to/k
	}
	return best
}

func abs(x int) int { return max(x, -x) }
