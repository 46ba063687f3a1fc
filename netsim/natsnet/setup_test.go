package natsnet_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/natsnet"
	"github.com/parley/parley/topology"
)

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		os.Exit(play(role))
	}
	testenv.Overlap(8)
	goleak.VerifyTestMain(m)
}

// patient is a limit that only a hang reaches, however busy the machine.
const patient = 90 * time.Second

// A host that should live must not be starved for this long.
const briefSilence = 5 * time.Second

const pair = topology.Complete(2)

// dial connects to a broker of the tests' own, and never to the client's default.
func dial(url string, opts ...nats.Option) (*nats.Conn, error) {
	if !strings.HasPrefix(url, "nats://127.0.0.1:") {
		return nil, fmt.Errorf("%q is not on 127.0.0.1", url)
	}
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	return nats.Connect(url, append([]nats.Option{nats.Timeout(patient), quiet}, opts...)...)
}

func connect(t testing.TB, url string, opts ...nats.Option) *nats.Conn {
	t.Helper()
	nc, err := dial(url, opts...)
	testenv.Check(t, err)
	t.Cleanup(nc.Close)
	return nc
}

// fresh starts a broker and connects to it.
func fresh(t testing.TB, config ...string) *nats.Conn {
	t.Helper()
	return connect(t, startBroker(t, config...).url())
}

var runs atomic.Int64

func freshName() string { return fmt.Sprint("run-", runs.Add(1)) }

// A cluster is several hosts in this process.
type cluster struct {
	nc    *nats.Conn
	hosts int
	name  string // fresh for each run if empty
	opts  []natsnet.Option
}

// each calls f on every host at once, dealing the nodes out in turn, and returns their errors.
func (c cluster) each(g topology.Graph, f func(host int, opt netsim.Option) error) []error {
	if c.name == "" {
		c.name = freshName()
	}
	size := 1
	if g != nil {
		size = max(g.Len(), 1)
	}
	errs := make([]error, min(c.hosts, size))
	var hosts sync.WaitGroup
	for i := range errs {
		var nodes []int
		for node := i; node < size; node += len(errs) {
			nodes = append(nodes, node)
		}
		opts := append([]natsnet.Option{natsnet.LostAfter(patient)}, c.opts...)
		hosts.Go(func() { errs[i] = f(i, natsnet.Host(c.nc, c.name, nodes, opts...)) })
	}
	hosts.Wait()
	return errs
}

// errors runs p, and returns the error of each host.
func (c cluster) errors(ctx context.Context, g topology.Graph, p netsim.Process) []error {
	return c.each(g, func(_ int, host netsim.Option) error {
		_, err := netsim.Run(ctx, g, p, host)
		return err
	})
}

// run is shaped like netsim.Run, and adds up what the hosts return.
func (c cluster) run(ctx context.Context, g topology.Graph, p netsim.Process, opts ...netsim.Option) (netsim.Stats, error) {
	var mu sync.Mutex
	sum := netsim.Stats{ByConn: map[string]int64{}}
	errs := c.each(g, func(_ int, host netsim.Option) error {
		s, err := netsim.Run(ctx, g, p, append([]netsim.Option{host}, opts...)...)
		mu.Lock()
		defer mu.Unlock()
		sum.Sent += s.Sent
		sum.Received += s.Received
		sum.Dropped += s.Dropped
		sum.Duplicated += s.Duplicated
		sum.Discarded += s.Discarded
		sum.Elapsed, sum.Seed = max(sum.Elapsed, s.Elapsed), s.Seed
		for name, sent := range s.ByConn {
			sum.ByConn[name] += sent
		}
		return err
	})
	return sum, errors.Join(errs...)
}

// background starts one host, and returns a function that waits for its error.
func background(ctx context.Context, g topology.Graph, p netsim.Process, opts ...netsim.Option) func() error {
	result := make(chan error, 1)
	go func() {
		_, err := netsim.Run(ctx, g, p, opts...)
		result <- err
	}()
	return sync.OnceValue(func() error { return <-result })
}

// greet sends a message on every port, and reads as many.
func greet(ctx context.Context, n *netsim.Node) error {
	c, degree := netsim.Open[int](n, "greeting"), n.Graph().Degree(n.Index())
	for p := range topology.Port(degree) {
		if err := c.Send(p, n.Index()); err != nil {
			return err
		}
	}
	for range degree {
		if msg, err := c.Recv(ctx); err != nil || msg.Body != msg.From {
			return errors.Join(err, fmt.Errorf("got %+v", msg))
		}
	}
	return nil
}

// listen waits until the run ends.
func listen(ctx context.Context, _ *netsim.Node) error {
	<-ctx.Done()
	return nil
}

// together runs subtests that mostly wait, all at once. T.Parallel would run
// only as many as there are cores.
func together(t *testing.T, cases map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, f := range cases {
		running.Go(func() { t.Run(name, f) })
	}
	running.Wait()
}

func mentions(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got the error %v, want one that mentions %q", err, word)
		}
	}
}

func is(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func jetStream(t testing.TB, nc *nats.Conn) jetstream.JetStream {
	t.Helper()
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(patient))
	testenv.Check(t, err)
	return js
}

func hasStream(t testing.TB, nc *nats.Conn, run string) bool {
	t.Helper()
	_, err := jetStream(t, nc).Stream(t.Context(), "parley-"+run)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		testenv.Check(t, err)
	}
	return err == nil
}

// overhear subscribes to what hosts publish on a subject.
func overhear(t testing.TB, nc *nats.Conn, subject string) *nats.Subscription {
	t.Helper()
	sub, err := nc.SubscribeSync(subject)
	testenv.Check(t, err)
	testenv.Check(t, nc.FlushTimeout(patient))
	return sub
}

func next(t testing.TB, sub *nats.Subscription) *nats.Msg {
	t.Helper()
	msg, err := sub.NextMsg(patient)
	testenv.Check(t, err)
	return msg
}

// eventually asks until a server, which gives no sign when it is ready, agrees.
func eventually(t testing.TB, ask func(context.Context) error) {
	t.Helper()
	began := time.Now()
	for {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		err := ask(ctx)
		cancel()
		if err == nil || time.Since(began) > patient {
			testenv.Check(t, err)
			return
		}
		<-time.After(50 * time.Millisecond)
	}
}
