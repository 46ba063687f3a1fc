package netsim_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

type key struct{}

// However a time-out ends, all below it know by the time that the ending call returns.
func TestTimeoutsEndLikeStandardContexts(t *testing.T) {
	for _, way := range []string{"parent", "cancel", "expiry"} {
		for _, deriveFirst := range []bool{true, false} {
			t.Run(fmt.Sprint(way, "/", deriveFirst), func(t *testing.T) {
				onExactClocks(t, func(t *testing.T, engine netsim.Option) {
					mustRun(t, 1, func(ctx context.Context, n *netsim.Node) error {
						parent, cancelParent := context.WithCancelCause(context.WithValue(ctx, key{}, "value"))
						timeout, cancel := n.WithTimeout(parent, time.Hour)
						inner, cancelInner := n.WithTimeout(timeout, 2*time.Hour)
						defer cancelInner()
						derive := func() context.Context {
							ctx, cancel := context.WithCancel(inner)
							t.Cleanup(cancel)
							return ctx
						}
						all := []context.Context{timeout, inner}
						if deriveFirst {
							all = append(all, derive())
						}
						err, cause := context.Canceled, context.Canceled
						switch way {
						case "parent":
							cancelParent(errGaveUp)
							cause = errGaveUp
						case "cancel":
							cancel()
						default:
							_ = n.Sleep(ctx, time.Hour+1)
							err, cause = context.DeadlineExceeded, context.DeadlineExceeded
						}
						cancel()
						cancelParent(errors.New("too late"))
						for i, ctx := range append(all, derive()) {
							<-ctx.Done()
							if !errors.Is(ctx.Err(), err) || !errors.Is(context.Cause(ctx), cause) || ctx.Value(key{}) != "value" {
								t.Errorf("context %d has the error %v and the cause %v, want %v and %v", i, ctx.Err(), context.Cause(ctx), err, cause)
							}
						}
						return nil
					}, engine)
				})
			})
		}
	}
}

func TestCancellingTheParentOfATimeoutReachesItsChildrenWithinTheInstant(t *testing.T) {
	mustRun(t, 1, func(ctx context.Context, n *netsim.Node) error {
		parent, cancelParent := context.WithCancel(ctx)
		timeout, cancel := n.WithTimeout(parent, time.Hour)
		defer cancel()
		last, cancel := context.WithCancel(timeout)
		defer cancel()
		cancelParent()
		_, _ = n.Select(last)
		if n.Now() > 0 {
			t.Errorf("the wait ended at %v", n.Now())
		}
		testenv.Same(t, "cancelled", errors.Is(last.Err(), context.Canceled), true)
		return nil
	}, netsim.Virtual())
}

// ownDone is a context that package context cannot see into.
type ownDone struct {
	context.Context
	done chan struct{}
}

func (c ownDone) Done() <-chan struct{} { return c.done }

func (c ownDone) Err() error {
	select {
	case <-c.done:
		return context.Canceled
	default:
		return nil
	}
}

// In a crowd, the engine stops polling each context. It must still miss no cancellation.
func TestEachOfManyWaitsWakesAtTheTimeOfItsCancellation(t *testing.T) {
	const size = 300
	for _, shared := range []bool{false, true} {
		var cancels [size]func()
		sleeper := func(i int) netsim.Process {
			return func(ctx context.Context, n *netsim.Node) error {
				ctx, cancels[i] = context.WithCancel(ctx)
				if i%10 == 0 {
					own := ownDone{ctx, make(chan struct{})}
					ctx, cancels[i] = own, func() { close(own.done) }
				}
				if _ = n.Sleep(ctx, time.Hour); n.Now() != time.Duration(i+1)*second {
					t.Errorf("wait %d ended at %v", i, n.Now())
				}
				return nil
			}
		}
		nodes := map[bool]int{false: 1, true: size + 1}[shared]
		_, err := runVirtual(t.Context(), topology.Ring(nodes), func(ctx context.Context, n *netsim.Node) error {
			if n.Index() > 0 {
				return sleeper(n.Index()-1)(ctx, n)
			}
			for i := 0; i < size && !shared; i++ {
				n.Go(ctx, "sleeper", sleeper(i))
			}
			for i := range size {
				if err := n.Sleep(ctx, second); err != nil {
					return err
				}
				if i%7 == 0 {
					done := make(chan struct{})
					go close(done) // which the engine must not take for a cancellation's goroutine
					<-done
				}
				if shared {
					n.Shared(cancels[i])
				} else {
					cancels[i]()
				}
			}
			return n.Sleep(ctx, second)
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestANilContextIsAPanicAndNoHang(t *testing.T) {
	var none context.Context
	for name, wait := range map[string]func(*netsim.Node) error{
		"Recv":   func(n *netsim.Node) error { return listen(none, n) },
		"Sleep":  func(n *netsim.Node) error { return n.Sleep(none, 1) },
		"Sync":   func(n *netsim.Node) error { return n.Sync(none) },
		"Select": func(n *netsim.Node) error { _, err := n.Select(none); return err },
		"Wait":   func(n *netsim.Node) error { _, _, err := netsim.OpenRounds[int](n, "r").Wait(none, 2); return err },
		"WithTimeout": func(n *netsim.Node) error {
			_, cancel := n.WithTimeout(none, 1)
			cancel()
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothEngines(t, func(t *testing.T, engine netsim.Option) {
				_, err := netsim.Run(t.Context(), topology.Ring(1), func(_ context.Context, n *netsim.Node) error { return wait(n) }, engine)
				if _, ok := errors.AsType[*netsim.PanicError](err); !ok {
					t.Errorf("got %v, want a PanicError", err)
				}
			})
		})
	}
}

// Package context closes a parent's Done before it has ended the children.
func TestTheEndOfARunReachesEveryNodeThatMayCrash(t *testing.T) {
	const size = 1000
	for range testenv.Quick(2, 5) {
		var ready sync.WaitGroup
		ready.Add(size - 1)
		_, err := netsim.Run(t.Context(), topology.Ring(size), func(ctx context.Context, n *netsim.Node) error {
			if n.Index() == 0 {
				ready.Wait()
				return errGaveUp
			}
			defer n.KeepAlive()()
			_ = n.Go(ctx, "child", func(ctx context.Context, _ *netsim.Node) error {
				ready.Done()
				<-ctx.Done()
				if !errors.Is(context.Cause(ctx), errGaveUp) {
					t.Errorf("the cause is %v", context.Cause(ctx))
				}
				return nil
			})(context.Background())
			return listen(ctx, n)
		}, netsim.Restart(0, time.Hour))
		testenv.WantError(t, err, errGaveUp.Error())
	}
}
