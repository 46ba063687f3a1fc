package topology

import "slices"

// manhattanDistance evaluates a formula that matches breadth-first search
// wherever it was tried, but is not proved.
//
// Let rᵢ be the gap in digit i, counted in the direction that dimension i has at
// from. A route moves by xᵢ = rᵢ or rᵢ-k in each, and the distance is the least
// over those choices of
//
//	Σ|xᵢ| + 2·|I>>1| + (4 if x ≠ 0 and every xᵢ is even and ≤ 0)
//
// where I is the sum of the signs of the odd xᵢ.
//
// There is no need to try all 2ⁿ choices. As k is even, a choice never changes
// the parity of xᵢ. An even gap takes its shorter way, except to avoid the 4.
// Among the odd gaps I depends only on how many go forwards, and those had best
// be the smallest.
func (c Cube) manhattanDistance(from, to int) int {
	if from == to {
		return 0
	}
	var room [32]int // k ≥ 4, so n < 32
	odd := room[:0]
	hops, detour := 0, 4
	sum := c.digitSum(from)
	for ; from != to; from, to = from/c.k, to/c.k {
		r := c.gap(from, to)
		if r == 0 {
			continue
		}
		if (sum-from%c.k)%2 == 1 {
			r = c.k - r
		}
		if r%2 == 1 {
			odd = append(odd, r)
			hops += c.k - r
		} else {
			hops += min(r, c.k-r)
			detour = min(detour, max(2*r-c.k, 0))
		}
	}
	if len(odd) == 0 {
		return hops + detour
	}

	slices.Sort(odd)
	signs := -len(odd)
	best := hops + 2*abs(signs>>1)
	for _, r := range odd {
		hops += 2*r - c.k
		signs += 2
		best = min(best, hops+2*abs(signs>>1))
	}
	return best
}

// manhattanPort returns the lowest port of at that leads closer to another node.
func (c Cube) manhattanPort(at, to int) Port {
	hops, last := c.manhattanDistance(at, to), Port(c.n-1)
	for p := range last {
		if v, _ := c.Peer(at, p); c.manhattanDistance(v, to) < hops {
			return p
		}
	}
	return last
}

func abs(x int) int { return max(x, -x) }
