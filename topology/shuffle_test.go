package topology

import "testing"

func TestPermutationInverts(t *testing.T) {
	for size := uint64(1); size <= 300; size++ {
		p := permutation{size: size, key: mix(size)}
		for x := range size {
			if y := p.apply(x); y >= size || p.invert(y) != x {
				t.Fatalf("size %d: %d goes to %d, and that back to %d", size, x, y, p.invert(y))
			}
		}
	}
}
