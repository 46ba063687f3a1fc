package router_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/topology/router"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var orientations = []topology.Orientation{topology.OneWay, topology.Manhattan, topology.TwoWay}

func oneWayRing(nodes int) topology.Cube {
	return testenv.Must(topology.NewCube(nodes, 1, topology.OneWay))
}

// A part is what each node does inside Join.
type part[M any] func(ctx context.Context, n *netsim.Node, c *router.Conn[M]) error

// process returns a process that joins, and keeps its Stats in stats unless that is nil.
func (p part[M]) process(stats []router.Stats, opts ...router.Option) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		s, err := router.Join(ctx, n, func(ctx context.Context, c *router.Conn[M]) error { return p(ctx, n, c) }, opts...)
		if stats != nil {
			stats[n.Index()] = s
		}
		return err
	}
}

// onBothEngines runs a test under Virtual, and live on the clock of testing/synctest.
func onBothEngines(t *testing.T, test func(t *testing.T, engine netsim.Option)) {
	t.Run("virtual", func(t *testing.T) { test(t, netsim.Virtual()) })
	t.Run("live", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, netsim.Option{}) }) })
}

// drain reads until the end.
func drain[M any](ctx context.Context, c *router.Conn[M], each func(router.Message[M]) error) error {
	for {
		m, err := c.Recv(ctx)
		if err == io.EOF { //nolint:errorlint // it must be bare
			return nil
		} else if err != nil {
			return err
		} else if err := each(m); err != nil {
			return err
		}
	}
}

// allToAll has each node send so many numbered messages to every node, itself
// included, while it reads. It checks their order, their number and their hops.
func allToAll(each int) part[int] {
	return func(ctx context.Context, n *netsim.Node, c *router.Conn[int]) error {
		g := n.Graph()
		wait := n.Go(ctx, "send", func(ctx context.Context, _ *netsim.Node) error {
			defer c.CloseSend()
			for i := range each * g.Len() {
				if err := c.Send(ctx, (n.Index()+i)%g.Len(), i/g.Len()); err != nil {
					return err
				}
			}
			return nil
		})
		got, total := make([]int, g.Len()), 0
		err := drain(ctx, c, func(m router.Message[int]) error {
			if m.Body != got[m.From] || m.Body == 0 && m.Hops != topology.Distances(g, m.From)[n.Index()] {
				return fmt.Errorf("got %+v after %d from that node", m, got[m.From])
			}
			got[m.From]++
			total++
			return nil
		})
		if err == nil && total != each*g.Len() {
			err = fmt.Errorf("the end came after %v messages", got)
		}
		return errors.Join(err, wait(context.Background()))
	}
}

// sendWithin is Send with a time-out.
func sendWithin[M any](ctx context.Context, n *netsim.Node, c *router.Conn[M], to int, m M) error {
	ctx, cancel := n.WithTimeout(ctx, time.Second)
	defer cancel()
	return c.Send(ctx, to, m)
}

// expect checks that err wraps target, unless that is nil, and has all the words.
func expect(t *testing.T, err, target error, words ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Errorf("got %v, want an error that wraps %v and says %q", err, target, words)
		return
	}
	for _, w := range words {
		if !strings.Contains(err.Error(), w) {
			t.Errorf("no %q in: %v", w, err)
		}
	}
}
