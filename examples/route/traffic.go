package main

import (
	"fmt"
	"slices"
	"strings"
)

// A traffic lists each node's destinations, which are all as likely. One may come
// more than once. A node that its pattern maps to itself has none.
type traffic [][]int

// hotShare says that about one packet in so many goes to the hot spot.
const hotShare = 10

// newTraffic returns a pattern on a network. In those where all talk to all, a node
// sends to so many others, spread evenly.
func newTraffic(pattern string, nw network, others int) (traffic, error) {
	nodes := nw.graph.Len()
	var of func(from int) []int
	pattern = strings.ToLower(pattern)
	switch {
	case pattern == "uniform":
		of = func(from int) []int { return spread(nodes, from, others) }
	case pattern == "hotspot":
		hot := slices.Repeat([]int{0}, max(1, others/(hotShare-1)))
		of = func(from int) []int { return append(spread(nodes, from, others), hot...) }
	case pattern != "transpose" && pattern != "tornado":
		return nil, fmt.Errorf("-traffic is %q, not uniform, transpose, tornado or hotspot", pattern)
	case nw.sides == nil:
		return nil, fmt.Errorf("-traffic %s needs coordinates, which a graph file does not give", pattern)
	case pattern == "transpose":
		of = func(from int) []int { return []int{transpose(nw.sides, from)} }
	default:
		of = func(from int) []int { return []int{tornado(nw.sides, from)} }
	}
	to := make(traffic, nodes)
	for from := range to {
		to[from] = slices.DeleteFunc(of(from), func(node int) bool { return node == from })
	}
	if to.packets() == 0 {
		return nil, fmt.Errorf("with -traffic %s, no node of the %s sends to another", pattern, nw.name)
	}
	return to, nil
}

func (to traffic) packets() (count int) {
	for _, destinations := range to {
		count += len(destinations)
	}
	return count
}

func spread(nodes, from, count int) []int {
	to, others := make([]int, count), nodes-1
	for i := range to {
		to[i] = (from + 1 + (from+i*others/count)%others) % nodes
	}
	return to
}

// transpose swaps the lower half of a node's digits with the upper half, so that (x, y)
// sends to (y, x). With unequal sides it moves the node's number as it would an entry's
// index when a matrix is transposed.
func transpose(sides []int, node int) int {
	half := len(sides) / 2
	columns, rows := product(sides[:half]), product(sides[half:])
	return node%columns*rows + node/columns
}

// tornado goes just less than half-way round each ring, so that all take the same way.
func tornado(sides []int, node int) (to int) {
	place := 1
	for _, k := range sides {
		to += (node/place + (k-1)/2) % k * place
		place *= k
	}
	return to
}

func product(sides []int) int {
	size := 1
	for _, k := range sides {
		size *= k
	}
	return size
}
