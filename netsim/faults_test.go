package netsim_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/fault"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

const forever = time.Duration(math.MaxInt64)

// faultsTo notes each EventFault.
func faultsTo(log *[]string) netsim.Option {
	return netsim.Observe(func(e netsim.Event) {
		if e.Kind == netsim.EventFault {
			*log = append(*log, fmt.Sprint(e.Time, " ", e.Body))
		}
	})
}

func TestCutLosesMessagesOneWay(t *testing.T) {
	onExactClocks(t, func(t *testing.T, engine netsim.Option) {
		var got []int
		var faults []string
		s := mustRun(t, 2, countTo(5, func(_ *netsim.Node, body int) { got = append(got, body) }), engine, faultsTo(&faults),
			netsim.Cut([]int{0}, []int{1}, 2*second, 4*second), netsim.Cut([]int{1}, []int{0}, 0, forever))
		testenv.Same(t, "received", got, []int{1, 4, 5})
		testenv.Same(t, "Dropped", s.Dropped, 2)
		testenv.Same(t, "faults", faults, []string{"0s node 1 to node 0: messages lost for good", "2s node 0 to node 1: messages lost until 4s"})
	})
}

func TestPauseStopsANodeButNotItsClock(t *testing.T) {
	var got, faults []string
	mustRun(t, 2, countTo(5, func(n *netsim.Node, body int) { got = append(got, fmt.Sprint(body, " at ", n.Now())) }),
		netsim.Virtual(), faultsTo(&faults), netsim.Pause(1, 0, 1500*time.Millisecond), netsim.Pause(1, 2*second, 3*second), netsim.Pause(1, 2500*time.Millisecond, 4500*time.Millisecond))
	testenv.Same(t, "received", got, []string{"1 at 1.5s", "2 at 4.5s", "3 at 4.5s", "4 at 4.5s", "5 at 5s"})
	testenv.Same(t, "faults", len(faults), 3)

	_, err := runVirtual(t.Context(), topology.Complete(2), countTo(1, func(*netsim.Node, int) {}), netsim.Pause(0, 0, forever))
	testenv.WantError(t, err, "deadlock after node 0 was paused for good", `node 1 waits on "count"`)
}

func TestDriftChangesTheRateOfEachClock(t *testing.T) {
	rates := map[string]int{}
	for seed := range uint64(20) {
		mustRun(t, 3, func(ctx context.Context, n *netsim.Node) error {
			began := n.Wall()
			err := n.Sleep(ctx, time.Hour)
			if late := n.Now() - time.Hour; late < 0 || late > time.Microsecond {
				t.Errorf("an hour's sleep took %v on the node's own clock", n.Now())
			}
			rate := float64(time.Hour) / float64(n.Wall().Sub(began))
			if rate < 0.8999 || rate > 1.1001 {
				t.Errorf("a clock runs at %v", rate)
			}
			rates[fmt.Sprintf("%.3f", rate)]++
			return err
		}, netsim.Virtual(), netsim.Seed(seed), netsim.Drift(0.1))
	}
	if rates["0.900"] < 10 || rates["1.100"] < 10 || len(rates) < 10 {
		t.Errorf("the rates are %v, want both extremes often, and others", rates)
	}
}

func TestWall(t *testing.T) {
	onExactClocks(t, func(t *testing.T, engine netsim.Option) { // synctest begins on the same date
		var walls []string
		mustRun(t, 1, func(ctx context.Context, n *netsim.Node) error {
			walls = append(walls, n.Wall().UTC().Format(time.DateTime))
			return nil
		}, engine, netsim.Restart(0, time.Hour))
		testenv.Same(t, "dates", walls, []string{"2000-01-01 00:00:00", "2000-01-01 01:00:00"})
	})
}

type sized int64

func (s sized) WireSize() int64 { return int64(s) }

