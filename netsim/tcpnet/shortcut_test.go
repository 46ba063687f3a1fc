package tcpnet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/parley/parley/netsim"
)

// Nobody receives until the socket is full, which mostly happens in the midst of a packet.
func TestTrySendNeverWaitsAndSendFinishesItsPacket(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("every packet goes through Send")
	}
	addrs := freeAddresses(2)
	a, b := start(t, addrs, 0, nil, patient), start(t, addrs, 1, nil, patient)
	if a.trySend(1, []byte("early")) {
		t.Fatal("it sent without a connection")
	}
	pass(t, a, b, "connect")
	numbered := func(i int) []byte { return fmt.Appendf(nil, "%3001d", i) }
	for range 10 {
		count, packet := 0, numbered(0)
		for a.trySend(1, packet) {
			count++
			packet = numbered(count)
		}
		if count == 0 {
			t.Fatal("it sent nothing on an idle connection")
		}
		sent := make(chan error, 1)
		go func() { sent <- a.Send(within(t), 1, packet) }()
		for i := range count + 1 {
			if got, err := b.Recv(within(t)); err != nil || !bytes.Equal(got, numbered(i)) {
				t.Fatalf("packet %d of %d is %.20q, with the error %v", i, count+1, bytes.TrimSpace(got), err)
			}
		}
		if err := <-sent; err != nil {
			t.Fatal(err)
		}
		pass(t, a, b, "nothing came twice")
	}
}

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
	addrs := freeAddresses(2)
	a, b := start(t, addrs, 0, nil, patient), start(t, addrs, 1, nil, patient)
	converse(t, 1000, a, b)
	converse(t, 1000, a, b)
	pass(t, a, b, "for Recv")
}

type counting struct {
	*Transport
	sent, received atomic.Int64
}

func (c *counting) Send(ctx context.Context, to int, packet []byte) error {
	c.sent.Add(1)
	return c.Transport.Send(ctx, to, packet)
}

func (c *counting) Recv(ctx context.Context) ([]byte, error) {
	packet, err := c.Transport.Recv(ctx)
	if err == nil {
		c.received.Add(1)
	}
	return packet, err
}

func TestAWrapperSeesEveryPacket(t *testing.T) {
	addrs := freeAddresses(2)
	wrapper := &counting{Transport: start(t, addrs, 0, nil, patient)}
	converse(t, 100, wrapper, start(t, addrs, 1, nil, patient))
	if sent, received := wrapper.sent.Load(), wrapper.received.Load(); sent != 100 || received != 100 {
		t.Errorf("it saw %d packets leave and %d arrive, want 100 of each", sent, received)
	}
}

func TestAnObserverMayCloseTheTransport(t *testing.T) {
	addrs := freeAddresses(2)
	a, b := start(t, addrs, 0, nil, patient), start(t, addrs, 1, nil, patient)
	err := netsim.Serve(within(t), b, func(ctx context.Context, n *netsim.Node) error {
		for b.inbox.shortcut.Load() == nil && ctx.Err() == nil {
			runtime.Gosched()
		}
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
