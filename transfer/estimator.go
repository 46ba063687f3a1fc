package transfer

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/parley/parley/transfer/internal/deferral"
)

// A Path is a subtask's split path: which part it was at each split, from the
// whole task down. Its length is the subtask's order. The whole task has the
// empty path.
type Path []int

// Split returns the paths of the subtask's parts, numbered from 0. They share
// no memory with p or each other. With parts below 1 there are none.
func (p Path) Split(parts int) []Path {
	var paths []Path
	for i := range parts {
		paths = append(paths, append(slices.Clip(p), i))
	}
	return paths
}

// An Estimator predicts a subtask's run time from those of finished subtasks,
// trusting close relatives most. Use it to set [Item].NeedBy: now, plus the
// means of the tasks queued ahead of the item's consumer.
//
// With branching b, and for a subtask of order z, a finished subtask of order zₗ
// that took tₗ counts as tₗ·b^(zₗ−z), with weight b^(length of the prefix that
// their paths share).
//
// Each call takes time in proportion to the length of its path, and memory grows
// with the number of distinct paths. Make one with [NewEstimator]; the zero
// Estimator has a branching of 1, and so gives the plain mean. It is safe for
// concurrent use.
type Estimator struct {
	branching float64

	mu   sync.RWMutex
	root subtree
}

// A subtree sums up the finished subtasks under one prefix. Their times are
// scaled to the highest order among them, which no depth can overflow.
type subtree struct {
	times moments
	order int
	parts map[int]*subtree
}

// moments are the total weight, mean and variance of a weighted sample.
type moments struct{ weight, mean, variance float64 }

func (m moments) scaled(by float64) moments {
	by = min(by, 1e100) // far past Never, and still finite when squared
	return moments{m.weight, m.mean * by, m.variance * by * by}
}

func (m moments) merged(n moments) moments {
	weight := m.weight + n.weight
	if weight == 0 {
		return m
	}
	p, q, d := m.weight/weight, n.weight/weight, n.mean-m.mean
	return moments{weight, p*m.mean + q*n.mean, p*m.variance + q*n.variance + p*q*d*d}
}

// NewEstimator returns an Estimator with no history. Branching is the mean
// number of parts in a split: a finite number, at least 1.
func NewEstimator(branching float64) (*Estimator, error) {
	if !(branching >= 1) || math.IsInf(branching, 1) {
		return nil, fmt.Errorf("transfer: branching is %v; it must be finite and at least 1", branching)
	}
	return &Estimator{branching: branching}, nil
}

// Observe records a finished subtask. A negative time counts as 0.
func (e *Estimator) Observe(p Path, took time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	sample := moments{weight: 1, mean: float64(max(took, 0))}
	for t, depth := &e.root, 0; ; depth++ {
		order := max(t.order, len(p))
		t.times = t.times.scaled(e.power(t.order - order)).merged(sample.scaled(e.power(len(p) - order)))
		t.order = order
		if depth == len(p) {
			return
		}
		if t.parts == nil {
			t.parts = map[int]*subtree{}
		}
		if t.parts[p[depth]] == nil {
			t.parts[p[depth]] = &subtree{}
		}
		t = t.parts[p[depth]]
	}
}

// Estimate returns the weighted mean and standard deviation of the subtask's
// run time, or false if nothing has been observed. Both stop at [Never].
func (e *Estimator) Estimate(p Path) (mean, deviation time.Duration, ok bool) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	// A subtask that shares k steps with p is in the first k+1 subtrees on the
	// way down, and their weights 1, b−1, b²−b, ... add up to bᵏ. All weights
	// are divided by b at each step, to keep them finite.
	t, share := &e.root, e.power(-1)
	all := t.times.scaled(e.power(t.order - len(p)))
	for _, part := range p {
		t = t.parts[part]
		if t == nil {
			break
		}
		near := t.times.scaled(e.power(t.order - len(p)))
		near.weight *= 1 - share
		all.weight *= share
		all = all.merged(near)
	}
	return deferral.Duration(all.mean), deferral.Duration(math.Sqrt(all.variance)), all.weight > 0
}

func (e *Estimator) power(n int) float64 { return math.Pow(max(e.branching, 1), float64(n)) }
