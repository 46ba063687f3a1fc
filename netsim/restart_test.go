package netsim_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

const second = time.Second

// onExactClocks runs f under Virtual, and live on the clock of testing/synctest.
func onExactClocks(t *testing.T, f func(t *testing.T, engine netsim.Option)) {
	t.Run("live", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { f(t, netsim.Option{}) }) })
	t.Run("virtual", func(t *testing.T) { f(t, netsim.Virtual()) })
}

// mustRun runs p on a complete graph, and checks that the Stats add up.
func mustRun(t *testing.T, size int, p netsim.Process, opts ...netsim.Option) netsim.Stats {
	t.Helper()
	s, err := netsim.Run(t.Context(), topology.Complete(size), p, opts...)
	if err != nil {
		t.Fatal(err)
	}
	addsUp(t, s)
	return s
}

func addsUp(t *testing.T, s netsim.Stats) {
	t.Helper()
	byConn := int64(0)
	for _, sent := range s.ByConn {
		byConn += sent
	}
	if s.Sent+s.Duplicated != s.Received+s.Dropped+s.Discarded || byConn != s.Sent {
		t.Errorf("the Stats do not add up: %+v", s)
	}
}

// lifeNumber counts, on the disk, the lives before this one.
func lifeNumber(ctx context.Context, n *netsim.Node) int {
	lives := n.Load("lives")
	n.Store("lives", append(lives, 0))
	_ = n.Sync(ctx) // it fails only if the node has crashed
	return len(lives)
}

// countTo makes node 0 send the numbers from 1, one a second, and gives node 1's to got.
func countTo(last int, got func(n *netsim.Node, body int)) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Listen[int](n, "count")
		if n.Index() == 1 {
			for {
				msg, err := c.Recv(ctx)
				if err != nil {
					return err
				}
				got(n, msg.Body)
				if msg.Body == last {
					return nil
				}
			}
		}
		for i := 1; i <= last; i++ {
			if err := errors.Join(n.Sleep(ctx, second), c.SendTo(1, i)); err != nil {
				return err
			}
		}
		return nil
	}
}

func TestMessagesToANodeThatIsDownAreDiscarded(t *testing.T) {
	onExactClocks(t, func(t *testing.T, engine netsim.Option) {
		var got, kinds []string
		s := mustRun(t, 2, countTo(5, func(n *netsim.Node, body int) { got = append(got, fmt.Sprint(body, " at ", n.Now())) }),
			engine, netsim.Jitter(second/2, second/2), netsim.Crash(1, 2*second), netsim.Restart(1, 4250*time.Millisecond),
			netsim.Observe(func(e netsim.Event) {
				if e.Node == 1 && e.Kind != netsim.EventRecv {
					kinds = append(kinds, fmt.Sprint(e.Kind, " ", e.Time))
				}
			}))
		// The fourth was sent while the node was down, and arrives in its next life.
		testenv.Same(t, "received", got, []string{"1 at 1.5s", "4 at 250ms", "5 at 1.25s"})
		testenv.Same(t, "events", kinds, []string{"crash 2s", "discard 2.5s", "discard 3.5s", "restart 4.25s", "return 5.5s"})
		testenv.Same(t, "Crashed", s.Crashed, []int{1})
	})
}

func TestRestartWaitsForTheLastLife(t *testing.T) {
	onExactClocks(t, func(t *testing.T, engine netsim.Option) {
		var log []string
		draws := map[uint64]bool{}
		p := func(ctx context.Context, n *netsim.Node) error {
			life := lifeNumber(ctx, n)
			log, draws[n.Rand().Uint64()] = append(log, fmt.Sprint("start ", life)), true
			return n.Go(ctx, "child", func(ctx context.Context, n *netsim.Node) error {
				err := n.Sleep(ctx, 10*second)
				log = append(log, fmt.Sprint("end ", life, " ", errors.Is(context.Cause(ctx), netsim.ErrCrashed)))
				return err
			})(ctx)
		}
		mustRun(t, 1, p, engine, netsim.Seed(1), netsim.Restart(0, second), netsim.Restart(0, time.Minute))
		testenv.Same(t, "log", log, []string{"start 0", "end 0 true", "start 1", "end 1 false", "start 2", "end 2 false"})
		mustRun(t, 1, p, engine, netsim.Seed(1))
		testenv.Same(t, "different draws, the first life's being that of a run without restarts", len(draws), 3)
	})
}

