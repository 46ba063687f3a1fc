package tcpnet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
)

// converse has two members send each other count numbers, in ever longer bursts.
func converse(t *testing.T, count int, members ...netsim.Transport) {
	t.Helper()
	g, ctx := errgroup.WithContext(within(t))
	listening := []chan struct{}{make(chan struct{}), make(chan struct{})}
	for self, tr := range members {
		g.Go(func() error {
			return netsim.Serve(context.WithoutCancel(ctx), tr, func(_ context.Context, n *netsim.Node) error {
				c := netsim.Listen[int](n, "numbers")
				close(listening[self])
				<-listening[1-self]
				for from, to := 0, 1; from < count; from, to = to, min(count, to+1+to/8) {
					for i := from; i < to; i++ {
						if err := c.SendTo(1-self, i); err != nil {
							return err
						}
					}
					for i := from; i < to; i++ {
						if m, err := c.Recv(ctx); err != nil || m.Body != i {
							return errors.Join(fmt.Errorf("received %d, want %d", m.Body, i), err)
						}
					}
				}
				return nil
			})
		})
	}
	if err := g.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestATransportOutlivesServe(t *testing.T) {
	t.Parallel()
	addrs := testenv.FreeAddresses(2)
	a, b := start(t, addrs, 0, nil, patient), start(t, addrs, 1, nil, patient)
	converse(t, 1000, a, b)
	converse(t, 1000, a, b)
	pass(t, a, b, "for Recv")
}

func TestAnObserverMayCloseTheTransport(t *testing.T) {
	t.Parallel()
	addrs := testenv.FreeAddresses(2)
	a, b := start(t, addrs, 0, nil, patient), start(t, addrs, 1, nil, patient)
	err := netsim.Serve(within(t), b, func(ctx context.Context, n *netsim.Node) error {
		if err := a.Send(ctx, 1, []byte("not a packet of Serve's")); err != nil {
			return err
		}
		<-ctx.Done()
		return ctx.Err()
	}, netsim.Observe(func(e netsim.Event) {
		if e.Kind == netsim.EventFault {
			b.Close()
		}
	}))
	if !errors.Is(err, net.ErrClosed) {
		t.Errorf("Serve returned %v, want net.ErrClosed", err)
	}
}
