package election_test

import (
	"context"
	"log"
	"math/bits"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/election"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

func TestMain(m *testing.M) {
	if settings := os.Getenv(replicaVariable); settings == "" {
		goleak.VerifyTestMain(m)
	} else if err := replicaMain(settings); err != nil {
		log.Fatal(err)
	}
}

// An entry is an asynchronous algorithm with its contract.
type entry struct {
	name    string
	elect   election.Algorithm[int]
	graph   func(n int, seed uint64) topology.Graph
	bound   func(g topology.Graph) int
	anyWins bool
	fifo    bool
}

func complete(n int, seed uint64) topology.Graph {
	if seed == 0 {
		return topology.Complete(n)
	}
	return topology.Shuffle(topology.Complete(n), seed)
}

func ring(n int, _ uint64) topology.Graph { return topology.Ring(n) }

// connected is a random tree with a few more edges, loops and parallel ones among them.
func connected(n int, seed uint64) topology.Graph {
	r := rand.New(rand.NewPCG(seed, 1))
	var edges []topology.Edge
	for node := 1; node < n; node++ {
		edges = append(edges, topology.Edge{From: node, To: r.IntN(node)})
	}
	for range r.IntN(n/2 + 1) {
		edges = append(edges, topology.Edge{From: r.IntN(n), To: r.IntN(n)})
	}
	g, err := topology.FromEdges(n, edges, seed%2 == 1)
	if err != nil {
		panic(err)
	}
	return g
}

func bySize(f func(n int) int) func(topology.Graph) int {
	return func(g topology.Graph) int { return f(g.Len()) }
}

var (
	broadcast = entry{name: "Broadcast", elect: election.Broadcast[int], graph: complete,
		bound: bySize(func(n int) int { return (n - 1) * (3*n + 2) / 2 })}
	capture = entry{name: "Capture", elect: election.Capture[int], graph: complete, anyWins: true,
		bound: bySize(func(n int) (sum int) {
			for j := 1; j < n; j++ {
				sum += n / j
			}
			return 4*sum - (n - 1)
		})}
	changRoberts = entry{name: "ChangRoberts", elect: election.ChangRoberts[int], graph: ring,
		bound: bySize(func(n int) int { return n*(n+1)/2 + n })}
	hirschbergSinclair = entry{name: "HirschbergSinclair", elect: election.HirschbergSinclair[int], graph: ring,
		bound: bySize(func(n int) int { return max(8*n*bits.Len(uint(n-1))-2*n, 0) })}
	peterson = entry{name: "Peterson", elect: election.Peterson[int], graph: ring, fifo: true,
		bound: bySize(func(n int) int { return 2*n*(bits.Len(uint(n))-1) + 2*n })}
	echo = entry{name: "Echo", elect: election.Echo[int], graph: connected,
		bound: func(g topology.Graph) (sum int) {
			for node := range g.Len() {
				sum += g.Degree(node)
			}
			return g.Len()*sum + g.Len() - 1
		}}

	asynchronous = []entry{broadcast, capture, changRoberts, hirschbergSinclair, peterson, echo}
	synchronous  = map[string]election.Algorithm[uint64]{"TimeSlice": election.TimeSlice, "VariableSpeeds": election.VariableSpeeds}
)

func eachAsynchronous(t *testing.T, f func(*testing.T, entry)) {
	for _, e := range asynchronous {
		t.Run(e.name, func(t *testing.T) { f(t, e) })
	}
}

func ascending(n int) []int {
	ids := make([]int, n)
	for i := range ids {
		ids[i] = i
	}
	return ids
}

func descending(n int) []int {
	ids := ascending(n)
	slices.Reverse(ids)
	return ids
}

func shuffled(n int, seed uint64) []int { return rand.New(rand.NewPCG(seed, 2)).Perm(n) }

func unsigned(ids []int) (out []uint64) {
	for _, id := range ids {
		out = append(out, uint64(id))
	}
	return out
}

// unit is the longest delay in the tests of time.
const unit = time.Second

func equalDelays() []netsim.Option {
	return []netsim.Option{netsim.Virtual(), netsim.Jitter(unit, unit)}
}

// byNode calls an algorithm on every node with no help from Run, and returns the
// outcomes of those that finished.
func byNode[ID int | uint64](ctx context.Context, g topology.Graph, ids []ID, a election.Algorithm[ID], opts ...netsim.Option) ([]*election.Outcome[ID], error) {
	outcomes := make([]*election.Outcome[ID], len(ids))
	_, err := netsim.Run(ctx, g, func(ctx context.Context, n *netsim.Node) error {
		o, err := a(ctx, n, ids[n.Index()])
		if err == nil {
			outcomes[n.Index()] = &o
		}
		return err
	}, opts...)
	return outcomes, err
}
