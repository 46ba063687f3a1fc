package election

import (
	"errors"
	"fmt"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// An agreement is the monitor that one node wins, knows it first, and all learn of it.
type agreement struct{ leader, undecided int }

const nobody = -1

func (a *agreement) Observe(node int, fact any) error {
	if a.leader == nobody {
		a.leader = node
	}
	a.undecided--
	if named := fact.(candidate[int]).Node; named != a.leader {
		return fmt.Errorf("two leaders: node %d decided first, and node %d names node %d", a.leader, node, named)
	}
	return nil
}

func (a *agreement) Owed([]int) error {
	if a.undecided > 0 {
		return errors.New("a node does not know the leader")
	}
	return nil
}

const everyone = ^uint(0)

// captureSystem is Capture on g, among ids that ascend. Starters has a bit for each node.
func captureSystem(g topology.Graph, starters uint) explore.System[message[int]] {
	s := explore.System[message[int]]{Graph: g, Monitor: &agreement{leader: nobody, undecided: g.Len()}}
	for node := range g.Len() {
		s.Nodes = append(s.Nodes, &captor[int]{
			peers:  peers{degree: g.Len() - 1},
			self:   candidate[int]{node, node},
			asleep: starters>>node&1 == 0,
		})
	}
	return s
}

func TestCaptureIsSafeAndLiveInEveryState(t *testing.T) {
	t.Parallel()
	nodes := testenv.Size(testenv.Quick(5, 7), 8)
	explore.CheckStates(t, captureSystem(topology.Complete(nodes), everyone), explore.MaxMemory(4<<30))
}

func TestCaptureIsSafeAndLiveWithAnyStartersInAnyOrder(t *testing.T) {
	t.Parallel()
	nodes := testenv.Size(testenv.Quick(3, 4), 5)
	for starters := uint(1); starters < 1<<nodes; starters++ {
		s := captureSystem(topology.Shuffle(topology.Complete(nodes), uint64(starters)), starters)
		s.Links = explore.AnyOrder
		explore.CheckStates(t, s)
	}
}

func BenchmarkCaptureStates(b *testing.B) {
	for _, nodes := range []int{6, 7} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			testenv.MeasureSearch(b, func() int {
				r := explore.States(b.Context(), captureSystem(topology.Complete(nodes), everyone))
				if r.Verdict != explore.Holds {
					b.Fatal(r)
				}
				return r.States
			})
		})
	}
}
