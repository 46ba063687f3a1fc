package netsim_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

func watchdog(d time.Duration) netsim.Option {
	return door.Option(func(c *sim.Config, _ topology.Graph) error {
		c.Watchdog = d
		return nil
	})
}

func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", file, line+1)
}

func listen(ctx context.Context, n *netsim.Node) error {
	_, err := netsim.Open[int](n, "silence").Recv(ctx)
	return err
}

// holdAcrossRecv has node 0 wait with a mutex that node 1 wants, at the line *where.
func holdAcrossRecv(where *string, blocking func()) netsim.Process {
	var mu sync.Mutex
	var once sync.Once
	return func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == 1 {
			blocking()
		}
		once.Do(func() { *where = nextLine() })
		mu.Lock()
		defer mu.Unlock()
		return listen(ctx, n)
	}
}

func TestWatchdogNamesTheBlockedLine(t *testing.T) {
	t.Parallel()
	var where string
	_, err := runVirtual(t.Context(), topology.Ring(3), holdAcrossRecv(&where, func() {}), watchdog(100*time.Millisecond))
	testenv.WantError(t, err, "node 1", "blocked outside netsim", "Mutex", where)
}

func TestBlockedLineIsNamedOnceTheContextEnds(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var where string
	_, err := runVirtual(ctx, topology.Ring(3), holdAcrossRecv(&where, cancel), watchdog(time.Hour))
	testenv.WantError(t, err, "context canceled", "node 1", "blocked outside netsim", where)
}

func TestRunReturnsThoughAGoroutineStaysBlocked(t *testing.T) {
	t.Parallel()
	var where string
	stuck, sent := make(chan struct{}), make(chan error)
	stats, err := runVirtual(t.Context(), topology.Ring(3), func(ctx context.Context, n *netsim.Node) error {
		if c := netsim.Open[int](n, "c"); n.Index() == 1 {
			_ = c.Send(topology.Next, 1)
			where = nextLine()
			<-stuck
			sent <- c.Send(topology.Next, 2)
		}
		return listen(ctx, n)
	}, watchdog(100*time.Millisecond))
	close(stuck)
	testenv.WantError(t, <-sent, netsim.ErrClosed.Error())
	testenv.WantError(t, err, "node 1", "chan receive", where)
	if stats.Sent != 1 || stats.Discarded != 1 {
		t.Errorf("got %+v, want one message, discarded", stats)
	}
}

// A process may wait for the world outside the run, as in a call to a server.
func TestSlowCallOutsideIsNoBlockage(t *testing.T) {
	t.Parallel()
	_, err := runVirtual(t.Context(), topology.Ring(1), func(_ context.Context, n *netsim.Node) error {
		<-time.After(150 * time.Millisecond)
		n.Stop()
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestLongComputationIsNoBlockage(t *testing.T) {
	_, err := runVirtual(t.Context(), topology.Ring(1), func(context.Context, *netsim.Node) error {
		for began := time.Now(); time.Since(began) < 200*time.Millisecond; {
			runtime.Gosched()
		}
		return nil
	}, watchdog(40*time.Millisecond))
	if err != nil {
		t.Error(err)
	}
}

func TestKeepAliveCannotHangAVirtualRun(t *testing.T) {
	t.Parallel()
	_, err := runVirtual(t.Context(), topology.Ring(1), func(ctx context.Context, n *netsim.Node) error {
		defer n.KeepAlive()()
		return listen(ctx, n)
	}, watchdog(50*time.Millisecond))
	testenv.WantError(t, err, "deadlock")
}

func TestVirtualRefusesToWaitInShared(t *testing.T) {
	for name, misuse := range map[string]func(context.Context, *netsim.Node){
		"Recv":   func(ctx context.Context, n *netsim.Node) { _ = listen(ctx, n) },
		"child":  func(ctx context.Context, n *netsim.Node) { _ = n.Go(ctx, "child", listen)(context.Background()) },
		"Shared": func(_ context.Context, n *netsim.Node) { n.Shared(func() {}) },
	} {
		t.Run(name, func(t *testing.T) {
			_, err := runVirtual(t.Context(), topology.Ring(2), func(ctx context.Context, n *netsim.Node) error {
				n.Shared(func() { misuse(ctx, n) })
				return nil
			})
			testenv.WantError(t, err, "Shared must not wait")
		})
	}
}

func TestVirtualRunsFromALockedThread(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if _, err := runVirtual(t.Context(), topology.Ring(4), token(3)); err != nil {
		t.Error(err)
	}
}

func TestRunReturnsThoughAnObserverStaysBlocked(t *testing.T) {
	t.Parallel()
	var where string
	var once sync.Once
	stuck := make(chan struct{})
	defer close(stuck)
	_, err := runVirtual(t.Context(), topology.Ring(3), token(1), watchdog(100*time.Millisecond), netsim.Observe(func(netsim.Event) {
		once.Do(func() { where = nextLine() })
		<-stuck
	}))
	once.Do(func() {})
	testenv.WantError(t, err, "node 0", "chan receive", where)
}

// The task goes on as soon as the context ends, and the watchdog must still say what it saw.
// On the clock of synctest that is at the very moment of one of its ticks.
func TestBlockedLineIsNamedThoughTheContextFreesIt(t *testing.T) {
	for range 40 {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
			defer cancel()
			var where string
			closed := make(chan struct{})
			_, err := runVirtual(ctx, topology.Ring(2), func(ctx context.Context, n *netsim.Node) error {
				if n.Index() == 1 {
					close(closed)
					return nil
				}
				where = nextLine()
				select {
				case <-closed:
				case <-ctx.Done():
				}
				return ctx.Err()
			})
			testenv.WantError(t, err, "deadline exceeded", "blocked outside netsim", where)
		})
	}
}
