package topology

import (
	"fmt"
	"math"
)

// An Orientation says which way the links of a [Cube] point.
type Orientation int

const (
	// OneWay is the unidirectional cube of Zhang (2015): port i adds 1 to
	// digit i, modulo k. Port n+i is the arc into the node in that dimension.
	OneWay Orientation = iota
	// Manhattan has one-way links too, in alternating directions, which about
	// halves the diameter: port i adds 1 to digit i where the sum of the other
	// digits is even, and subtracts 1 where it is odd. Port n+i is the arc into
	// the node. It needs an even k ≥ 4 and n ≥ 2.
	Manhattan
	// TwoWay is the undirected torus: port i adds 1 to digit i, and port n+i
	// subtracts 1. At k = 2 these are one link, so a node has only n ports.
	TwoWay
)

// String returns the name of the constant.
func (o Orientation) String() string {
	switch o {
	case OneWay:
		return "OneWay"
	case Manhattan:
		return "Manhattan"
	case TwoWay:
		return "TwoWay"
	}
	return fmt.Sprintf("Orientation(%d)", int(o))
}

// A Cube is a k-ary n-cube: a [Graph] whose kⁿ nodes are the numbers of n
// digits in base k, linked where they differ by 1, modulo k, in one digit.
// It takes O(1) memory. The zero Cube has no nodes.
type Cube struct {
	k, n, size int
	o          Orientation
}

// NewCube returns the k-ary n-cube with the given orientation. It needs k ≥ 2,
// n ≥ 1, and kⁿ to fit an int.
func NewCube(k, n int, o Orientation) (Cube, error) {
	switch {
	case o < OneWay || o > TwoWay:
		return Cube{}, fmt.Errorf("topology: unknown %v", o)
	case k < 2:
		return Cube{}, fmt.Errorf("topology: a cube needs k ≥ 2, not k = %d", k)
	case n < 1:
		return Cube{}, fmt.Errorf("topology: a cube needs n ≥ 1, not n = %d", n)
	case o == Manhattan && (k < 4 || k%2 != 0 || n < 2):
		return Cube{}, fmt.Errorf("topology: a Manhattan cube needs an even k ≥ 4 and n ≥ 2, not k = %d, n = %d", k, n)
	}
	size := 1
	for range n {
		if size > math.MaxInt/k {
			return Cube{}, fmt.Errorf("topology: the %d^%d nodes of this cube overflow an int", k, n)
		}
		size *= k
	}
	return Cube{k: k, n: n, size: size, o: o}, nil
}

// String describes the cube, as in "OneWay 4-ary 2-cube".
func (c Cube) String() string { return fmt.Sprintf("%v %d-ary %d-cube", c.o, c.k, c.n) }

// Len returns kⁿ.
func (c Cube) Len() int { return c.size }

// Degree returns 2n, or n on a TwoWay cube with k = 2.
func (c Cube) Degree(int) int {
	if c.o == TwoWay && c.k == 2 {
		return c.n
	}
	return 2 * c.n
}

// OutDegree returns n, or Degree on a TwoWay cube.
func (c Cube) OutDegree(node int) int {
	if c.o == TwoWay {
		return c.Degree(node)
	}
	return c.n
}

// Peer returns the other end of the link at port p of node.
func (c Cube) Peer(node int, p Port) (peer int, back Port) {
	dim, up := int(p), true
	back = p + Port(c.n)
	if dim >= c.n {
		dim, up = dim-c.n, false
		back = Port(dim)
	}
	if c.o == TwoWay && c.k == 2 {
		back = p
	}
	place := 1
	for range dim {
		place *= c.k
	}
	digit := node / place % c.k
	if c.o == Manhattan && (c.digitSum(node)-digit)%2 == 1 {
		up = !up
	}
	switch {
	case up && digit == c.k-1:
		return node - digit*place, back
	case up:
		return node + place, back
	case digit == 0:
		return node + (c.k-1)*place, back
	default:
		return node - place, back
	}
}

// Digits returns the n digits of node, the least significant first, or nil if
// the cube has no such node.
func (c Cube) Digits(node int) []int {
	if !c.has(node) {
		return nil
	}
	digits := make([]int, c.n)
	for i := range digits {
		digits[i], node = node%c.k, node/c.k
	}
	return digits
}

// Node is the inverse of [Cube.Digits]. It returns -1 unless it is given n
// digits, each from 0 to k-1.
func (c Cube) Node(digits ...int) int {
	if len(digits) != c.n || c.size == 0 {
		return -1
	}
	node := 0
	for i := c.n - 1; i >= 0; i-- {
		if digits[i] < 0 || digits[i] >= c.k {
			return -1
		}
		node = node*c.k + digits[i]
	}
	return node
}

func (c Cube) has(node int) bool { return 0 <= node && node < c.size }

func (c Cube) digitSum(node int) (sum int) {
	for ; node > 0; node /= c.k {
		sum += node % c.k
	}
	return sum
}

// gap returns how often 1 must be added, modulo k, to the lowest digit of from
// to make that of to.
func (c Cube) gap(from, to int) int {
	d := to%c.k - from%c.k
	if d < 0 {
		d += c.k
	}
	return d
}