func TestACrashKeepsAPrefixOfTheUnsyncedStores(t *testing.T) {
	onExactClocks(t, func(t *testing.T, engine netsim.Option) {
		seen := map[string]bool{}
		for seed := range uint64(60) {
			mustRun(t, 1, func(ctx context.Context, n *netsim.Node) error {
				if lifeNumber(ctx, n) > 0 {
					seen[fmt.Sprintf("%s|%s|%s|%s", n.Load("a"), n.Load("b"), n.Load("lives")[:0], n.Load("late"))] = true
					return nil
				}
				n.Store("a", []byte("synced"))
				_ = n.Sync(ctx)
				n.Store("b", []byte("1"))
				n.Store("a", nil)
				n.Store("b", []byte("2"))
				_, err := n.Select(ctx)
				n.Store("late", []byte("!"))
				return err
			}, engine, netsim.Seed(seed), netsim.Restart(0, second))
		}
		testenv.Same(t, "disks", slices.Sorted(maps.Keys(seen)), []string{"synced|1||", "synced|||", "|1||", "|2||"})
	})
}

func TestOpenReachesOnlySelfWhereNodesRestart(t *testing.T) {
	for _, fault := range []netsim.Option{netsim.Restart(0, time.Hour), netsim.Chaos(time.Hour, time.Hour)} {
		_, err := netsim.Run(t.Context(), topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Open[int](n, "vote")
			if err := c.Send(netsim.Self, 1); err != nil {
				t.Error(err)
			}
			_ = c.Send(0, 1) // as a protocol that bears losses might
			return nil
		}, netsim.Virtual(), fault)
		_, rounds := netsim.Run(t.Context(), topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
			return netsim.OpenRounds[int](n, "r").Send(0, 1)
		}, netsim.Virtual(), fault)
		for _, err := range []error{err, rounds} {
			if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "Listen") {
				t.Errorf("got %v, want ErrUnsupported and advice", err)
			}
		}
	}
}

func TestCancellingARunDoesNotWaitForARestart(t *testing.T) {
	onExactClocks(t, func(t *testing.T, engine netsim.Option) {
		s := mustRun(t, 2, func(ctx context.Context, n *netsim.Node) error {
			err := n.Sleep(ctx, 2*second)
			n.Stop()
			return err
		}, engine, netsim.Crash(0, second), netsim.Restart(0, time.Hour))
		testenv.Same(t, "Elapsed", s.Elapsed, 2*second)
	})
}

// Restarts come while the last one is still writing to the disk.
func TestANodeHasOneLifeAtATime(t *testing.T) {
	opts := []netsim.Option{netsim.StateDir(t.TempDir())}
	for i := range 100 {
		opts = append(opts, netsim.Restart(0, time.Duration(i)*200*time.Microsecond))
	}
	var up atomic.Int32
	mustRun(t, 1, func(ctx context.Context, n *netsim.Node) error {
		defer up.Add(-1)
		if up.Add(1) > 1 {
			t.Error("two lives at once")
		}
		for range 8 {
			n.Store("k", []byte("v"))
		}
		return n.Sleep(ctx, time.Millisecond)
	}, opts...)
}

func TestACrashCancelsARestartThatIsStillWaiting(t *testing.T) {
	lives := 0
	mustRun(t, 1, func(ctx context.Context, n *netsim.Node) error {
		lives++
		return n.Sleep(ctx, time.Hour)
	}, netsim.Virtual(), netsim.Pause(0, second, 5*second), netsim.Restart(0, 2*second), netsim.Crash(0, 3*second))
	testenv.Same(t, "lives", lives, 1)
}

func TestListeningAgainWhileTheLastListenerCloses(t *testing.T) {
	for range 100 {
		s := mustRun(t, 1, func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Listen[int](n, "box")
			err := c.Send(netsim.Self, 1)
			closed := n.Go(ctx, "closer", func(context.Context, *netsim.Node) error { c.Close(); return nil })
			for err == nil {
				_, err = n.Select(ctx, c)
				runtime.Gosched()
			}
			again := netsim.Listen[int](n, "box")
			return errors.Join(closed(ctx), again.Send(netsim.Self, 2))
		}, netsim.Observe(func(netsim.Event) { runtime.Gosched() }))
		testenv.Same(t, "Sent", s.Sent, 2)
	}
}
