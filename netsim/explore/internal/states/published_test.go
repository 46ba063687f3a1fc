package states_test

import (
	"context"
	"errors"
	"testing"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim/explore"
)

// statesOf returns a search that must hold, and gives its count of states.
func statesOf[M any](t testing.TB, s explore.System[M], opts ...explore.Option) func() int {
	return func() int {
		r := explore.States(context.Background(), s, opts...)
		if r.Verdict != explore.Holds {
			t.Fatal(r)
		}
		return r.States
	}
}

// The unreduced counts are those in the tests of Stateright 0.31's examples.
func TestCountsAreThePublishedOnes(t *testing.T) {
	t.Parallel()
	testenv.Same(t, "Paxos with 2 clients", statesOf(t, paxos(2, false), explore.Unreduced())(), 16_668)
	testenv.Same(t, "3 managers", statesOf(t, twoPhase(3, false), explore.Unreduced())(), 288)
	testenv.Same(t, "5 managers", statesOf(t, twoPhase(5, false), explore.Unreduced())(), 8832)
	testenv.Same(t, "Paxos without its stale messages", statesOf(t, paxos(2, false))(), 6038)
}

func TestPlantedBugsAreFound(t *testing.T) {
	t.Parallel()
	wantFailure(t, twoPhase(4, true), errSplit)
	if !testenv.Race {
		wantFailure(t, paxos(3, true), errNotLinearizable)
	}
}

func wantFailure[M any](t *testing.T, s explore.System[M], want error, opts ...explore.Option) explore.Report {
	t.Helper()
	r := explore.States(t.Context(), s, opts...)
	testenv.Check(t, replays(t.Context(), s, r))
	if !errors.Is(r.Err, want) {
		t.Errorf("got %v, want %v", r, want)
	}
	return r
}

func BenchmarkStates(b *testing.B) {
	b.Run("Paxos/clients=2", func(b *testing.B) { testenv.MeasureSearch(b, statesOf(b, paxos(2, false))) })
	b.Run("Paxos/clients=3", func(b *testing.B) { testenv.MeasureSearch(b, statesOf(b, paxos(3, false))) })
	b.Run("TwoPhase/managers=8", func(b *testing.B) { testenv.MeasureSearch(b, statesOf(b, twoPhase(8, false))) })
}

func BenchmarkUnreducedStates(b *testing.B) {
	b.Run("Paxos/clients=3", func(b *testing.B) { testenv.MeasureSearch(b, statesOf(b, paxos(3, false), explore.Unreduced())) })
	b.Run("TwoPhase/managers=8", func(b *testing.B) { testenv.MeasureSearch(b, statesOf(b, twoPhase(8, false), explore.Unreduced())) })
}
