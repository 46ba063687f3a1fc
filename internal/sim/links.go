package sim

import "github.com/parley/parley/topology"

// links holds an endpoint's links. Past denseDegree it is a map, so that memory
// follows the links used and not the square of a complete graph.
type links[M any] struct {
	firstPort topology.Port
	first     link[M] // the first to be used, which on a ring is often the only one
	rest      *moreLinks[M]
}

type moreLinks[M any] struct {
	dense  []link[M] // by port+1, which puts Self first
	sparse map[topology.Port]link[M]
	found  link[M] // a copy of the one last asked for; a map of pointers would double the allocations
}

const denseDegree = 512

// get returns nil, or a link that leads nowhere, for a port that has none yet.
func (ls *links[M]) get(p topology.Port) *link[M] {
	if p == ls.firstPort {
		return &ls.first
	}
	return ls.rest.get(p)
}

//go:noinline
func (ls *moreLinks[M]) get(p topology.Port) *link[M] {
	if ls == nil {
		return nil
	}
	if i := uint(p + 1); i < uint(len(ls.dense)) {
		return &ls.dense[i]
	}
	ls.found = ls.sparse[p]
	return &ls.found
}

func (ls *links[M]) put(p topology.Port, k *link[M], degree int) *link[M] {
	if ls.first.to == nil {
		ls.firstPort, ls.first = p, *k
		return &ls.first
	}
	return ls.add(p, k, degree)
}

// add is apart from put to keep its frame off the stack of a new goroutine.
//
//go:noinline
func (ls *links[M]) add(p topology.Port, k *link[M], degree int) (kept *link[M]) {
	if ls.rest == nil && degree > denseDegree {
		ls.rest = &moreLinks[M]{sparse: map[topology.Port]link[M]{}}
	} else if ls.rest == nil {
		ls.rest = &moreLinks[M]{dense: make([]link[M], degree+1)}
	}
	if ls.rest.sparse != nil {
		kept, ls.rest.sparse[p] = &ls.rest.found, *k
	} else {
		kept = &ls.rest.dense[p+1]
	}
	*kept = *k
	return kept
}
