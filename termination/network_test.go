package termination_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
)

func star(nodes int) topology.Graph {
	var ends []int
	for leaf := 1; leaf < nodes; leaf++ {
		ends = append(ends, 0, leaf)
	}
	return graph(nodes, false, ends...)
}

// sendToAll has the root, node 0, send to each other node.
func sendToAll(_ context.Context, t *intTask, _ int) (err error) {
	for to := 1; t.From() < 0 && to < t.Node().Graph().Len() && err == nil; to++ {
		err = t.SendTo(to, to)
	}
	return err
}

func TestAHubDoesNotSearchItsPorts(t *testing.T) {
	const nodes = 500
	g := countingGraph{star(nodes), new(atomic.Int64)}
	res, err := termination.Run(t.Context(), g, 0, 0, sendToAll)
	if looks := g.looks.Load(); err != nil || res.Messages != nodes-1 || looks > 20*nodes {
		t.Errorf("%d looks at a link for %d messages, and the error %v", looks, res.Messages, err)
	}
}

func TestBandwidthDelaysWorkAndNothingElse(t *testing.T) {
	res, err := termination.Run(t.Context(), two, 0, make([]byte, 3000), func(_ context.Context, t *termination.Task[[]byte], m []byte) error {
		if t.From() >= 0 {
			return nil
		}
		return t.SendTo(1, m)
	}, netsim.Virtual(), netsim.Bandwidth(1000))
	if err != nil || res.Stats.Elapsed != 3*time.Second {
		t.Errorf("3,000 bytes at 1,000 a second took %v, with the error %v", res.Stats.Elapsed, err)
	}
}

func TestRestartsAreRefused(t *testing.T) {
	for _, restarts := range []netsim.Option{netsim.Restart(1, time.Second), netsim.Chaos(time.Second, time.Minute)} {
		for _, root := range []int{0, everyRoot} {
			_, err := netsim.Run(t.Context(), two, func(ctx context.Context, n *netsim.Node) error {
				return diffuseFrom(ctx, n, root, func(context.Context, *intTask, int) error { panic("began") })
			}, netsim.Virtual(), restarts)
			if !errors.Is(err, errors.ErrUnsupported) {
				t.Errorf("got %v, want a refusal", err)
			}
		}
	}
}
