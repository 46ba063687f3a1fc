package suite

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A tester is one case on one engine. Its checks never end the goroutine, so
// processes may call them.
type tester struct {
	*testing.T
	engine Engine
}

// pair is the graph of most cases: port 0 leads to the other node.
const pair = topology.Complete(2)

var errBroken = errors.New("something broke")

func (t tester) has(f Features) bool { return t.engine.Supports.has(f) }

// long is a time that a case may wait through.
func (t tester) long() time.Duration {
	if t.has(ExactClock) {
		return time.Hour
	}
	return 20 * time.Millisecond
}

// never is a time that no case waits through.
const never = 1000 * time.Hour

// try runs p, however that ends.
func (t tester) try(g topology.Graph, p netsim.Process, opts ...netsim.Option) (netsim.Stats, error) {
	t.Helper()
	return t.tryIn(t.Context(), g, p, opts...)
}

func (t tester) tryIn(ctx context.Context, g topology.Graph, p netsim.Process, opts ...netsim.Option) (netsim.Stats, error) {
	t.Helper()
	stats, err := t.engine.Run(ctx, g, p, opts...)
	if t.has(OneHost) {
		t.balanced(stats)
	}
	return stats, err
}

// run runs p, whose goroutines must all return nil.
func (t tester) run(g topology.Graph, p netsim.Process, opts ...netsim.Option) netsim.Stats {
	t.Helper()
	stats, err := t.engine.Run(t.Context(), g, p, opts...)
	if err != nil {
		t.Fatalf("Run: %v", err)
	}
	t.balanced(stats)
	return stats
}

func (t tester) balanced(s netsim.Stats) {
	t.Helper()
	var byConn int64
	for _, sent := range s.ByConn {
		byConn += sent
	}
	if s.Sent+s.Duplicated != s.Received+s.Dropped+s.Discarded || byConn != s.Sent {
		t.Errorf("the Stats do not add up: %+v", s)
	}
}

// is checks an error that has not left its node.
func (t tester) is(what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got the error %v, want %v", what, err, want)
	}
}

// endedBy checks the error of a run, which may have come from another host.
func (t tester) endedBy(err, want error) {
	t.Helper()
	if t.has(OneHost) {
		t.is("Run", err, want)
	}
	t.mentions(err, want.Error())
}

func (t tester) mentions(err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got the error %v, want one that mentions %q", err, word)
		}
	}
}

// took checks a time on the run's clock, which may run over unless it is exact.
func (t tester) took(what string, got, want time.Duration) {
	t.Helper()
	if got < want || got > want && t.has(ExactClock) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func equal[T any](t tester, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// each gives node i the i-th process.
func each(ps ...netsim.Process) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error { return ps[n.Index()](ctx, n) }
}

func idle(context.Context, *netsim.Node) error { return nil }

// listen waits for a message that nobody sends.
func listen(ctx context.Context, n *netsim.Node) error {
	_, err := netsim.Open[int](n, "silence").Recv(ctx)
	return err
}

// must turns an error that a case does not expect into a panic, which fails the
// run with its stack.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func send[M any](c *netsim.Conn[M], p topology.Port, bodies ...M) {
	for _, body := range bodies {
		must(c.Send(p, body))
	}
}

func recv[M any](ctx context.Context, c *netsim.Conn[M]) netsim.Message[M] {
	msg, err := c.Recv(ctx)
	must(err)
	return msg
}

func bodies[M any](ctx context.Context, c *netsim.Conn[M], count int) (got []M) {
	for range count {
		got = append(got, recv(ctx, c).Body)
	}
	return got
}

// meet returns, on a pair, once the other node has called it as often.
func meet(ctx context.Context, n *netsim.Node) {
	c := netsim.Open[int](n, "meet")
	defer c.Close()
	send(c, 0, 1)
	recv(ctx, c)
}

// upTo returns 0 to n-1.
func upTo(n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = i
	}
	return s
}

// A journal is a list to which any goroutine, on any host, may add.
type journal[T any] struct {
	mu    sync.Mutex
	items []T
}

func (j *journal[T]) add(v T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.items = append(j.items, v)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.items)
}
