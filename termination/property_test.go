package termination_test

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

var mostJobs = testenv.Size(100, 500)

// randomPlan has loops, parallel edges, arcs and several parts, as chance has it.
// Each job's successors are more likely to follow recent jobs, so chains get long.
func randomPlan(t *rapid.T, maxNodes, maxJobs int, longest time.Duration) plan {
	r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	nodes := rapid.IntRange(1, maxNodes).Draw(t, "nodes")
	ends := make([]int, 2*r.IntN(3*nodes))
	for i := range ends {
		ends[i] = r.IntN(nodes)
	}
	p := plan{
		g:     topology.Shuffle(graph(nodes, rapid.Bool().Draw(t, "directed"), ends...), r.Uint64()),
		all:   rapid.Bool().Draw(t, "all"),
		limit: rapid.IntRange(0, 3).Draw(t, "limit"),

		watchAll: true,
	}
	for len(p.first) == 0 || p.all && r.IntN(5) > 0 {
		p.first = append(p.first, at(r.IntN(nodes)))
	}
	jobs := append([]*job(nil), p.first...)
	for range maxJobs - rapid.IntRange(0, maxJobs).Draw(t, "fewer jobs") {
		cause := jobs[len(jobs)-1-r.IntN(1+r.IntN(min(len(jobs), 30)))]
		j := &job{node: cause.node, forked: r.IntN(6) == 0}
		if degree := p.g.Degree(j.node); !j.forked && degree > 0 && r.IntN(8) > 0 {
			j.node, _ = p.g.Peer(j.node, topology.Port(r.IntN(degree)))
		}
		if longest > 0 && r.IntN(4) == 0 {
			j.took = time.Duration(r.Int64N(int64(longest)))
		}
		cause.then, jobs = append(cause.then, j), append(jobs, j)
	}
	return p
}

func randomFaults(t *rapid.T) []netsim.Option {
	opts := []netsim.Option{netsim.Seed(rapid.Uint64().Draw(t, "run")), netsim.Duplicate(rapid.SampledFrom([]float64{0, 0.3, 1}).Draw(t, "duplicate"))}
	if rapid.Bool().Draw(t, "reorder") {
		opts = append(opts, netsim.Reorder())
	}
	return opts
}

func TestRandomPlansInVirtualTime(t *testing.T) {
	const delay = time.Second
	testenv.CostlyProperty(t, func(t *rapid.T) {
		p := randomPlan(t, 200, mostJobs, 10*delay)
		rec, err := p.check(context.Background(), diffuse, append(randomFaults(t), netsim.Virtual(), netsim.Jitter(0, delay))...)
		if err != nil {
			t.Fatal(err)
		}
		if lag, bound := rec.Elapsed-rec.lastWork, time.Duration(2*p.g.Len()-1)*delay; lag > bound {
			t.Fatalf("the last node knew %v after the last work, want at most %v", lag, bound)
		}
	})
}

func TestRandomPlansLive(t *testing.T) {
	testenv.CostlyProperty(t, func(t *rapid.T) {
		if _, err := randomPlan(t, 200, mostJobs, 0).check(context.Background(), diffuse, randomFaults(t)...); err != nil {
			t.Fatal(err)
		}
	})
}

// The work goes out along a path, and takes one step back. Then one ack goes to the
// far end, the others all the way to the root, and the notices all the way out again.
func TestTheBoundOnDetectionIsReached(t *testing.T) {
	for _, nodes := range []int{2, 10, testenv.Quick(100, 1000)} {
		var ends []int
		work := at(nodes-1, at(nodes-2))
		for node := nodes - 2; node >= 0; node-- {
			ends, work = append(ends, node, node+1), at(node, work)
		}
		rec, err := from(graph(nodes, true, ends...), work).check(t.Context(), diffuse, netsim.Virtual(), netsim.Jitter(time.Second, time.Second))
		if lag, want := rec.Elapsed-rec.lastWork, time.Duration(2*nodes-1)*time.Second; err != nil || lag != want {
			t.Errorf("%d nodes: got a lag of %v and the error %v, want %v", nodes, lag, err, want)
		}
	}
}
