package netsim_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A monkey is a process that does anything that netsim allows, at random.
type monkey struct {
	unit    time.Duration // of its sleeps and time-outs
	step    func(*netsim.Node) error
	running atomic.Int64
}

func (m *monkey) process(depth int) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		m.running.Add(1)
		defer m.running.Add(-1)
		r, c, rounds := n.Rand(), netsim.Open[int](n, "c"), netsim.OpenRounds[int](n, "r")
		port := func() topology.Port { return topology.Port(r.IntN(n.Graph().Degree(n.Index())+1) - 1) }
		wait := func(context.Context) error { return nil }
		for i := range 30 >> depth {
			if err := m.step(n); err != nil {
				return err
			}
			brief, cancel := n.WithTimeout(ctx, time.Duration(r.IntN(8))*m.unit)
			var err error
			switch r.IntN(16) {
			default:
				err = c.Send(port(), i)
			case 0, 1, 2:
				_, err = c.Recv(brief)
			case 3:
				err = n.Sleep(brief, 3*m.unit)
			case 4:
				c.Close()
				c = netsim.Open[int](n, "c")
			case 5:
				wait = n.Go(ctx, "child", m.process(depth+2))
			case 6:
				wait = n.Go(brief, "child", m.process(depth+2))
				err = wait(ctx)
			case 7:
				err = wait(brief)
			case 8:
				err = rounds.Send(port(), i)
			case 9:
				_, _, err = rounds.Wait(brief, r.Int64N(10))
			case 10:
				n.Shared(func() { n.Logf("step %d", i) })
			}
			cancel()
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err != nil && !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled) {
				return err
			}
		}
		return nil
	}
}

// weather is a random set of options for a run of size nodes.
func weather(seed uint64, size int, unit time.Duration) []netsim.Option {
	r, opts := rand.New(rand.NewPCG(seed, 0)), []netsim.Option{netsim.Seed(seed)}
	for _, opt := range []netsim.Option{
		netsim.Jitter(0, 4*unit), netsim.Reorder(), netsim.Drop(0.2), netsim.Duplicate(0.2),
		netsim.Partition([]int{0}, unit, 9*unit), netsim.Crash(r.IntN(size), time.Duration(r.IntN(20))*unit),
	} {
		if r.IntN(2) == 0 {
			opts = append(opts, opt)
		}
	}
	return opts
}

var errGaveUp = errors.New("gave up")

// endAnywhere ends a run of monkeys at its at-th step, in the given way. It
// returns what is wrong with the outcome.
func endAnywhere(seed uint64, size int, at int64, way string, engine netsim.Option) error {
	const unit = 10 * time.Microsecond
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var steps atomic.Int64
	m := &monkey{unit: unit, step: func(n *netsim.Node) error {
		if steps.Add(1) != at {
			return nil
		}
		switch way {
		case "cancel":
			cancel()
		case "stop":
			n.Stop()
		case "panic":
			panic(errGaveUp)
		default:
			return errGaveUp
		}
		return nil
	}}
	s, err := netsim.Run(ctx, topology.Complete(size), m.process(0), append(weather(seed, size, unit), engine)...)
	want := map[string]error{"cancel": context.Canceled, "panic": errGaveUp, "fail": errGaveUp}[way]
	if steps.Load() < at || err == nil && len(s.Crashed) > 0 && way != "cancel" {
		want = nil
	}
	switch {
	case !errors.Is(err, want):
		return fmt.Errorf("got the error %v, want %v", err, want) //nolint:errorlint // either may be nil
	case m.running.Load() != 0:
		return fmt.Errorf("%d processes outlived the run", m.running.Load())
	case s.Sent+s.Duplicated != s.Received+s.Dropped+s.Discarded || s.Sent != s.ByConn["c"]+s.ByConn["r"]:
		return fmt.Errorf("the Stats do not add up: %+v", s)
	}
	return nil
}

