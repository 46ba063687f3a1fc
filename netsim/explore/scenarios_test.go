package explore_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/topology"
)

// on is the scenario that runs p on a complete graph, and checks nothing more.
func on(nodes int, p netsim.Process, opts ...netsim.Option) explore.Scenario {
	return func(ctx context.Context, opt netsim.Option) error {
		_, err := netsim.Run(ctx, topology.Complete(nodes), p, append([]netsim.Option{opt}, opts...)...)
		return err
	}
}

func expect(t *testing.T, r explore.Report, v explore.Verdict, texts ...string) {
	t.Helper()
	if r.Verdict != v {
		t.Fatalf("got %v, want %v", r, v)
	}
	contains(t, fmt.Sprint(r.Err), texts...)
}

// sameReport compares what users can see of two Reports.
var sameReport = cmp.Transformer("text", explore.Report.String)

func contains(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("want %q in:\n%s", text, got)
		}
	}
}

// gather has node i+1 send the letters of words[i] to node 0, which passes the
// order in which they came to judge.
func gather(words []string, judge func(order string) error, opts ...netsim.Option) explore.Scenario {
	return on(len(words)+1, func(ctx context.Context, n *netsim.Node) (err error) {
		c := netsim.Open[rune](n, "letters")
		if n.Index() > 0 {
			for _, letter := range words[n.Index()-1] {
				err = errors.Join(err, c.SendTo(0, letter))
			}
			return err
		}
		order := ""
		for range strings.Join(words, "") {
			msg, err := c.Recv(ctx)
			if err != nil {
				return err
			}
			order += string(msg.Body)
		}
		return judge(order)
	}, opts...)
}

var errBug = errors.New("the bug")

func failsOn(bad string) func(string) error {
	return func(order string) error {
		if order == bad {
			return errBug
		}
		return nil
	}
}

// ping has node 0 ask node 1 up to tries times, each with a time-out.
func ping(tries int) explore.Scenario {
	return on(2, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Open[string](n, "ping")
		for n.Index() == 1 {
			msg, err := c.Recv(ctx)
			if err = errors.Join(err, c.Send(msg.Port, "pong")); err != nil {
				return err
			}
		}
		for range tries {
			attempt, cancel := n.WithTimeout(ctx, time.Second)
			err := c.SendTo(1, "ping")
			if err == nil {
				_, err = c.Recv(attempt)
			}
			cancel()
			if err == nil {
				n.Stop()
				return nil
			}
		}
		return errBug
	})
}

// counter has each node add one to a shared counter, reading and writing it
// apart or together.
func counter(atomic bool) explore.Scenario {
	return func(ctx context.Context, opt netsim.Option) error {
		total := 0
		err := on(2, func(_ context.Context, n *netsim.Node) error {
			if atomic {
				n.Shared(func() { total++ })
				return nil
			}
			var read int
			n.Shared(func() { read = total })
			n.Shared(func() { total = read + 1 })
			return nil
		})(ctx, opt)
		if err == nil && total != 2 {
			return errBug
		}
		return err
	}
}

// endless passes a message to and fro for ever.
var endless = on(2, func(ctx context.Context, n *netsim.Node) error {
	c := netsim.Open[int](n, "ball")
	for err := c.Send(0, 0); ; err = c.Send(0, 0) {
		if err == nil {
			_, err = c.Recv(ctx)
		}
		if err != nil {
			return err
		}
	}
})
