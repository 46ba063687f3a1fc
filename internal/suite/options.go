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
