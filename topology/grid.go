package topology

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// An Orientation says which way the links of a torus or a [Cube] point.
type Orientation int

const (
	// OneWay is the unidirectional cube of Zhang (2015): port i adds 1 to
	// digit i, modulo its side. Port n+i is the arc into the node in that dimension.
	OneWay Orientation = iota
	// Manhattan has one-way links too, in alternating directions, which about
	// halves the diameter: port i adds 1 to digit i where the sum of the other
	// digits is even, and subtracts 1 where it is odd. Port n+i is the arc into
	// the node. It needs even sides, and at least two of them.
	Manhattan
	// TwoWay is the undirected torus: port i adds 1 to digit i, and port n+i
	// subtracts 1. On a side of 2 these are one link, so the second is left out.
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

func (o Orientation) check() error {
	if o < OneWay || o > TwoWay {
		return fmt.Errorf("topology: unknown %v", o)
	}
	return nil
}

// A Grid is a torus or a mesh: a [Graph] whose nodes are numbers with one digit
// for each side, linked where they differ by 1 in one digit. On a torus the
// digits wrap round. It keeps no tables. The zero Grid has no nodes.
//
// A node's ports are those that add 1 to a digit, lowest digit first, and then
// those that subtract 1. Links that it lacks take no number: those past the rim
// of a mesh, and those along a side of 1.
type Grid struct {
	o    Orientation // TwoWay on a mesh
	mesh bool
	full bool // every node has all 2n ports
	size int
	n    int // the dimensions that have links

	// One of these gives the sides. A Cube has k, so that equal cubes are ==.
	k     int
	shape *shape
}

type shape struct {
	given  []int
	linked []int // without the sides of 1, which change no node's number
}

// NewTorus returns the torus with these sides, in which every row is a ring. It
// needs at least one side, each at least 1, and their product to fit an int. A
// [Manhattan] torus needs two or more sides above 1, and those must be even.
func NewTorus(o Orientation, sides ...int) (Grid, error) {
	if err := o.check(); err != nil {
		return Grid{}, err
	}
	g, err := newGrid(sides)
	if err != nil {
		return Grid{}, err
	}
	isOdd := func(k int) bool { return k%2 == 1 }
	if o == Manhattan && (g.n < 2 || slices.ContainsFunc(g.shape.linked, isOdd)) {
		return Grid{}, fmt.Errorf("topology: a Manhattan torus needs two or more even sides, and no odd one but 1, not %v", sides)
	}
	g.o = o
	g.full = o != TwoWay || !slices.Contains(sides, 2)
	return g, nil
}

// NewMesh returns the undirected mesh with these sides, whose rows do not wrap
// round. It needs at least one side, each at least 1, and their product to fit an int.
func NewMesh(sides ...int) (Grid, error) {
	g, err := newGrid(sides)
	if err != nil {
		return Grid{}, err
	}
	g.o, g.mesh = TwoWay, true
	return g, nil
}

func newGrid(sides []int) (Grid, error) {
	if len(sides) == 0 {
		return Grid{}, errors.New("topology: a grid needs at least one side")
	}
	s, size := &shape{given: slices.Clone(sides)}, 1
	for _, k := range sides {
		switch {
		case k < 1:
			return Grid{}, fmt.Errorf("topology: a grid's sides must be at least 1, not %d", k)
		case size > math.MaxInt/k:
			return Grid{}, fmt.Errorf("topology: the nodes of a grid with these %d sides overflow an int", len(sides))
		case k > 1:
			s.linked = append(s.linked, k)
		}
		size *= k
	}
	return Grid{size: size, n: len(s.linked), shape: s}, nil
}

// String describes the grid, as in "TwoWay 16×4 torus" or "8×8 mesh".
func (g Grid) String() string {
	sides := make([]string, g.digits())
	for i := range sides {
		sides[i] = strconv.Itoa(g.givenSide(i))
	}
	shape := strings.Join(sides, "×")
	switch {
	case g.size == 0:
		return "empty grid"
	case g.mesh:
		return shape + " mesh"
	}
	return fmt.Sprintf("%v %s torus", g.o, shape)
}

// Len returns the product of the sides.
func (g Grid) Len() int { return g.size }

// Digits returns the coordinates of node, one for each side and the least
// significant first, or nil if there is no such node.
func (g Grid) Digits(node int) []int {
	if !g.has(node) {
		return nil
	}
	digits := make([]int, g.digits())
	for i := range digits {
		k := g.givenSide(i)
		digits[i], node = node%k, node/k
	}
	return digits
}

// Node is the inverse of [Grid.Digits]. It returns -1 unless it is given one
// digit for each side, from 0 to that side less 1.
func (g Grid) Node(digits ...int) int {
	if len(digits) != g.digits() || g.size == 0 {
		return -1
	}
	node := 0
	for i, digit := range slices.Backward(digits) {
		k := g.givenSide(i)
		if digit < 0 || digit >= k {
			return -1
		}
		node = node*k + digit
	}
	return node
}

func (g *Grid) has(node int) bool { return 0 <= node && node < g.size }

// side returns the side of one of the n dimensions that have links.
func (g *Grid) side(dim int) int {
	if g.shape == nil {
		return g.k
	}
	return g.shape.linked[dim]
}

// digits and givenSide count the sides of 1 too.
func (g *Grid) digits() int {
	if g.shape == nil {
		return g.n
	}
	return len(g.shape.given)
}

func (g *Grid) givenSide(i int) int {
	if g.shape == nil {
		return g.k
	}
	return g.shape.given[i]
}

// asGrid returns the Grid that g is, if it is one or a Cube.
func asGrid(g Graph) (Grid, bool) {
	switch g := g.(type) {
	case Grid:
		return g, true
	case Cube:
		return g.Grid, true
	}
	return Grid{}, false
}
