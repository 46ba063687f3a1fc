package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/parley/parley/topology"
)

// A routing gives the port by which a packet at one node goes on to another.
type routing = func(at, to int) (topology.Port, bool)

// An arc is the way out of a node by one of its ports.
type arc struct {
	node int
	port topology.Port
}

// avoiding returns shortest routes that take no failed arc, from each node to so many
// others. Every port in its table leads one hop closer, so the routes cannot loop.
func avoiding(cube topology.Cube, failed map[arc]bool, each int) (routing, error) {
	if len(failed) == 0 {
		return cube.NextPort, nil
	}
	isFailed := func(node int, p topology.Port) bool { return failed[arc{node, p}] }
	ports := map[[2]int]topology.Port{}
	for from := range cube.Len() {
		for _, to := range destinations(cube, from, each) {
			route, err := topology.RouteAround(cube, from, to, isFailed)
			if err != nil && !errors.Is(err, topology.ErrDisconnected) {
				return nil, err
			}
			for i := 1; i < len(route); i++ {
				// A cube's own arcs have the low ports, which PortTo prefers.
				ports[[2]int{route[i-1], to}], _ = topology.PortTo(cube, route[i-1], route[i])
			}
		}
	}
	return func(at, to int) (topology.Port, bool) {
		p, ok := ports[[2]int{at, to}]
		return p, ok
	}, nil
}

func parseArcs(list string, cube topology.Cube) (map[arc]bool, error) {
	arcs := map[arc]bool{}
	for _, item := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		before, after, _ := strings.Cut(item, ":")
		node, nodeErr := strconv.Atoi(before)
		port, portErr := strconv.Atoi(after)
		if nodeErr != nil || portErr != nil || node < 0 || node >= cube.Len() || port < 0 || port >= cube.OutDegree(node) {
			return nil, fmt.Errorf("-fail: %q is not node:port in the %v, with nodes 0 to %d and ports 0 to %d",
				item, cube, cube.Len()-1, cube.OutDegree(0)-1)
		}
		arcs[arc{node, topology.Port(port)}] = true
	}
	return arcs, nil
}
