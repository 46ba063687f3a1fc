package natsnet_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
)

// limitAccount gives the broker's one account so many bytes and consumers, -1 being any number.
func limitAccount(s *server.Server, store int64, consumers int) error {
	return s.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": {
		MaxStore: store, MaxConsumers: consumers,
		MaxMemory: 0, MaxStreams: -1, MaxAckPending: -1, MemoryMaxStreamBytes: -1, StoreMaxStreamBytes: -1,
	}})
}

// Many times the store passes through it, since hosts purge what they have read.
func TestLongRunNeedsLittleStorage(t *testing.T) {
	t.Parallel()
	const store, size = 1 << 20, 200 << 10
	pump := func(t *testing.T, s *server.Server) {
		c := cluster{nc: connect(t, s.ClientURL()), hosts: 2, opts: []natsnet.Option{natsnet.LostAfter(briefSilence)}}
		_, err := c.run(t.Context(), pair, func(ctx context.Context, n *netsim.Node) error {
			for range 3 * store / size {
				if err := errors.Join(sendBytes(size)(ctx, n), greet(ctx, n)); err != nil {
					return err
				}
			}
			return nil
		})
		check(t, err)
	}
	together(t, map[string]func(*testing.T){
		"the server's limit": func(t *testing.T) {
			pump(t, startBroker(t, func(o *server.Options) { o.JetStreamMaxStore, o.JetStreamMaxMemory = store, store }))
		},
		"the account's limit": func(t *testing.T) {
			s := startBroker(t)
			check(t, limitAccount(s, store, -1))
			pump(t, s)
		},
	})
}

// The hosts can still read, but cannot even publish that the run has failed.
func TestBrokerStaysFull(t *testing.T) {
	t.Parallel()
	s := startBroker(t)
	ctx, cancel := context.WithTimeout(t.Context(), patient)
	defer cancel()
	c := cluster{nc: connect(t, s.ClientURL()), hosts: 2, opts: []natsnet.Option{
		natsnet.LostAfter(briefSilence), natsnet.BrokerTimeout(2 * time.Second),
	}}
	var started atomic.Int32
	for _, err := range c.errors(ctx, pair, func(ctx context.Context, n *netsim.Node) error {
		if started.Add(1) == 2 {
			if err := limitAccount(s, 1, -1); err != nil {
				return err
			}
		}
		return listen(ctx, n)
	}) {
		mentions(t, err, "BrokerTimeout", "the broker is full")
	}
	if ctx.Err() != nil {
		t.Error("the hosts left only when their context ended")
	}
}

func TestMoreHostsThanConsumers(t *testing.T) {
	t.Parallel()
	s := startBroker(t)
	check(t, limitAccount(s, -1, 1))
	for _, err := range (cluster{nc: connect(t, s.ClientURL()), hosts: 2}).errors(t.Context(), pair, greet) {
		mentions(t, err, "allows the run no more hosts")
	}
}
