package natsnet_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
)

// accountWith is the configuration of a broker whose one account has the given JetStream limits.
func accountWith(limits string) string {
	return "accounts {A {users: [{user: a, password: a}], jetstream {" + limits + "}}}\nno_auth_user: a"
}

// Many times the store passes through it, since hosts purge what they have read.
func TestLongRunNeedsLittleStorage(t *testing.T) {
	t.Parallel()
	const store, size = 1 << 20, 200 << 10
	pump := func(t *testing.T, config string, opt natsnet.Option) {
		c := cluster{nc: fresh(t, config), hosts: 2, opts: []natsnet.Option{natsnet.LostAfter(briefSilence), opt}}
		_, err := c.run(t.Context(), pair, func(ctx context.Context, n *netsim.Node) error {
			for range 3 * store / size {
				if err := errors.Join(sendBytes(size)(ctx, n), greet(ctx, n)); err != nil {
					return err
				}
			}
			return nil
		})
		testenv.Check(t, err)
	}
	together(t, map[string]func(*testing.T){
		"the server's limit":  func(t *testing.T) { pump(t, jetStreamWith("max_file: 1MB"), natsnet.Option{}) },
		"the stream's limit":  func(t *testing.T) { pump(t, accountWith("max_bytes_required: true"), natsnet.MaxBytes(store)) },
		"the account's limit": func(t *testing.T) { pump(t, accountWith("max_file: 1MB"), natsnet.Option{}) },
	})
}

// The hosts can still read, but cannot even publish that the run has failed.
func TestBrokerStaysFull(t *testing.T) {
	t.Parallel()
	s := startBroker(t, accountWith("max_file: 1MB"))
	ctx, cancel := context.WithTimeout(t.Context(), patient)
	defer cancel()
	c := cluster{nc: connect(t, s.url()), hosts: 2, opts: []natsnet.Option{
		natsnet.LostAfter(briefSilence), natsnet.BrokerTimeout(2 * time.Second),
	}}
	var started atomic.Int32
	for _, err := range c.errors(ctx, pair, func(ctx context.Context, n *netsim.Node) error {
		if started.Add(1) == 2 {
			if err := s.reconfigure(accountWith("max_file: 1")); err != nil {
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

func TestMessageLargerThanHalfTheStream(t *testing.T) {
	t.Parallel()
	c := cluster{nc: fresh(t), hosts: 2, opts: []natsnet.Option{natsnet.MaxBytes(100_000)}}
	err := c.errors(t.Context(), pair, sendBytes(49_000, 50_000))[0]
	is(t, err, natsnet.ErrTooLarge)
	mentions(t, err, "half of the stream's MaxBytes is 50000")
}

func TestStreamMadeWithOtherOptions(t *testing.T) {
	t.Parallel()
	nc := fresh(t)
	joins := overhear(t, nc, "parley.job.all.join")
	first := background(t.Context(), pair, greet, natsnet.Host(nc, "job", []int{0}, natsnet.MaxBytes(1<<20)))
	next(t, joins)
	for want, opt := range map[string]natsnet.Option{
		"Replicas(3), but stream parley-job was made with 1":           natsnet.Replicas(3),
		"MaxBytes(99999), but stream parley-job was made with 1048576": natsnet.MaxBytes(99_999),
	} {
		mentions(t, background(t.Context(), pair, greet, natsnet.Host(nc, "job", []int{1}, opt))(), want)
	}
	testenv.Check(t, errors.Join(background(t.Context(), pair, greet, natsnet.Host(nc, "job", []int{1}))(), first()))
}

func TestMoreHostsThanConsumers(t *testing.T) {
	t.Parallel()
	for _, err := range (cluster{nc: fresh(t, accountWith("max_consumers: 1")), hosts: 2}).errors(t.Context(), pair, greet) {
		mentions(t, err, "allows the run no more hosts")
	}
}