func TestEndingAtAnyMomentLeavesNothingBehind(t *testing.T) {
	property := func(run func(*rapid.T, func() error) error, engine netsim.Option) func(*testing.T) {
		return func(t *testing.T) {
			others := goleak.IgnoreCurrent()
			testenv.CostlyProperty(t, func(t *rapid.T) {
				seed, size := rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 5).Draw(t, "size")
				at := rapid.Int64Range(1, 60*int64(size)).Draw(t, "at")
				way := rapid.SampledFrom([]string{"cancel", "stop", "fail", "panic"}).Draw(t, "way")
				if err := run(t, func() error { return endAnywhere(seed, size, at, way, engine) }); err != nil {
					t.Fatal(err)
				}
				goleak.VerifyNone(t, others)
			})
		}
	}
	plainly := func(_ *rapid.T, f func() error) error { return f() }
	t.Run("live", property(plainly, netsim.Option{}))
	t.Run("virtual", property(plainly, netsim.Virtual()))
	t.Run("synctest", func(t *testing.T) {
		property(func(_ *rapid.T, f func() error) (err error) {
			synctest.Test(t, func(*testing.T) { err = f() })
			return err
		}, netsim.Option{})(t)
	})
}

// transcript is all that can be seen of a virtual run of monkeys.
func transcript(seed uint64) string {
	const size, unit = 4, time.Second
	var b strings.Builder
	m := &monkey{unit: unit, step: func(*netsim.Node) error { return nil }}
	observe := netsim.Observe(func(e netsim.Event) {
		fmt.Fprintln(&b, e.Kind, int64(e.Time), e.Node, e.Peer, e.Conn, e.ID, e.Body)
	})
	s, err := runVirtual(context.Background(), topology.Complete(size), m.process(0), append(weather(seed, size, unit), observe)...)
	fmt.Fprintf(&b, "{%d %d %d %d %d %v %v %v %d} %v\n", s.Sent, s.Received, s.Dropped, s.Duplicated, s.Discarded, s.ByConn, s.Crashed, s.Elapsed, s.Seed, err)
	return b.String()
}

func TestOneSeedGivesOneTrace(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(testenv.Size(testenv.Quick(10, 50), 5000)) {
		first := transcript(seed)
		if again := transcript(seed); again != first {
			t.Fatalf("seed %d gave\n%s\nand then\n%s", seed, first, again)
		}
		if seen[first] {
			t.Fatalf("seed %d repeats the trace of another", seed)
		}
		seen[first] = true
	}
}

// A receiver keeps its turn when the next event is its own message, but not on a
// node with a time-out pending. So one that never fires must change no trace.
func TestKeepingTheTurnChangesNoTrace(t *testing.T) {
	walk := func(ctx context.Context, n *netsim.Node, c *netsim.Conn[int], name string) error {
		for hops := 20; ; {
			for range min(hops, 1+hops/18) {
				if err := c.Send(topology.Port(n.Rand().IntN(3)-1), hops-1); err != nil {
					return err
				}
			}
			msg, err := c.Recv(ctx)
			if err != nil {
				return err
			}
			hops = msg.Body
			n.Logf("%s has %d", name, hops)
		}
	}
	story := func(seed uint64, timeout bool) string {
		var b strings.Builder
		observe := netsim.Observe(func(e netsim.Event) { fmt.Fprintln(&b, e.Kind, int64(e.Time), e.Node, e.ID, e.Body) })
		_, err := runVirtual(t.Context(), topology.Ring(3), func(ctx context.Context, n *netsim.Node) error {
			_, cancel := n.WithTimeout(ctx, time.Hour) // in both, since Reorder numbers the events
			defer cancel()
			if !timeout {
				cancel()
			}
			shared := netsim.Open[int](n, "shared")
			for _, name := range []string{"first", "second"} {
				n.Go(ctx, name, func(ctx context.Context, n *netsim.Node) error { return walk(ctx, n, shared, name) })
			}
			n.Go(ctx, "alone", func(ctx context.Context, n *netsim.Node) error {
				return walk(ctx, n, netsim.Open[int](n, "own"), "alone")
			})
			return n.Sleep(ctx, time.Minute)
		}, append(weather(seed, 3, time.Second), netsim.Drop(0), netsim.Duplicate(0), observe)...)
		if err != nil && !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		return b.String()
	}
	for seed := range uint64(testenv.Size(testenv.Quick(3, 30), 2000)) {
		if diff := cmp.Diff(story(seed, true), story(seed, false)); diff != "" {
			t.Fatalf("seed %d (-with a time-out +without):\n%s", seed, diff)
		}
	}
}
