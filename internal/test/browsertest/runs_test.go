package browsertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/trace"
	"github.com/parley/parley/topology"
)

// record traces a virtual run in which each message takes a millisecond. Whether
// it failed is for the page to say.
func record(t testing.TB, nodes int, p netsim.Process, opts ...netsim.Option) *trace.Recorder {
	t.Helper()
	rec := new(trace.Recorder)
	opts = append([]netsim.Option{netsim.Virtual(), netsim.Seed(1), netsim.Jitter(time.Millisecond, time.Millisecond), rec.Option()}, opts...)
	if _, err := netsim.Run(t.Context(), topology.Complete(nodes), p, opts...); len(rec.Events()) == 0 {
		t.Fatalf("nothing was recorded: %v", err)
	}
	return rec
}

// relay passes a token round the nodes, for some laps. Then each node does last, if that is given.
func relay(laps int, last netsim.Process) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[string](n, "ring")
		pass := func(lap int) error {
			return c.SendTo((n.Index()+1)%n.Graph().Len(), fmt.Sprint("token lap=", lap))
		}
		for lap := 1; lap <= laps; lap++ {
			if n.Index() == 0 {
				if err := pass(lap); err != nil {
					return err
				}
			}
			if _, err := c.Recv(ctx); err != nil {
				return err
			}
			if n.Index() > 0 {
				if err := pass(lap); err != nil {
					return err
				}
			}
		}
		if last == nil {
			return nil
		}
		return last(ctx, n)
	}
}

// listen waits for a message that never comes, and hides the error's type.
func listen(ctx context.Context, n *netsim.Node) error {
	_, err := netsim.Open[string](n, "news").Recv(ctx)
	return fmt.Errorf("recv: %v", err) //nolint:errorlint // as users do
}

// only has one node do p, once the others have had time to listen.
func only(node int, p netsim.Process) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		if n.Index() != node {
			return listen(ctx, n)
		}
		if err := n.Sleep(ctx, time.Second); err != nil {
			return err
		}
		return p(ctx, n)
	}
}

func diskFull(context.Context, *netsim.Node) error { return errors.New("the disk is full") }

func stop(_ context.Context, n *netsim.Node) error {
	n.Stop()
	return nil
}

// poll has node 0 ask all the others, and read just the first answer.
func poll(ctx context.Context, n *netsim.Node) error {
	c := netsim.Open[string](n, "poll")
	if n.Index() > 0 {
		if _, err := c.Recv(ctx); err != nil {
			return err
		}
		return c.SendTo(0, fmt.Sprint("answer from=", n.Index()))
	}
	for to := 1; to < n.Graph().Len(); to++ {
		if err := c.SendTo(to, "ask"); err != nil {
			return err
		}
	}
	m, err := c.Recv(ctx)
	n.Logf("heard  %s", m.Body)
	return err
}

// gossip has each node send to a random other, every 2 ms, and read what comes
// meanwhile. Then each does last, if that is given.
func gossip(times int, last netsim.Process) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		c, nodes := netsim.Open[string](n, "gossip"), n.Graph().Len()
		for i := range times {
			if err := c.SendTo((n.Index()+1+n.Rand().IntN(nodes-1))%nodes, fmt.Sprint("rumour ", i)); err != nil {
				return err
			}
			if err := readFor(ctx, n, c, 2*time.Millisecond); err != nil {
				return err
			}
		}
		if last == nil {
			return nil
		}
		return last(ctx, n)
	}
}

func readFor(ctx context.Context, n *netsim.Node, c *netsim.Conn[string], d time.Duration) error {
	brief, cancel := n.WithTimeout(ctx, d)
	defer cancel()
	for {
		if _, err := c.Recv(brief); errors.Is(err, context.DeadlineExceeded) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// heartbeats has each node send to the next, every 2 ms of the run's first 12.
// Unlike gossip, it goes on after a restart.
func heartbeats(ctx context.Context, n *netsim.Node) error {
	c := netsim.Listen[string](n, "beat")
	for end := time.Date(2000, 1, 1, 0, 0, 0, 12e6, time.UTC); n.Wall().Before(end); {
		if err := cmp.Or(c.SendTo((n.Index()+1)%n.Graph().Len(), "beat"), readFor(ctx, n, c, 2*time.Millisecond)); err != nil {
			return err
		}
	}
	return nil
}

// count has node 0 send in round 1, node 1 answer in round 2, and node 0 send
// again after many rounds of silence.
func count(ctx context.Context, n *netsim.Node) error {
	r := netsim.OpenRounds[string](n, "count")
	for _, round := range [][]int64{{1, 40}, {2}}[n.Index()] {
		for now := int64(1); now < round; {
			var err error
			now, _, err = r.Wait(ctx, round)
			if err != nil {
				return err
			}
		}
		if err := r.Send(0, "tick"); err != nil {
			return err
		}
	}
	if n.Index() == 1 {
		_, _, err := r.Wait(ctx, 100)
		return err
	}
	return nil
}
