package browsertest

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
	"github.com/parley/parley/netsim/trace"
	"github.com/parley/parley/topology"
)

// onTwoHosts runs nodes 0 and 1 on one host, and 2 and 3 on another, through a
// broker. It returns the trace of both, and the first host's own.
func onTwoHosts(t *testing.T, p netsim.Process) (both, first *trace.Recorder) {
	t.Helper()
	broker, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	broker.Start()
	defer broker.WaitForShutdown()
	defer broker.Shutdown()
	nc, err := nats.Connect("", nats.InProcessServer(broker))
	if err != nil {
		t.Fatal(err)
	}
	defer nc.Close()

	both, first = new(trace.Recorder), new(trace.Recorder)
	var hosts sync.WaitGroup
	for _, opts := range [][]netsim.Option{
		{natsnet.Host(nc, "traced", []int{0, 1}), both.Option(), first.Option()},
		{natsnet.Host(nc, "traced", []int{2, 3}), both.Option()},
	} {
		hosts.Go(func() {
			_, err := netsim.Run(t.Context(), topology.Complete(4), p, opts...)
			t.Log("a host's error:", err)
		})
	}
	hosts.Wait()
	return both, first
}

func TestTwoHosts(t *testing.T) {
	both, first := onTwoHosts(t, relay(2, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[string](n, "last")
		if n.Index() == 0 { // which has the token back, so that both laps are whole
			if err := c.SendTo(3, "write"); err != nil {
				return err
			}
		}
		if _, err := c.Recv(ctx); err != nil {
			return err
		}
		return diskFull(ctx, n)
	}))

	t.Run("together", func(t *testing.T) {
		p := open(t, both)
		p.wantText("summary", "4 nodes · 9 messages")
		if got := p.text("outcomes"); strings.Count(got, "The run failed") != 1 || strings.Count(got, "the disk is full") != 1 {
			t.Errorf("the outcome should be told once:\n%s", got)
		}
		p.wantLegend("failure 1")
		p.clickItem(at(1, "recv"))
		p.keys(kb.ArrowDown + "o")
		p.wantChosen("node 2 received #2 from node 1")
	})
	t.Run("one_host", func(t *testing.T) {
		p := open(t, first)
		p.wantText("outcomes", "The run failed", "the disk is full")
		p.wantLegend("no arrival recorded 3", "no send recorded 2")
		p.wantNoRed()
		p.press("no send recorded")
		p.wantText("details", "node 3 → node 0", "no send recorded, received")
	})
}
