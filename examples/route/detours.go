package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
)

// An arc is the way out of a node by one of its ports.
type arc struct {
	node int
	port topology.Port
}

// avoiding returns shortest routes that take no failed arc, and the traffic that has
// one. Every port in its table leads one hop closer, so the routes cannot loop.
func avoiding(nw network, failed map[arc]bool, wanted traffic) (routes router.Option, reachable traffic, err error) {
	if len(failed) == 0 {
		return router.Option{}, wanted, nil
	}
	if nw.sides == nil && wanted.packets() > maxSearch/arcs(nw.graph) { // each takes a search of the whole graph
		return routes, nil, fmt.Errorf("%s is too large for -fail: the limit is %d for packets·arcs", nw.name, maxSearch)
	}
	isFailed := func(node int, p topology.Port) bool { return failed[arc{node, p}] }
	ports := map[[2]int]topology.Port{}
	reachable = make(traffic, len(wanted))
	for from, destinations := range wanted {
		for _, to := range destinations {
			route, err := topology.RouteAround(nw.graph, from, to, isFailed)
			if errors.Is(err, topology.ErrDisconnected) {
				continue
			} else if err != nil {
				return routes, nil, err
			}
			reachable[from] = append(reachable[from], to)
			for i, at := range route[:len(route)-1] {
				ports[[2]int{at, to}] = workingPort(nw.graph, failed, at, route[i+1])
			}
		}
	}
	return router.NextPort(func(at, to int) (topology.Port, bool) {
		p, ok := ports[[2]int{at, to}]
		return p, ok
	}), reachable, nil
}

// workingPort returns the port for one hop of a route. Of parallel arcs, one may have failed.
func workingPort(g topology.Graph, failed map[arc]bool, at, next int) topology.Port {
	for p := topology.Port(0); ; p++ {
		if peer, _ := g.Peer(at, p); peer == next && !failed[arc{at, p}] {
			return p
		}
	}
}

func parseArcs(list string, nw network) (map[arc]bool, error) {
	arcs := map[arc]bool{}
	for _, item := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		before, after, _ := strings.Cut(item, ":")
		node, nodeErr := strconv.Atoi(before)
		port, portErr := strconv.Atoi(after)
		if nodeErr != nil || portErr != nil || node < 0 || node >= nw.graph.Len() {
			return nil, fmt.Errorf("-fail: %q is not node:port in the %s, with nodes 0 to %d", item, nw.name, nw.graph.Len()-1)
		}
		if out := nw.graph.OutDegree(node); port < 0 || port >= out {
			return nil, fmt.Errorf("-fail: %q is no arc of the %s, where node %d has ports 0 to %d", item, nw.name, node, out-1)
		}
		arcs[arc{node, topology.Port(port)}] = true
	}
	return arcs, nil
}
