package netsim_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// growth is how much more memory is in use after a further count calls of step.
func growth(t *testing.T, count int, step netsim.Process, opts ...netsim.Option) (bytes int64) {
	// One processor for each node: the runtime keeps a thread and caches for each further one that it uses.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	_, err := netsim.Run(t.Context(), topology.Ring(2), func(ctx context.Context, n *netsim.Node) error {
		for _, times := range []int{500, count} {
			if err := repeat(times, step)(ctx, n); err != nil {
				return err
			}
			if n.Index() == 0 {
				bytes = testenv.LiveMemory() - bytes
			}
		}
		return exchange(ctx, n) // node 1 is still there for the measurement
	}, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return bytes
}

const flat = 256 << 10 // bytes; stacks and caches account for some of this

func TestConversationsInARowLeaveMemoryFlat(t *testing.T) {
	many, fewer := testenv.Size(testenv.Quick(1000, 200_000), 1_000_000), testenv.Size(testenv.Quick(1000, 10_000), 1_000_000)
	for _, c := range []struct {
		name  string
		count int
		step  netsim.Process
	}{
		{"Open", many, exchange},
		{"Go", many, inChild(exchange)},
		{"Rounds", fewer, func(ctx context.Context, n *netsim.Node) error {
			r := netsim.OpenRounds[int](n, "r")
			defer r.Close()
			_, _, err := r.Wait(ctx, 5)
			return errors.Join(err, r.Send(topology.Next, 1))
		}},
		{"WithTimeout", fewer, func(ctx context.Context, n *netsim.Node) error {
			ctx, cancel := n.WithTimeout(ctx, time.Hour)
			defer cancel()
			return exchange(ctx, n)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			onBothEngines(t, func(t *testing.T, engine netsim.Option) {
				if got := growth(t, c.count, c.step, engine); got > flat {
					t.Errorf("%d conversations kept %d bytes", c.count, got)
				}
			})
		})
	}
}

func TestConversationsLeftOpenAreSeenToGrow(t *testing.T) {
	got := growth(t, 2000, func(ctx context.Context, n *netsim.Node) error {
		netsim.Open[int](n, "never closed")
		return exchange(ctx, n)
	}, netsim.Virtual())
	if got <= flat {
		t.Errorf("4,000 open ends kept only %d bytes", got)
	}
}

func TestMessagesDoNotAllocate(t *testing.T) {
	const burst, times = 8, 200
	volley := func(ctx context.Context, c *netsim.Conn[[4]int]) (err error) {
		for i := 0; i < burst && err == nil; i++ {
			err = c.Send(topology.Next, [4]int{i})
		}
		for i := 0; i < burst && err == nil; i++ {
			_, err = c.Recv(ctx)
		}
		return err
	}
	for name, opts := range map[string][]netsim.Option{
		"plain":  nil,
		"faulty": {netsim.Jitter(0, time.Microsecond), netsim.Reorder(), netsim.Drop(1e-12), netsim.MaxMessages(1e9)},
	} {
		t.Run(name, func(t *testing.T) {
			onBothEngines(t, func(t *testing.T, engine netsim.Option) {
				_, err := netsim.Run(t.Context(), topology.Ring(2), func(ctx context.Context, n *netsim.Node) (err error) {
					c := netsim.Open[[4]int](n, "c")
					if n.Index() == 1 {
						ctx, cancel := context.WithCancel(ctx) // a wait on such a context takes another path
						defer cancel()
						return repeat(times+1, func(context.Context, *netsim.Node) error { return volley(ctx, c) })(ctx, n)
					}
					if got := testenv.Allocations(times, func() { err = errors.Join(err, volley(ctx, c)) }); got != 0 {
						t.Errorf("%v allocations for %d messages", got, 2*burst)
					}
					return err
				}, append(opts, engine)...)
				if err != nil {
					t.Error(err)
				}
			})
		})
	}
}

func freshNames(use func(ctx context.Context, n *netsim.Node, name string) error) netsim.Process {
	count := 0
	return func(ctx context.Context, n *netsim.Node) error {
		if n.Index() != 0 {
			return nil
		}
		count++
		return use(ctx, n, fmt.Sprint("job-", count))
	}
}

func TestAClosedNameKeepsOnlyItsCount(t *testing.T) {
	count := testenv.Size(testenv.Quick(9_375, 37_500), 300_000) // a map is equally full at each
	for name, use := range map[string]func(context.Context, *netsim.Node, string) error{
		"Open": func(ctx context.Context, n *netsim.Node, name string) error {
			c := netsim.Open[int](n, name)
			defer c.Close()
			if err := c.Send(netsim.Self, 1); err != nil {
				return err
			}
			_, err := c.Recv(ctx)
			return err
		},
		"Go": func(ctx context.Context, n *netsim.Node, name string) error {
			return n.Go(ctx, name, func(context.Context, *netsim.Node) error { return nil })(ctx)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothEngines(t, func(t *testing.T, engine netsim.Option) {
				got := growth(t, count, freshNames(use), engine)
				t.Logf("%d names keep %d bytes", count, got)
				if got > int64(count)*25_000_000/300_000 {
					t.Error("that is too much")
				}
			})
		})
	}
}
