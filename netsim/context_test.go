package netsim_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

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
							if <-ctx.Done(); !errors.Is(ctx.Err(), err) || !errors.Is(context.Cause(ctx), cause) || ctx.Value(key{}) != "value" {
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

func TestCancellingTheParentOfATimeoutReachesItsChildrenAtOnce(t *testing.T) {
	mustRun(t, 1, func(ctx context.Context, n *netsim.Node) error {
		parent, cancelParent := context.WithCancel(ctx)
		timeout, cancel := n.WithTimeout(parent, time.Hour)
		defer cancel()
		last, cancel := context.WithCancel(timeout)
		defer cancel()
		cancelParent()
		same(t, "cancelled", errors.Is(last.Err(), context.Canceled), true)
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
