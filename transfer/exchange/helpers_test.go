package exchange_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer/exchange"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type conn = exchange.Conn[int, string]

// A role is what one node does inside Join.
type role func(ctx context.Context, n *netsim.Node, c *conn) error

func (r role) join(ctx context.Context, n *netsim.Node, opts ...exchange.Option) (exchange.Stats, error) {
	return exchange.Join(ctx, n, func(ctx context.Context, c *conn) error { return r(ctx, n, c) }, opts...)
}

// A scene has a consumer, which is node 0, and producers, all linked to each other.
type scene struct {
	consumer  role
	producers []role
	opts      []exchange.Option
}

// play returns the consumer's Stats and the run's.
func (s scene) play(ctx context.Context, opts ...netsim.Option) (stats exchange.Stats, run netsim.Stats, err error) {
	run, err = netsim.Run(ctx, topology.Complete(1+len(s.producers)), func(ctx context.Context, n *netsim.Node) (err error) {
		if n.Index() == 0 {
			stats, err = s.consumer.join(ctx, n, s.opts...)
		} else {
			_, err = s.producers[n.Index()-1].join(ctx, n)
		}
		return err
	}, opts...)
	return stats, run, err
}

const delay = time.Millisecond

var delayed = netsim.Jitter(delay, delay)

// everywhere runs a test under Virtual, and live on the clock of testing/synctest.
func everywhere(t *testing.T, test func(*testing.T, netsim.Option)) {
	t.Run("Virtual", func(t *testing.T) { test(t, netsim.Virtual()) })
	synctest.Test(t, func(t *testing.T) { test(t, netsim.Option{}) })
}

func valueOf(key int) string { return fmt.Sprint("value ", key) }

// offers is a producer of these keys, each of size 1.
func offers(keys ...int) role {
	return func(_ context.Context, _ *netsim.Node, c *conn) (err error) {
		for _, key := range keys {
			err = errors.Join(err, c.Offer(0, key, valueOf(key), 1))
		}
		return err
	}
}

// requests is a consumer of these keys.
func requests(keys ...int) role {
	return func(ctx context.Context, _ *netsim.Node, c *conn) error {
		for _, key := range keys {
			if v, err := c.Request(ctx, key); err != nil {
				return err
			} else if v != valueOf(key) {
				return fmt.Errorf("key %d has %q", key, v)
			}
		}
		return nil
	}
}

func sleeps(d time.Duration) role {
	return func(ctx context.Context, n *netsim.Node, _ *conn) error { return n.Sleep(ctx, d) }
}

func does(f func(*conn)) role {
	return func(_ context.Context, _ *netsim.Node, c *conn) error { f(c); return nil }
}

func inTurn(roles ...role) role {
	return func(ctx context.Context, n *netsim.Node, c *conn) (err error) {
		for i := 0; i < len(roles) && err == nil; i++ {
			err = roles[i](ctx, n, c)
		}
		return err
	}
}

// within gives r a time-out, and fails unless r ends with an error that matches.
func within(d time.Duration, r role, target error, pattern string) role {
	return func(ctx context.Context, n *netsim.Node, c *conn) error {
		ctx, cancel := n.WithTimeout(ctx, d)
		defer cancel()
		return mismatch(r(ctx, n, c), target, pattern)
	}
}

// mismatch returns nil if err matches the pattern, and wraps target unless that is nil.
func mismatch(err, target error, pattern string) error {
	if err != nil && (target == nil || errors.Is(err, target)) && regexp.MustCompile(pattern).MatchString(err.Error()) {
		return nil
	}
	return errors.New(fmt.Sprint("got ", err, "; want ", target, " and ", pattern))
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Error(err)
	}
}

// sent returns an option that notes each message sent by a node, with its time.
func sent(node int, log *[]string) netsim.Option {
	return netsim.Observe(func(e netsim.Event) {
		if e.Kind == netsim.EventSend && e.Node == node {
			*log = append(*log, fmt.Sprint(e.Time, " ", e.Body))
		}
	})
}
