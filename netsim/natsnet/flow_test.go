package natsnet_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
	"github.com/parley/parley/transfer"
	items "github.com/parley/parley/transfer/exchange"
)

type numbered struct {
	Seq  int
	Text string
}

func TestRouter(t *testing.T) {
	t.Parallel()
	const each = 10
	g := cube(t, 3, 2, topology.OneWay)
	_, err := cluster{nc: fresh(t), hosts: 3}.run(t.Context(), g, func(ctx context.Context, n *netsim.Node) error {
		stats, err := router.Join(ctx, n, func(ctx context.Context, c *router.Conn[numbered]) error {
			n.Go(ctx, "send", func(ctx context.Context, _ *netsim.Node) (err error) {
				defer c.CloseSend()
				for i := 0; i < each*g.Len() && err == nil; i++ {
					err = c.Send(ctx, i%g.Len(), numbered{i / g.Len(), fmt.Sprint("from ", n.Index())})
				}
				return err
			})
			for got := make([]int, g.Len()); ; {
				m, err := c.Recv(ctx)
				if errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
				if m.Body != (numbered{got[m.From], fmt.Sprint("from ", m.From)}) || m.Hops != g.Distance(m.From, n.Index()) {
					return fmt.Errorf("got %+v after %d from that node", m, got[m.From])
				}
				got[m.From]++
			}
		}, router.Buffer(1), router.Window(4))
		if err == nil && stats.Received != int64(each*g.Len()) {
			err = fmt.Errorf("the end came early: %+v", stats)
		}
		return err
	})
	testenv.Check(t, err)
}

func TestExchange(t *testing.T) {
	t.Parallel()
	const blocks, size = 20, 100
	key := func(i int) string { return fmt.Sprint("block ", i) }
	var consumed items.Stats
	_, err := cluster{nc: fresh(t), hosts: 3}.run(t.Context(), topology.Complete(3), func(ctx context.Context, n *netsim.Node) error {
		stats, err := items.Join(ctx, n, func(ctx context.Context, c *items.Conn[string, []byte]) (err error) {
			if n.Index() > 0 {
				for i := n.Index() - 1; i < blocks && err == nil; i += 2 {
					err = c.Offer(0, key(i), []byte(key(i)), size)
				}
				return err
			}
			if _, err := c.Request(ctx, "nobody's"); !errors.Is(err, transfer.ErrUnknown) { // so all offers have come
				return errors.Join(errors.New("a key that was not offered is known"), err)
			}
			c.Forget(key(blocks - 1))
			for i := range blocks - 1 {
				if v, err := c.Request(ctx, key(i)); err != nil || string(v) != key(i) {
					return errors.Join(fmt.Errorf("%s is %q", key(i), v), err)
				}
			}
			return nil
		}, items.Budget(2*size))
		if n.Index() == 0 {
			consumed = stats
		}
		return err
	}, netsim.Jitter(0, time.Millisecond))
	if err != nil || consumed.PeakHeld != 2*size {
		t.Errorf("got %+v, %v", consumed, err)
	}
}

// The process keeps the error from the run, so only the protocol can tell the other hosts.
func TestGivingUpReachesOtherHosts(t *testing.T) {
	t.Parallel()
	boom := errors.New("boom")
	_, err := cluster{nc: fresh(t), hosts: 3}.run(t.Context(), topology.Ring(4), func(ctx context.Context, n *netsim.Node) error {
		_, routing := router.Join(ctx, n, func(context.Context, *router.Conn[int]) error {
			return []error{nil, nil, boom, nil}[n.Index()]
		})
		_, exchanging := items.Join(ctx, n, func(ctx context.Context, c *items.Conn[int, int]) (err error) {
			if err = boom; n.Index() != 2 {
				_, err = c.Request(ctx, 0)
			}
			return err
		})
		for _, err := range []error{routing, exchanging} {
			if n.Index() != 2 && !strings.HasSuffix(fmt.Sprint(err), "node 2 gave up: boom") {
				return errors.Join(errors.New("it was not told"), err)
			}
		}
		return nil
	})
	testenv.Check(t, err)
}
