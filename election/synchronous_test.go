package election_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

const never = netsim.Never

func TestVariableSpeedsTable(t *testing.T) {
	for _, c := range []struct {
		ids             []uint64
		wake            []int64
		leader          uint64
		messages, round int64 // messages before the announcement
	}{
		{[]uint64{5}, []int64{1}, 5, 1, 2},
		{[]uint64{0, 1, 2, 3}, []int64{1, 1, 1, 1}, 0, 7, 5},
		{[]uint64{2, 0, 1, 3}, []int64{1, never, never, never}, 2, 4, 5},
		{[]uint64{3, 1, 4, 2, 5}, []int64{1, 1, 1, 1, 1}, 1, 10, 10},
		{[]uint64{1, 4, 0, 3, 2}, []int64{3, 1, 2, never, 1}, 2, 8, 15},
		{[]uint64{0, 1, 2, 3, 4, 5, 6, 7}, []int64{58, 53, 45, 33, 17, 1, 1, never}, 5, 15, 226},
		// Idle rounds cost nothing, and large losing ids are harmless.
		{[]uint64{63, 61, math.MaxUint64, 64}, []int64{1, 1, 1, 1}, 61, 7, 2 + 3<<61},
	} {
		for _, engine := range []netsim.Option{{}, netsim.Virtual()} {
			r, err := election.Run(t.Context(), topology.Ring(len(c.ids)), c.ids, election.With(election.VariableSpeeds, election.WakeRounds(c.wake)), engine)
			if err != nil || r.Leader != c.leader || r.Round != c.round || r.Stats.Sent != c.messages+int64(len(c.ids)) {
				t.Errorf("%+v: got %+v, %v", c, r, err)
			}
		}
	}
}

func TestSynchronousBounds(t *testing.T) {
	for seed := range uint64(testenv.Size(15, 2000)) {
		r := rand.New(rand.NewPCG(seed, 4))
		n := 1 + r.IntN(20) + 200*int(seed%15/14)
		least := uint64(r.IntN(20))
		ids := unsigned(shuffled(n, seed))
		wake := make([]int64, n)
		for i := range ids {
			ids[i] += least
			wake[i] = 1 + r.Int64N(int64(3*n))
		}
		run := func(a election.Algorithm[uint64]) election.Result[uint64] {
			got, err := election.Run(t.Context(), topology.Ring(n), ids, a, netsim.Virtual())
			if err != nil || got.Stats.Sent > int64(5*n) {
				t.Fatalf("seed %d: got %+v, %v", seed, got, err)
			}
			return got
		}
		if got := run(election.TimeSlice); got.Leader != least || got.Stats.Sent != int64(n) || got.Round != int64(n)*int64(least)+1 {
			t.Errorf("seed %d: TimeSlice gave %+v", seed, got)
		}
		if got := run(election.VariableSpeeds); got.Leader != least || got.Round != 2+int64(n-1)<<least {
			t.Errorf("seed %d: VariableSpeeds gave %+v", seed, got)
		}
		// A node wakes by itself if no earlier waker's id can reach it by then.
		var stood []uint64
		for i := range n {
			relay := false
			for hops := 1; hops < n; hops++ {
				relay = relay || wake[(i-hops+n)%n]+int64(hops) <= wake[i]
			}
			if !relay {
				stood = append(stood, ids[i])
			}
		}
		if slices.Min(stood) < 50 {
			if got := run(election.With(election.VariableSpeeds, election.WakeRounds(wake))); got.Leader != slices.Min(stood) {
				t.Errorf("seed %d: %d won, of %v", seed, got.Leader, stood)
			}
		}
	}
}

func TestRoundsThatOverflow(t *testing.T) {
	r, err := election.Run(t.Context(), topology.Ring(3), []uint64{math.MaxUint64, 1 << 61, 1 << 63}, election.TimeSlice)
	if err != nil || r.Round != 3<<61+1 {
		t.Errorf("got %+v, %v", r, err)
	}
	for _, c := range []struct {
		a   election.Algorithm[uint64]
		ids []uint64
	}{
		{election.TimeSlice, []uint64{1 << 62, 1 << 63, math.MaxUint64}},
		{election.VariableSpeeds, []uint64{62, 70, 80}},
		{election.VariableSpeeds, []uint64{63, 64, 65}},
		{election.VariableSpeeds, []uint64{64, 100, math.MaxUint64}},
		{election.With(election.VariableSpeeds, election.WakeRounds([]int64{never - 1, never, never})), []uint64{1, 2, 3}},
	} {
		_, err := election.Run(t.Context(), topology.Ring(3), c.ids, c.a)
		testenv.WantError(t, err, "overflow")
	}
}

// leadersNamed runs an election, and gives the nodes that calls without an error name.
// The node absent, if there is one, never calls.
func leadersNamed(t *testing.T, a election.Algorithm[uint64], ids []uint64, absent int, faults ...netsim.Option) map[int]bool {
	t.Helper()
	named := map[int]bool{}
	_, err := netsim.Run(t.Context(), topology.Ring(len(ids)), func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == absent {
			return nil
		}
		if won, err := a(ctx, n, ids[n.Index()]); err == nil {
			named[won.Node] = true
		}
		return nil
	}, append(faults, netsim.Virtual())...)
	if _, stalled := errors.AsType[*netsim.DeadlockError](err); err != nil && !stalled {
		t.Fatal(err)
	}
	return named
}

func TestABrokenRingNeverNamesTwoLeaders(t *testing.T) {
	t.Parallel()
	const nobody = -1
	ids := []uint64{1, 8, 3, 9, 7}
	for name, a := range synchronous {
		check := func(what string, named map[int]bool) {
			if len(named) > 1 {
				t.Errorf("%s with %s: the nodes name %v", name, what, named)
			}
		}
		for node := range ids {
			next := (node + 1) % len(ids)
			check(fmt.Sprint("a cut after node ", node), leadersNamed(t, a, ids, nobody, netsim.Cut([]int{node}, []int{next}, 0, time.Hour)))
			check(fmt.Sprint("a crash of node ", node), leadersNamed(t, a, ids, nobody, netsim.Crash(node, 0)))
			check(fmt.Sprint("no call by node ", node), leadersNamed(t, a, ids, node))
		}
		for seed := range uint64(testenv.Quick(30, 300)) {
			check(fmt.Sprint("the losses of seed ", seed), leadersNamed(t, a, ids, nobody, netsim.Drop(0.15), netsim.Seed(seed)))
		}
		check("equal ids", leadersNamed(t, a, []uint64{1, 8, 1, 9}, nobody))
		if named := leadersNamed(t, a, ids, nobody, netsim.Cut([]int{0}, []int{1}, time.Hour, 2*time.Hour)); !named[0] {
			t.Errorf("%s with a cut that loses nothing: the nodes name %v", name, named)
		}
	}
}
