package suite

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/parley/parley/netsim"
)

var options = []behaviour{
	{"bad options are refused before any process starts", 0, badOptions},
	{"what the engine lacks is refused", 0, unsupported},
	{"of repeated options the last wins", 0, lastWins},
}

func badOptions(t tester) {
	for _, c := range []struct {
		opt  netsim.Option
		word string
	}{
		{netsim.Jitter(-1, 1), "Jitter"},
		{netsim.Jitter(2, 1), "Jitter"},
		{netsim.Delay(nil), "Delay"},
		{netsim.Drop(-0.1), "Drop(-0.1)"},
		{netsim.Drop(math.NaN()), "Drop(NaN)"},
		{netsim.Duplicate(1.5), "Duplicate(1.5)"},
		{netsim.Partition([]int{2}, 0, 1), "node 2"},
		{netsim.Partition([]int{0}, 2, 1), "Partition"},
		{netsim.Partition([]int{0}, -1, 1), "Partition"},
		{netsim.Crash(-1, 0), "node -1"},
		{netsim.Crash(2, 0), "node 2"},
		{netsim.Crash(0, -1), "negative"},
		{netsim.Restart(2, 0), "Restart: there is no node 2"},
		{netsim.Restart(0, -1), "negative"},
		{netsim.Cut([]int{0}, []int{2}, 0, 1), "Cut: there is no node 2"},
		{netsim.Cut([]int{-1}, []int{1}, 0, 1), "Cut: there is no node -1"},
		{netsim.Cut(nil, []int{1}, 0, 1), "at least one sender"},
		{netsim.Cut([]int{0}, []int{1}, 2, 1), "Cut from"},
		{netsim.Pause(2, 0, 1), "Pause: there is no node 2"},
		{netsim.Pause(0, -1, 1), "Pause from"},
		{netsim.Skew(-1), "Skew(-1ns)"},
		{netsim.Drift(1), "Drift(1)"},
		{netsim.Drift(math.NaN()), "Drift(NaN)"},
		{netsim.Chaos(0, 1), "Chaos"},
		{netsim.Chaos(1, -1), "Chaos"},
		{netsim.Chaos(1, time.Hour), "more than"},
		{netsim.Bandwidth(0), "Bandwidth(0)"},
		{netsim.Bandwidth(math.NaN()), "Bandwidth(NaN)"},
		{netsim.Bandwidth(math.Inf(1)), "Bandwidth(+Inf)"},
		{netsim.StateDir(""), "StateDir"},
		{netsim.MaxTime(-1), "MaxTime"},
		{netsim.MaxMessages(-1), "MaxMessages"},
		{netsim.Observe(nil), "Observe"},
	} {
		_, err := t.try(pair, t.unreached, c.opt)
		t.mentions(err, c.word)
		if errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("the bad value in %q passes for an impossible combination", err)
		}
	}
}

func unsupported(t tester) {
	for _, c := range []struct {
		feature Features
		name    string
		p       netsim.Process
		opt     netsim.Option
	}{
		{Crash, "Crash", t.unreached, netsim.Crash(0, 0)},
		{Partition, "Partition", t.unreached, netsim.Partition([]int{0}, 0, 1)},
		{Restart, "Restart", t.unreached, netsim.Restart(0, 0)},
		{Restart, "Cut", t.unreached, netsim.Cut([]int{0}, []int{1}, 0, 1)},
		{Weather, "Pause", t.unreached, netsim.Pause(0, 0, 1)},
		{Weather, "Skew", t.unreached, netsim.Skew(1)},
		{Weather, "Drift", t.unreached, netsim.Drift(0.1)},
		{Weather, "Chaos", t.unreached, netsim.Chaos(1, 1)},
		{Timed, "MaxTime", t.unreached, netsim.MaxTime(1)},
		{Timed, "StateDir", t.unreached, netsim.StateDir(t.TempDir())},
		{Loss, "Drop", t.unreached, netsim.Drop(0.5)},
		{Loss, "Duplicate", t.unreached, netsim.Duplicate(0.5)},
		{MaxMessages, "MaxMessages", t.unreached, netsim.MaxMessages(1)},
		{Shared, "Shared", func(_ context.Context, n *netsim.Node) error {
			n.Shared(func() { t.Error("a Shared function was called") })
			return nil
		}, netsim.Option{}},
		{Rounds, "Rounds", func(ctx context.Context, n *netsim.Node) error {
			_, _, err := netsim.OpenRounds[int](n, "r").Wait(ctx, 2)
			return err
		}, netsim.Option{}},
	} {
		if !t.has(c.feature) {
			_, err := t.try(pair, c.p, c.opt)
			t.endedBy(err, errors.ErrUnsupported)
			t.mentions(err, c.name)
		}
	}
}

func lastWins(t tester) {
	stats := t.run(pair, request,
		netsim.Seed(1), netsim.Seed(2), netsim.Drop(1), netsim.Drop(0), netsim.Duplicate(1), netsim.Duplicate(0),
		netsim.Delay(func(int, int, *rand.Rand) time.Duration { return -1 }), netsim.Jitter(0, 0))
	equal(t, "Seed", stats.Seed, 2)
	equal(t, "Duplicated", stats.Duplicated, 0)
}