func TestBandwidthIsSharedByALinksConversations(t *testing.T) {
	onExactClocks(t, func(t *testing.T, engine netsim.Option) {
		var times [2][]time.Duration
		mustRun(t, 2, func(ctx context.Context, n *netsim.Node) error {
			blobs, texts, numbers := netsim.Open[sized](n, "blobs"), netsim.Open[string](n, "texts"), netsim.Open[int](n, "numbers")
			err := errors.Join(blobs.Send(0, 200), texts.Send(0, strings.Repeat("x", 100)), numbers.Send(0, 1))
			note := func(e error) { err, times[n.Index()] = errors.Join(err, e), append(times[n.Index()], n.Now()) }
			_, e := blobs.Recv(ctx)
			note(e)
			_, e = numbers.Recv(ctx)
			note(e)
			_, e = texts.Recv(ctx)
			note(e)
			return err
		}, engine, netsim.Bandwidth(100), netsim.Jitter(time.Minute, time.Minute))
		want := []time.Duration{62 * second, 63 * second, 63 * second}
		testenv.Same(t, "arrivals, each way", times, [2][]time.Duration{want, want})

		_, err := netsim.Run(t.Context(), topology.Complete(2), func(_ context.Context, n *netsim.Node) error {
			return netsim.Open[sized](n, "c").Send(0, -1)
		}, engine, netsim.Bandwidth(100))
		testenv.WantError(t, err, "WireSize gave -1")
	})
}

func TestWhatIsDueAtNoTimeNeverArrives(t *testing.T) {
	for name, opt := range map[string]netsim.Option{
		"Partition": netsim.Partition([]int{0}, 0, forever),
		"Delay":     netsim.Delay(func(int, int, *rand.Rand) time.Duration { return forever }),
		"Jitter":    netsim.Jitter(forever, forever),
	} {
		t.Run(name, func(t *testing.T) {
			onExactClocks(t, func(t *testing.T, engine netsim.Option) {
				s, err := netsim.Run(t.Context(), topology.Complete(2), countTo(1, func(*netsim.Node, int) {}), engine, opt)
				testenv.WantError(t, err, "deadlock after 1 message was held back for good")
				testenv.Same(t, "Discarded", s.Discarded, 1)
			})
		})
	}
}

func TestARoundWaitsForItsMessagesToCross(t *testing.T) {
	onExactClocks(t, func(t *testing.T, engine netsim.Option) {
		s, err := netsim.Run(t.Context(), topology.Ring(3), relay, engine, netsim.Partition([]int{1}, 0, time.Hour))
		testenv.Same(t, "the error", err, nil)
		testenv.Same(t, "Elapsed", s.Elapsed, time.Hour)
		for _, opt := range []netsim.Option{netsim.Partition([]int{1}, 0, forever), netsim.Cut([]int{0, 1, 2}, []int{0, 1, 2}, 0, second)} {
			_, err := netsim.Run(t.Context(), topology.Ring(3), relay, engine, opt)
			testenv.WantError(t, err, "deadlock after 1 message was")
		}
	})
}

