package suite

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A move is what a node does in one round: it sends, and then waits some rounds.
type move struct {
	ports []topology.Port
	wait  int64
}

// A waking is what one Wait returned.
type waking struct {
	Round int64
	In    []netsim.Message[int]
}

func randomMoves(r *rand.Rand, degree int) []move {
	moves := make([]move, r.IntN(8))
	for i := range moves {
		for range r.IntN(4) {
			moves[i].ports = append(moves[i].ports, topology.Port(r.IntN(degree+1)-1))
		}
		moves[i].wait = r.Int64N(12) - 2
	}
	return moves
}

func roundsMatchTwin(t tester) {
	for seed := range uint64(testenv.Size(testenv.Quick(20, 60), 5000)) {
		r := rand.New(rand.NewPCG(seed, 0))
		size := 1 + r.IntN(6)
		g := topology.Shuffle([]topology.Graph{topology.Ring(size), topology.Complete(size)}[seed%2], seed)
		scripts, got := make([][]move, size), make([][]waking, size)
		for i := range scripts {
			scripts[i] = randomMoves(r, g.Degree(i))
		}
		t.run(g, func(ctx context.Context, n *netsim.Node) error {
			end, i, round := netsim.OpenRounds[int](n, "r"), n.Index(), int64(1)
			for _, mv := range scripts[i] {
				for k, p := range mv.ports {
					must(end.Send(p, k))
				}
				next, in, err := end.Wait(ctx, round+mv.wait)
				must(err)
				round, got[i] = next, append(got[i], waking{next, in})
			}
			return nil
		})
		equal(t, "what Wait returned, by node", got, naiveRounds(g, scripts))
		if t.Failed() {
			t.Fatalf("that was seed %d", seed)
		}
	}
}

// naiveRounds plays the scripts by visiting every node in every round.
func naiveRounds(g topology.Graph, scripts [][]move) [][]waking {
	woke, until, mail := make([][]waking, g.Len()), make([]int64, g.Len()), make([][]netsim.Message[int], g.Len())
	for round := int64(1); round < 100; round++ {
		next := make([][]netsim.Message[int], g.Len())
		for i, script := range scripts {
			if len(woke[i]) == len(script) || round < until[i] && len(mail[i]) == 0 {
				continue
			}
			if round > 1 {
				slices.SortStableFunc(mail[i], func(a, b netsim.Message[int]) int { return int(a.Port - b.Port) })
				woke[i] = append(woke[i], waking{round, mail[i]})
				if len(woke[i]) == len(script) {
					continue
				}
			}
			mv := script[len(woke[i])]
			for k, p := range mv.ports {
				peer, back := i, p
				if p != netsim.Self {
					peer, back = g.Peer(i, p)
				}
				next[peer] = append(next[peer], netsim.Message[int]{From: i, Port: back, Body: k})
			}
			until[i] = round + mv.wait
		}
		mail = next
	}
	return woke
}
