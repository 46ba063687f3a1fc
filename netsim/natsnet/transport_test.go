package natsnet_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
	"github.com/parley/parley/netsim/transporttest"
)

func TestTransportKeepsTheContract(t *testing.T) {
	t.Parallel()
	url := startBroker(t, noJetStream).url()
	transporttest.Run(t, func(t *testing.T, self, size int) (netsim.Transport, func()) {
		nc := connect(t, url)
		return member(t, nc, "billing", self, size), nc.Close
	})
}

func member(t *testing.T, nc *nats.Conn, name string, self, size int) netsim.Transport {
	t.Helper()
	tr, err := natsnet.Transport(nc, name, self, size)
	testenv.Check(t, err)
	return tr
}

func receives(t *testing.T, tr netsim.Transport, want string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patient)
	defer cancel()
	if got, err := tr.Recv(ctx); err != nil || string(got) != want {
		t.Errorf("received %.20q and the error %v, want %q", got, err, want)
	}
}

func TestTransportsShareAConnection(t *testing.T) {
	t.Parallel()
	nc := fresh(t, noJetStream)
	wire := overhear(t, nc, "parley-packet.b.1")
	a, b := member(t, nc, "a", 1, 2), member(t, nc, "b", 1, 2)
	testenv.Check(t, member(t, nc, "a", 0, 2).Send(t.Context(), 1, []byte("for a")))
	testenv.Check(t, member(t, nc, "b", 0, 2).Send(t.Context(), 1, []byte("for b")))
	receives(t, b, "for b")
	receives(t, a, "for a")
	if got := string(next(t, wire).Data); got != "for b" {
		t.Errorf("the subject carries %q, want the bare packet", got)
	}

	before := nc.NumSubscriptions()
	testenv.Check(t, a.(io.Closer).Close())
	testenv.Check(t, a.(io.Closer).Close())
	if _, err := a.Recv(t.Context()); err == nil || nc.NumSubscriptions() != before-1 {
		t.Errorf("after Close, Recv gives %v, and %d of %d subscriptions are left", err, nc.NumSubscriptions(), before)
	}
	nc.Close()
	_, err := b.Recv(t.Context())
	is(t, err, nats.ErrConnectionClosed)
	is(t, b.Send(t.Context(), 0, nil), nats.ErrConnectionClosed)
}

func TestTransportOutlastsItsBroker(t *testing.T) {
	t.Parallel()
	way := startProxy(t, "")
	nc := connect(t, way.url(), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond))
	from, to := member(t, nc, "job", 0, 2), member(t, nc, "job", 1, 2)
	for range 2 {
		mentions(t, from.Send(t.Context(), 1, []byte("stale")), "the connection is down")
		changes := nc.StatusChanged(nats.CONNECTED, nats.RECONNECTING)
		way.point(startBroker(t, noJetStream).address())
		for <-changes != nats.CONNECTED {
			continue
		}
		testenv.Check(t, from.Send(t.Context(), 1, []byte("fresh")))
		receives(t, to, "fresh")
		way.point("")
		<-changes
	}
}

func TestTransportDropsWhatIsNotRead(t *testing.T) {
	t.Parallel()
	const sent, kept = 20, 16
	nc := fresh(t, noJetStream)
	from, to := member(t, nc, "job", 0, 2), member(t, nc, "job", 1, 2)
	packet := make([]byte, 1_000_000)
	for range sent {
		testenv.Check(t, from.Send(t.Context(), 1, packet))
	}
	natsnet.Settle(t, to)
	for range kept {
		receives(t, to, string(packet))
	}
	testenv.Check(t, from.Send(t.Context(), 1, []byte("next")))
	receives(t, to, "next")
}

