package natsnet_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
	"github.com/parley/parley/topology"
)

// sendBytes has node 0 send messages of the given sizes to node 1, which checks them.
func sendBytes(sizes ...int) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[[]byte](n, "bytes")
		for _, size := range sizes {
			if n.Index() == 0 {
				if err := c.Send(0, make([]byte, size)); err != nil {
					return err
				}
			} else if msg, err := c.Recv(ctx); err != nil || len(msg.Body) != size {
				return errors.Join(err, errors.New("a message came short"))
			}
		}
		return nil
	}
}

func TestMessageSize(t *testing.T) {
	t.Parallel()
	const maxPayload = 16 << 10
	c := cluster{nc: fresh(t, fmt.Sprint("max_payload: ", maxPayload)), hosts: 2}
	const fits = maxPayload - 200
	testenv.Check(t, errors.Join(c.errors(t.Context(), pair, sendBytes(1, fits, 0, fits, fits/2, fits/2, fits/2))...))

	errs := c.errors(t.Context(), pair, sendBytes(1, maxPayload))
	is(t, errs[0], natsnet.ErrTooLarge)
	for _, err := range errs {
		mentions(t, err, "too large", "max_payload is 16384", `to node 1 on "bytes"`)
	}
}

// A frame may be larger than what a host usually pulls at once.
func TestMessageOfSeveralMegabytes(t *testing.T) {
	t.Parallel()
	c := cluster{nc: fresh(t, "max_payload: 4MB"), hosts: 2}
	testenv.Check(t, errors.Join(c.errors(t.Context(), pair, sendBytes(1, 3<<20, 1))...))
}

func TestLongErrorReachesTheOtherHosts(t *testing.T) {
	t.Parallel()
	const maxPayload = 4 << 10
	c := cluster{nc: fresh(t, fmt.Sprint("max_payload: ", maxPayload)), hosts: 2}
	errs := c.errors(t.Context(), pair, func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == 0 {
			return errors.New("the disk is full" + strings.Repeat("é", maxPayload))
		}
		return listen(ctx, n)
	})
	mentions(t, errs[1], "the disk is full", "é…")
}

func TestQueueLimit(t *testing.T) {
	t.Parallel()
	const limit, size = 100_000, 1000
	broker := startBroker(t)
	way := startProxy(t, broker.address())
	nc := connect(t, way.url(), nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond))
	other := background(t.Context(), pair, listen, natsnet.Host(connect(t, broker.url()), "full", []int{1}, natsnet.LostAfter(patient)))

	var sendErr error
	sent := 0
	_, err := netsim.Run(t.Context(), pair, func(_ context.Context, n *netsim.Node) error {
		way.point("")
		defer way.point(broker.address())
		for c := netsim.Open[[]byte](n, "bytes"); sendErr == nil; sent++ {
			sendErr = c.Send(0, make([]byte, size))
		}
		return nil // the run fails even so
	}, natsnet.Host(nc, "full", []int{0}, natsnet.MaxQueue(limit)))

	is(t, sendErr, natsnet.ErrQueueFull)
	is(t, err, natsnet.ErrQueueFull)
	mentions(t, other(), "queue to another host is full", "MaxQueue is 100000")
	if sent < limit/size*9/10 || sent > limit/size+1 {
		t.Errorf("Send %d of %d bytes passed a limit of %d", sent, size, limit)
	}
}

func TestBadArguments(t *testing.T) {
	t.Parallel()
	nc := fresh(t)
	host := func(opt natsnet.Option) netsim.Option { return natsnet.Host(nc, "job", []int{0, 1}, opt) }
	for want, opt := range map[string]netsim.Option{
		"the connection is nil":  natsnet.Host(nil, "job", []int{0}),
		`name is ""`:             natsnet.Host(nc, "", []int{0}),
		`name is "a.>"`:          natsnet.Host(nc, "a.>", []int{0}),
		`name is "job\n"`:        natsnet.Host(nc, "job\n", []int{0}),
		"want 1 to 64":           natsnet.Host(nc, strings.Repeat("x", 65), []int{0}),
		"at least one node":      natsnet.Host(nc, "job", nil),
		"no node 2":              natsnet.Host(nc, "job", []int{2}),
		"no node -1":             natsnet.Host(nc, "job", []int{-1}),
		"node 1 is listed twice": natsnet.Host(nc, "job", []int{1, 0, 1}),
		"JoinTimeout(0s)":        host(natsnet.JoinTimeout(0)),
		"LostAfter(1ms)":         host(natsnet.LostAfter(time.Millisecond)),
		"BrokerTimeout(-1s)":     host(natsnet.BrokerTimeout(-time.Second)),
		"MaxBytes(0)":            host(natsnet.MaxBytes(0)),
		"Replicas(0)":            host(natsnet.Replicas(0)),
		"Replicas(6)":            host(natsnet.Replicas(6)),
		`domain is "a.>"`:        host(natsnet.Domain("a.>")),
		"MaxQueue(0)":            host(natsnet.MaxQueue(0)),
	} {
		_, err := netsim.Run(t.Context(), pair, greet, opt)
		mentions(t, err, want)
	}
	for _, opt := range []netsim.Option{
		netsim.Virtual(), netsim.MaxMessages(9), netsim.Crash(0, 0), netsim.Restart(0, 1), netsim.Pause(0, 0, 1),
		netsim.Partition([]int{0}, 0, 1), netsim.Cut([]int{0}, []int{1}, 0, 1), netsim.Drift(0.01), netsim.Chaos(time.Second, time.Minute),
	} {
		_, err := netsim.Run(t.Context(), pair, greet, opt, host(natsnet.Option{}))
		is(t, err, errors.ErrUnsupported)
	}
	if hasStream(t, nc, "job") {
		t.Error("a refused run reached the broker")
	}
	mentions(t, natsnet.Delete(t.Context(), nc, "*"), `name is "*"`)
	mentions(t, natsnet.DeleteIn(t.Context(), nc, "a b", "job"), `domain is "a b"`)
	testenv.Check(t, natsnet.Delete(t.Context(), nc, "never-ran"))
}

func TestUnfitBrokers(t *testing.T) {
	t.Parallel()
	closed := fresh(t)
	closed.Close()
	for want, nc := range map[string]*nats.Conn{
		"connection closed":        closed,
		"does not offer JetStream": fresh(t, noJetStream),
	} {
		_, err := netsim.Run(t.Context(), pair, greet, natsnet.Host(nc, "job", []int{0, 1}))
		mentions(t, err, want)
	}
}

func TestSameSizeButOtherPorts(t *testing.T) {
	t.Parallel()
	graphs := []topology.Graph{topology.Complete(6), topology.Shuffle(topology.Complete(6), 1)}
	for _, err := range (cluster{nc: fresh(t), hosts: 2}).each(graphs[0], func(i int, host netsim.Option) error {
		_, err := netsim.Run(t.Context(), graphs[i], greet, host)
		return err
	}) {
		mentions(t, err, "the graphs differ")
	}
}

func TestOneHostsSeedHoldsForAll(t *testing.T) {
	t.Parallel()
	testenv.Check(t, errors.Join(cluster{nc: fresh(t), hosts: 2}.each(pair, func(i int, host netsim.Option) error {
		stats, err := netsim.Run(t.Context(), pair, greet, host, []netsim.Option{{}, netsim.Seed(7)}[i])
		if stats.Seed != 7 {
			t.Errorf("host %d has seed %d, want 7", i, stats.Seed)
		}
		return err
	})...))
}