// gossip keeps every node sending, storing and restarting until the run's tenth second.
func gossip(ctx context.Context, n *netsim.Node) error {
	c, end := netsim.Listen[int](n, "gossip"), time.Date(2000, 1, 1, 0, 0, 10, 0, time.UTC)
	for i := 0; n.Wall().Before(end) && ctx.Err() == nil; i++ {
		brief, cancel := n.WithTimeout(ctx, 50*time.Millisecond)
		_, err := c.Recv(brief)
		cancel()
		if err != nil {
			err = c.Send(topology.Port(n.Choose(n.Graph().Len()-1)), i)
		} else {
			n.Store("last", fmt.Append(nil, i))
			err = n.Sync(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stormy runs gossip under Chaos, and returns its transcript and the faults that struck.
func stormy(t *testing.T, seed uint64, observed bool, script *[]fault.Fault) (transcript string, struck []fault.Fault) {
	var b strings.Builder
	opts := []netsim.Option{netsim.Virtual(), netsim.Seed(seed), netsim.Chaos(200*time.Millisecond, 8*second),
		netsim.Jitter(0, 30*time.Millisecond), netsim.Drift(0.05), netsim.MaxTime(time.Minute),
		door.Option(func(c *sim.Config, _ topology.Graph) error {
			c.Script, c.Ended = script, append(c.Ended, func(e sim.Ending) { struck = e.Struck })
			return nil
		})}
	if seed%2 == 0 {
		opts = append(opts, netsim.Reorder(), netsim.Duplicate(0.1))
	}
	if observed {
		opts = append(opts, netsim.Observe(func(e netsim.Event) { fmt.Fprintln(&b, e) }))
	}
	s := mustRun(t, 3, gossip, opts...)
	return fmt.Sprint(s, "\n", b.String()), struck
}

func TestChaosIsRepeatableAndHeals(t *testing.T) {
	for seed := range uint64(testenv.Size(testenv.Quick(2, 20), 2000)) {
		transcript, struck := stormy(t, seed, true, nil)
		scripted, _ := stormy(t, seed, true, &struck)
		testenv.Same(t, "the run under its own faults, as a script", scripted, transcript)
		if unobserved, _ := stormy(t, seed, false, nil); !strings.HasPrefix(transcript, unobserved) {
			t.Errorf("seed %d: an observer changed the Stats from %s", seed, unobserved)
		}
		for _, f := range struck {
			if f.Until > 8*second || !strings.Contains(transcript, f.String()) {
				t.Errorf("seed %d: %v lasts too long, or is not in the transcript", seed, f)
			}
		}
		testenv.Same(t, "restarts", strings.Count(transcript, "{restart"), strings.Count(transcript, "{crash"))
	}
}

func TestChaosDrawsEveryKindAboutOnceAPeriod(t *testing.T) {
	seeds, kinds, count := testenv.Size(testenv.Quick(8, 20), 2000), map[fault.Kind]bool{}, 0
	for seed := range uint64(seeds) {
		_, struck := stormy(t, seed, false, nil)
		for _, f := range struck {
			kinds[f.Kind] = true
		}
		count += len(struck)
	}
	testenv.Same(t, "kinds", slices.Sorted(maps.Keys(kinds)), []fault.Kind{fault.Restart, fault.Pause, fault.Cut, fault.Isolate, fault.Slow, fault.Muffle})
	if perPeriod := float64(count) / float64(seeds) / 40; perPeriod < 0.7 || perPeriod > 2.2 {
		t.Errorf("%.2f faults a period", perPeriod)
	}
}

// Only an observer is told of a Cut or a Partition, and that must not disturb the order
// of the faults of one instant.
func TestAnObserverDoesNotReorderPauses(t *testing.T) {
	wakings := func(opts ...netsim.Option) (order []int) {
		_, err := netsim.Run(t.Context(), topology.Complete(5), func(ctx context.Context, n *netsim.Node) error {
			defer func() { order = append(order, n.Index()) }()
			return n.Sleep(ctx, 3*time.Second)
		}, opts...)
		if err != nil {
			t.Fatal(err)
		}
		return order
	}
	for at := range time.Duration(5) {
		opts := []netsim.Option{netsim.Virtual(), netsim.Cut([]int{0}, []int{1}, at*time.Second, time.Hour), netsim.Partition([]int{0}, at*time.Second, time.Hour)}
		for node := range 5 {
			opts = append(opts, netsim.Pause(node, 2*time.Second, 4*time.Second))
		}
		plain, observed := wakings(opts...), wakings(append(opts, netsim.Observe(func(netsim.Event) {}))...)
		if !slices.Equal(plain, observed) {
			t.Errorf("with faults at %d s, the nodes woke in the order %v, and under an observer %v", at, plain, observed)
		}
	}
}

func TestAPartitionIsAnEvent(t *testing.T) {
	onExactClocks(t, func(t *testing.T, engine netsim.Option) {
		var faults []string
		mustRun(t, 2, countTo(5, func(*netsim.Node, int) {}), engine, faultsTo(&faults),
			netsim.Partition([]int{1}, 2*second, 4*second), netsim.Partition(nil, second, 2*second), netsim.Partition([]int{0}, second, second))
		testenv.Same(t, "faults", faults, []string{"2s node 1: partitioned from the rest until 4s"})
	})
}

func TestErrLimitNamesNeitherLimit(t *testing.T) {
	_, err := runVirtual(t.Context(), topology.Complete(2), countTo(5, func(*netsim.Node, int) {}), netsim.MaxTime(second))
	testenv.Same(t, "ErrLimit", errors.Is(err, netsim.ErrLimit), true)
	testenv.WantError(t, err, "out of time")
	testenv.Same(t, "its text", netsim.ErrLimit.Error(), "the run passed a limit")
}
