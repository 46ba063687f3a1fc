package job_test

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parley/parley/internal/test/jobtest"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/netsim/tcpnet"
)

type parcel struct {
	Seq  int
	Data []byte
}

// An end is one end of a link, however that is made.
type end struct {
	self int
	send func(parcel) error
	recv func() (parcel, error)
}

func endOf(ctx context.Context, n *netsim.Node, c *netsim.Conn[parcel]) end {
	return end{n.Index(), func(p parcel) error { return c.SendTo(1-n.Index(), p) }, func() (parcel, error) {
		m, err := c.Recv(ctx)
		return m.Body, err
	}}
}

// onTCP has one gob stream each way, and one write for each message.
func onTCP(_ context.Context, play func(end) error) error {
	l := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	var g errgroup.Group
	for self, conn := range []net.Conn{testenv.Must(net.Dial("tcp", l.Addr().String())), testenv.Must(l.Accept())} {
		defer conn.Close()
		encoder, decoder := gob.NewEncoder(conn), gob.NewDecoder(bufio.NewReader(conn))
		g.Go(func() error {
			return play(end{self, func(p parcel) error { return encoder.Encode(p) }, func() (p parcel, err error) {
				err = decoder.Decode(&p)
				return p, err
			}})
		})
	}
	return g.Wait()
}

func serveOnTCP(ctx context.Context, p netsim.Process) error {
	addrs := testenv.FreeAddresses(2)
	g, ctx := errgroup.WithContext(ctx)
	for self := range addrs {
		t := testenv.Must(tcpnet.Listen(addrs, self, nil))
		defer t.Close()
		g.Go(func() error { return netsim.Serve(ctx, t, p) })
	}
	return g.Wait()
}

func underServe(ctx context.Context, play func(end) error) error {
	listening := make(chan struct{})
	return serveOnTCP(ctx, func(ctx context.Context, n *netsim.Node) error {
		c := netsim.Listen[parcel](n, "bench")
		if n.Index() == 1 {
			close(listening)
		}
		<-listening
		return play(endOf(ctx, n, c))
	})
}

func inAJob(ctx context.Context, play func(end) error) error {
	return serveOnTCP(ctx, func(ctx context.Context, n *netsim.Node) error {
		j := job.Join(ctx, n, "bench", nil, func(ctx context.Context, n *netsim.Node, _ int) (int, error) {
			return 0, play(endOf(ctx, n, netsim.Open[parcel](n, "bench")))
		}, job.AtLeast(2))
		if n.Index() == 1 {
			return j.Wait(ctx)
		}
		_, err := j.Run(ctx, 0)
		return err
	})
}

// measure runs both ends in this process, and reports their CPU time.
func measure(b *testing.B, name string, link func(context.Context, func(end) error) error, play func(e end, count int) error) {
	b.Run("impl="+name, func(b *testing.B) {
		b.ReportAllocs()
		before := testenv.CPUTime()
		testenv.Check(b, link(b.Context(), func(e end) error { return play(e, b.N) }))
		b.ReportMetric(float64(testenv.CPUTime()-before)/float64(b.N), "cpu-ns/op")
	})
}

// BenchmarkHop passes one message to and fro on 127.0.0.1. An op is one hop.
func BenchmarkHop(b *testing.B) {
	rally := func(e end, count int) (err error) {
		p := parcel{Data: make([]byte, 32)}
		for hop := 0; hop < count && err == nil; hop++ {
			if hop%2 == e.self {
				err = e.send(p)
			} else {
				p, err = e.recv()
			}
		}
		return err
	}
	measure(b, "tcp", onTCP, rally)
	measure(b, "serve", underServe, rally)
	measure(b, "job", inAJob, rally)
}

// BenchmarkFlood sends messages one way as fast as it can. An op is one message.
func BenchmarkFlood(b *testing.B) {
	for _, size := range []int{32, 32 << 10} {
		flood := func(e end, count int) (err error) {
			p := parcel{Data: make([]byte, size)}
			for seq := 0; seq < count && err == nil; seq++ {
				p.Seq = seq
				if e.self == 0 {
					err = e.send(p)
				} else {
					p, err = e.recv()
				}
				if err == nil && p.Seq != seq {
					err = fmt.Errorf("message %d came in place of %d", p.Seq, seq)
				}
			}
			return err
		}
		b.Run(fmt.Sprint("bytes=", size), func(b *testing.B) {
			measure(b, "tcp", onTCP, flood)
			measure(b, "job", inAJob, flood)
		})
	}
}

// BenchmarkSeed runs one seed of the test of the contract, on three members.
func BenchmarkSeed(b *testing.B) {
	attempts, before := 0, testenv.CPUTime()
	for seed := uint64(0); b.Loop(); seed++ {
		count, _, err := stormy(b.Context(), 3, netsim.Virtual(), netsim.Seed(seed))
		testenv.Check(b, err)
		attempts += count
	}
	b.ReportMetric(float64(testenv.CPUTime()-before)/float64(b.N), "cpu-ns/op")
	b.ReportMetric(float64(attempts)/float64(b.N), "attempts/op")
}

// growth makes attempts under Serve, half of which fail, and returns how many more bytes
// and goroutines are in use after them than after a first few.
func growth(t testing.TB, attempts int) (bytes int64, goroutines int) {
	const warmUp = 24
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	process := func(ctx context.Context, n *netsim.Node, o jobtest.Order) (int, error) {
		if o.Serial%2 == 1 && n.Index() == o.Serial/2%2 {
			return 0, errSpoiled
		}
		return jobtest.Process(ctx, n, o)
	}
	testenv.Check(t, serveOnTCP(ctx, func(ctx context.Context, n *netsim.Node) error {
		j := job.Join(ctx, n, "churn", jobtest.Graph, process, job.AtLeast(2), job.Timeout(10*time.Second))
		if n.Index() == 1 {
			return idle(ctx, n)
		}
		defer cancel()
		for serial := -warmUp; serial <= attempts; serial++ {
			_, err := j.Run(ctx, jobtest.Order{Workload: (serial + warmUp) / 4 % 3, Serial: serial + warmUp})
			if failed := err != nil; failed != (serial%2 != 0) && !errors.Is(err, job.ErrUnavailable) {
				return fmt.Errorf("attempt %d gave %s", serial, fmt.Sprint(err))
			}
			switch serial { // after a success, when all nodes have returned
			case 0:
				bytes, goroutines = -testenv.LiveHeap(), -runtime.NumGoroutine()
			case attempts:
				bytes, goroutines = bytes+testenv.LiveHeap(), goroutines+runtime.NumGoroutine()
			}
		}
		return nil
	}))
	return bytes, goroutines
}

func BenchmarkThousandAttempts(b *testing.B) {
	for b.Loop() {
		bytes, goroutines := growth(b, 1000)
		b.ReportMetric(float64(bytes), "grown-B")
		b.ReportMetric(float64(goroutines), "grown-goroutines")
	}
}

// It is not parallel, since it weighs the whole process. One attempt that was kept would take over 5 KB.
func TestAttemptsLeaveNothingBehind(t *testing.T) {
	attempts := testenv.Quick(20, 1000)
	if bytes, goroutines := growth(t, attempts); bytes > 400<<10 || goroutines > 20 {
		t.Errorf("%d attempts have left %d bytes and %d goroutines", attempts, bytes, goroutines)
	}
}
