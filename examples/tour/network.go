package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/parley/parley/topology"
)

// A network is the tour's general graph: connected, and with links that go both ways.
type network struct {
	*topology.Adjacency
	edges   int
	names   []string // what the file calls each node
	summary string
}

// newNetwork takes the graph that was read from path or, if there is none, makes a grid.
func newNetwork(g *topology.Adjacency, path string) (*network, error) {
	if g != nil {
		return largestPart(g, filepath.Base(path))
	}
	g, err := grid(6)
	if err != nil {
		return nil, err
	}
	return largestPart(g, "a 6 by 6 grid")
}

func grid(side int) (*topology.Adjacency, error) {
	var edges []topology.Edge
	for node := range side * side {
		if node%side > 0 {
			edges = append(edges, topology.Edge{From: node - 1, To: node})
		}
		if node >= side {
			edges = append(edges, topology.Edge{From: node - side, To: node})
		}
	}
	return topology.FromEdges(side*side, edges, false)
}

// largestPart returns the largest connected part of g, ignoring the direction
// of arcs. Nodes that cannot talk cannot agree on a leader.
func largestPart(g *topology.Adjacency, title string) (*network, error) {
	var largest []int
	seen := make([]bool, g.Len())
	parts, ports, directed := 0, 0, false
	for start := range g.Len() {
		ports += g.Degree(start)
		directed = directed || g.OutDegree(start) != g.Degree(start)
		if seen[start] {
			continue
		}
		part := []int{start}
		seen[start] = true
		for i := 0; i < len(part); i++ {
			for p := range topology.Port(g.Degree(part[i])) {
				if peer, _ := g.Peer(part[i], p); !seen[peer] {
					seen[peer], part = true, append(part, peer)
				}
			}
		}
		parts++
		if len(part) > len(largest) {
			largest = part
		}
	}

	slices.Sort(largest) // keep the file's order
	var names []string
	var edges []topology.Edge
	for from, node := range largest {
		names = append(names, strconv.Quote(g.Name(node)))
		for p := range topology.Port(g.Degree(node)) {
			if peer, back := g.Peer(node, p); node < peer || node == peer && p < back {
				to, _ := slices.BinarySearch(largest, peer)
				edges = append(edges, topology.Edge{From: from, To: to})
			}
		}
	}
	part, err := topology.FromEdges(len(largest), edges, false)
	if err != nil {
		return nil, err
	}

	summary := fmt.Sprintf("General graph: %s, with %s", title, size(g.Len(), ports/2))
	if directed {
		summary += ", each used both ways"
	}
	if parts > 1 {
		summary += fmt.Sprintf("\nIt is in %d parts; the tour takes the largest, with %s", parts, size(part.Len(), len(edges)))
	}
	return &network{part, len(edges), names, summary}, nil
}

func size(nodes, edges int) string { return count(nodes, "node") + " and " + count(edges, "edge") }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