func TestTransportRefusals(t *testing.T) {
	t.Parallel()
	nc := fresh(t, noJetStream, `authorization {users: [{user: a, password: a, permissions: {
		subscribe: "parley-packet.job.0", publish: "parley-packet.job.1"}}]}, no_auth_user: a`)
	open := func(nc *nats.Conn, name string, self, size int) error {
		_, err := natsnet.Transport(nc, name, self, size)
		return err
	}
	mentions(t, open(nil, "job", 0, 3), "the connection is nil")
	mentions(t, open(nc, "a.>", 0, 3), `name is "a.>"`)
	mentions(t, open(nc, "job", 0, 0), "size is 0")
	mentions(t, open(nc, "job", 3, 3), "no member 3")
	mentions(t, open(nc, "job", 1, 3), `Violation for Subscription to "parley-packet.job.1"`)
	mentions(t, open(fresh(t, noJetStream, "max_payload: 1024"), "job", 0, 3), "max_payload is 1024")

	tr := member(t, nc, "job", 0, 3)
	mentions(t, tr.Send(t.Context(), -1, nil), "no member -1")
	mentions(t, tr.Send(t.Context(), 2, nil), `Violation for Publish to "parley-packet.job.2"`)
	is(t, tr.Send(t.Context(), 1, make([]byte, 2<<20)), natsnet.ErrTooLarge)
	testenv.Check(t, tr.Send(t.Context(), 1, nil))
}

// The client's own channel for unread messages has 65,536 places, or as many as the user chose.
func TestTransportLimitsUnreadBytesAndNotPackets(t *testing.T) {
	t.Parallel()
	const count = 100
	nc := connect(t, startBroker(t, noJetStream).url(), nats.SyncQueueLen(count/10))
	from, to := member(t, nc, "job", 0, 2), member(t, nc, "job", 1, 2)
	for range count {
		testenv.Check(t, from.Send(t.Context(), 1, []byte("small")))
	}
	natsnet.Settle(t, to)
	for i := 0; i < count && !t.Failed(); i++ {
		receives(t, to, "small")
	}
}

// The broker's answers are held up, so each Send that returns has waited for none.
func TestTransportSendsAheadButNotFar(t *testing.T) {
	t.Parallel()
	way := startProxy(t, startBroker(t, noJetStream).address())
	from := member(t, connect(t, way.url()), "job", 0, 2)
	testenv.Check(t, from.Send(t.Context(), 1, nil))
	way.held.Lock()
	defer way.held.Unlock()
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	began := time.Now()
	for sent := 0; ; sent++ {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		err := from.Send(ctx, 1, nil)
		cancel()
		if err != nil {
			is(t, err, context.DeadlineExceeded)
			if sent == 0 {
				t.Error("the first Send waited for the broker")
			}
			return
		}
		if sent == 100 {
			t.Fatalf("it is still sending %v after the broker fell silent", time.Since(began))
		}
		<-ticker.C
	}
}

func TestTransportOutlastsALossOfItsPermissions(t *testing.T) {
	t.Parallel()
	const account = `authorization {users: [{user: a, password: a, permissions: {subscribe: %q, publish: %[1]q}}]}, no_auth_user: a`
	broker := startBroker(t, noJetStream, fmt.Sprintf(account, ">"))
	nc := connect(t, broker.url())
	from, to := member(t, nc, "job", 0, 2), member(t, nc, "job", 1, 2)
	testenv.Check(t, from.Send(t.Context(), 1, []byte("before")))
	receives(t, to, "before")

	testenv.Check(t, broker.reconfigure(noJetStream, fmt.Sprintf(account, "other")))
	eventually(t, func(ctx context.Context) error {
		if err := from.Send(ctx, 1, nil); err == nil || !strings.Contains(err.Error(), "Violation for Publish") {
			return fmt.Errorf("the error of Send is %v", err) //nolint:errorlint // it may be nil
		}
		return nil
	})
	testenv.Check(t, broker.reconfigure(noJetStream, fmt.Sprintf(account, ">")))
	eventually(t, func(ctx context.Context) error {
		for err := from.Send(ctx, 1, []byte("after")); ; {
			var got []byte
			if err == nil {
				got, err = to.Recv(ctx)
			}
			if err != nil || string(got) == "after" {
				return err
			}
		}
	})
}
