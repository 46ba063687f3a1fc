package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/parley/parley/topology"
)

// A network is one row of the table, or one line of the plot.
type network struct {
	name     string
	graph    topology.Graph
	sides    []int // nil if it came from a file
	diameter int
}

// parseShape reads sides such as 16x4.
func parseShape(shape string) ([]int, error) {
	var sides []int
	for side := range strings.SplitSeq(strings.NewReplacer("X", "x", "×", "x").Replace(shape), "x") {
		k, err := strconv.Atoi(strings.TrimSpace(side))
		if err != nil {
			return nil, fmt.Errorf("-shape is %q, not sides such as 16x4", shape)
		}
		sides = append(sides, k)
	}
	return sides, nil
}

// cubeShape returns the sides of a k-ary n-cube.
func cubeShape(k, n int) ([]int, error) {
	if _, err := topology.NewCube(k, n, topology.OneWay); err != nil {
		return nil, err
	}
	return slices.Repeat([]int{k}, n), nil
}

// grids returns at least one network, and a note of a torus that "all" had to leave out.
func grids(sides []int, orientations string) (networks []network, note string, err error) {
	for kind := range strings.SplitSeq(strings.ToLower(orientations), ",") {
		kinds := []string{strings.TrimSpace(kind)}
		if kinds[0] == "all" {
			kinds = []string{"oneway", "manhattan", "twoway"}
		}
		for i, kind := range kinds {
			switch g, err := newGrid(kind, sides); {
			case err == nil:
				networks = append(networks, network{g.String(), g, sides, g.Diameter()})
			case i > 0:
				note = fmt.Sprintf("left out: %v\n", err)
			default:
				return nil, "", err
			}
		}
	}
	return networks, note, nil
}

func newGrid(kind string, sides []int) (topology.Grid, error) {
	switch kind {
	case "oneway":
		return topology.NewTorus(topology.OneWay, sides...)
	case "manhattan":
		return topology.NewTorus(topology.Manhattan, sides...)
	case "twoway":
		return topology.NewTorus(topology.TwoWay, sides...)
	case "mesh":
		return topology.NewMesh(sides...)
	}
	return topology.Grid{}, fmt.Errorf("-orientation has %q, not oneway, manhattan, twoway, mesh or all", kind)
}

// fromFile takes a graph in which every node can reach every other.
func fromFile(path string, g topology.Graph) (network, error) {
	if g.Len() > maxFileNodes || g.Len()*arcs(g) > maxSearch {
		return network{}, fmt.Errorf("%s is too large: the limits are %d nodes, and %d for nodes·arcs", path, maxFileNodes, maxSearch)
	}
	diameter, err := topology.Diameter(g)
	if err != nil {
		return network{}, fmt.Errorf("%s: %w", path, err)
	}
	return network{name: filepath.Base(path), graph: g, diameter: diameter}, nil
}

func arcs(g topology.Graph) (count int) {
	for node := range g.Len() {
		count += g.OutDegree(node)
	}
	return count
}

// shortest adds up the hops of the shortest routes that some traffic could take.
func (nw network) shortest(to traffic) (hops int) {
	grid, isGrid := nw.graph.(topology.Grid)
	for from, destinations := range to {
		distance := func(node int) int { return grid.Distance(from, node) }
		if !isGrid {
			all := topology.Distances(nw.graph, from)
			distance = func(node int) int { return all[node] }
		}
		for _, node := range destinations {
			hops += distance(node)
		}
	}
	return hops
}

// labelled gives WriteDOT a name for each node: its number and its digits.
type labelled struct{ topology.Grid }

func (l labelled) Name(node int) string { return fmt.Sprint(node, "\n", l.Digits(node)) }

func writeDOT(path string, g topology.Graph) error {
	if grid, ok := g.(topology.Grid); ok {
		g = labelled{grid}
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := topology.WriteDOT(f, g); err != nil {
		return err
	}
	return f.Close()
}
