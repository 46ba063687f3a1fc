package job_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley/parley/internal/sim/wire"
	"github.com/parley/parley/internal/test/jobtest"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/termination"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer/exchange"
)

// Beside each packet comes a garbled copy, and one from any earlier time.
func TestGarbledAndStalePacketsChangeNothing(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var past [3][][]byte
	dice := rand.New(rand.NewPCG(1, 1))
	tamper := func(_, to int, packet []byte) [][]byte {
		mu.Lock()
		defer mu.Unlock()
		past[to] = append(past[to], packet)
		garbled := bytes.Clone(packet)
		garbled[dice.IntN(len(garbled))] ^= 1 << dice.IntN(8)
		return [][]byte{garbled, packet, past[to][dice.IntN(len(past[to]))]}
	}
	c := newChecker(0)
	serve(t, 3, tamper, func(ctx context.Context, n *netsim.Node) error {
		j := job.Join(ctx, n, "mix", jobtest.Graph, c.process, job.Timeout(timeout))
		if n.Index() > 0 {
			return idle(ctx, n)
		}
		for workload := range jobtest.Workloads {
			c.attempt(ctx, n, j, workload)
			_ = n.Sleep(ctx, timeout/10) // for the stale packets to find the members idle
		}
		return nil
	})
	testenv.Check(t, c.findings...)
}

// The second attempt's packets each come twice, and the first few behind all those of the first attempt.
func TestAnAttemptThatIsPlayedAgainChangesNothing(t *testing.T) {
	t.Parallel()
	var again atomic.Bool
	var past [2][][]byte
	var replays [2]int
	tamper := func(_, to int, packet []byte) [][]byte {
		if !again.Load() {
			past[to] = append(past[to], packet)
			return [][]byte{packet}
		}
		replays[to]++
		if replays[to] > 30 { // stale packets are answered, so this must end
			return [][]byte{packet, packet}
		}
		return append(slices.Clone(past[to]), packet, packet)
	}
	c := newChecker(0)
	serve(t, 2, tamper, func(ctx context.Context, n *netsim.Node) error {
		j := job.Join(ctx, n, "mix", jobtest.Graph, c.process, job.Timeout(timeout))
		if n.Index() > 0 {
			return idle(ctx, n)
		}
		for range 2 {
			c.attempt(ctx, n, j, 0)
			_ = n.Sleep(ctx, timeout)
			again.Store(true)
		}
		return nil
	})
	testenv.Check(t, errors.Join(c.findings...))
}

// edit changes what the job has put in a packet, and mends the checksum.
func edit(packet []byte, change func(body []byte)) [][]byte {
	_, body, _ := wire.Parse(packet)
	change(body)
	end := len(packet) - crc32.Size
	binary.BigEndian.PutUint32(packet[end:], crc32.Checksum(packet[:end], crc32.MakeTable(crc32.Castagnoli)))
	return [][]byte{packet}
}

// Members trust each other, so a change that passes the checksum may well change a
// message. But it may not end the service, or spoil the next attempt.
func TestNonsenseEndsAtMostItsAttempt(t *testing.T) {
	t.Parallel()
	var countdown, place atomic.Int64
	tamper := func(_, _ int, packet []byte) [][]byte {
		if countdown.Add(-1) != 0 {
			return [][]byte{packet}
		}
		return edit(packet, func(body []byte) { body[int(place.Load())%len(body)] ^= 0x55 })
	}
	malformed := 0
	s := service[time.Duration, int]{members: 2, f: whereAmI, opts: []job.Option{job.AtLeast(2)}}
	s.call = func(ctx context.Context, n *netsim.Node, j *located) {
		for i := range int64(testenv.Quick(160, 600)) {
			countdown.Store(1 + i%5)
			place.Store(i / 5)
			limited, cancel := n.WithTimeout(ctx, 3*timeout)
			if _, err := j.Run(limited, 0); err != nil && bytes.Contains([]byte(err.Error()), []byte("is malformed")) {
				malformed++
			}
			cancel()
			_ = n.Sleep(ctx, 2*timeout)
			countdown.Store(0)
			wantMembers(t, ctx, j, 0, 1)
		}
	}
	serve(t, s.members, tamper, s.member)
	if malformed == 0 {
		t.Error("no record was found malformed")
	}
}

func TestAMemberOfAnotherVersionIsLeftOut(t *testing.T) {
	t.Parallel()
	var reported atomic.Pointer[error]
	s := service[time.Duration, int]{members: 3, f: whereAmI, call: func(ctx context.Context, _ *netsim.Node, j *located) {
		wantMembers(t, ctx, j, 0, 2)
	}}
	serve(t, s.members, func(from, _ int, packet []byte) [][]byte {
		return edit(packet, func(body []byte) { body[0] += byte(from % 2) })
	}, s.member, netsim.Observe(func(e netsim.Event) {
		if err, ok := e.Body.(error); ok && e.Kind == netsim.EventFault {
			reported.CompareAndSwap(nil, &err)
		}
	}))
	testenv.WantError(t, *reported.Load(), "version 2, and this member reads version 1")
}

// errorOf runs the job once, with member 1 joining as other says.
func errorOf[A, R any](t *testing.T, arg A, graph func(int, A) topology.Graph, f func(context.Context, *netsim.Node, A) (R, error),
	other func(ctx context.Context, n *netsim.Node)) (err error) {
	t.Helper()
	serve(t, 2, nil, func(ctx context.Context, n *netsim.Node) error {
		if n.Index() == 1 && other != nil {
			other(ctx, n)
			return idle(ctx, n)
		}
		j := job.Join(ctx, n, "j", graph, f, job.AtLeast(2))
		if n.Index() == 1 {
			return idle(ctx, n)
		}
		_, err = j.Run(ctx, arg)
		return nil
	})
	return err
}

func echo[T any](_ context.Context, _ *netsim.Node, arg T) (T, error) { return arg, nil }

func giving[R any](result R) func(context.Context, *netsim.Node, int) (R, error) {
	return func(context.Context, *netsim.Node, int) (R, error) { return result, nil }
}

func TestWhatGobCannotCarryIsRefused(t *testing.T) {
	t.Parallel()
	type hidden struct{ secret int }
	type unregistered struct{ X int }
	type loop struct{ Next *loop }
	cycle := new(loop)
	cycle.Next = cycle
	wantFailure(t, errorOf(t, hidden{secret: 1}, nil, func(context.Context, *netsim.Node, hidden) (int, error) { return 0, nil }, nil),
		"the argument cannot be sent", "unexported field secret")
	wantFailure(t, errorOf(t, any(unregistered{}), nil, echo, nil), "the argument cannot be sent", "not registered")
	wantFailure(t, errorOf(t, cycle, nil, echo, nil), "the argument cannot be sent", "cycle")
	wantFailure(t, errorOf(t, 0, nil, giving(func() {}), nil), "the results cannot be sent", "func()")
	wantFailure(t, errorOf(t, 0, nil, giving([]*int{nil}), nil), "the result of node", "cannot be sent", "nil *int")
	wantFailure(t, errorOf(t, brittle{1}, nil, echo, nil), "the argument cannot be sent", "panicked: it broke")
	wantFailure(t, errorOf(t, 0, nil, giving(brittle{1}), nil), "the result of node", "panicked: it broke")
	wantFailure(t, errorOf(t, 0, nil, passing[[1]brittle], nil), "node 0: panic: it broke")
}

// A brittle value panics when it is encoded.
type brittle struct{ X int }

func (brittle) MarshalBinary() ([]byte, error) { panic("it broke") }
func (*brittle) UnmarshalBinary([]byte) error  { return nil }

// passing has node 0 send a message of type M to node 1.
func passing[M any](ctx context.Context, n *netsim.Node, _ int) (_ int, err error) {
	c := netsim.Open[M](n, "c")
	if n.Index() == 0 {
		return 0, c.SendTo(1, *new(M))
	}
	_, err = c.Recv(ctx)
	return 0, err
}

func joining[A, R any](graph func(int, A) topology.Graph, f func(context.Context, *netsim.Node, A) (R, error)) func(context.Context, *netsim.Node) {
	return func(ctx context.Context, n *netsim.Node) { job.Join(ctx, n, "j", graph, f) }
}

func TestMembersThatDifferAreTold(t *testing.T) {
	t.Parallel()
	type order struct{ ID int }
	newer := func() (arg, message func(context.Context, *netsim.Node)) {
		type order struct{ ID, Price int } // gob would leave Price at zero
		return joining(nil, echo[order]), joining(nil, passing[order])
	}
	newerArg, newerMessage := newer()
	wantFailure(t, errorOf(t, order{}, nil, echo, newerArg), "member 1: its job is a func(job_test.order) job_test.order", "their fields differ")
	wantFailure(t, errorOf(t, 0, nil, passing[order], newerMessage), `the types of conversation "c" differ`)
	wantFailure(t, errorOf(t, 0, nil, passing[int], joining(nil, passing[string])), "node 0 has a Conn[int], and node 1 a Conn[string]")
	wantFailure(t, errorOf(t, 0, nil, echo, joining(nil, giving("text"))), "its job is a func(int) string, and the caller's a func(int) int")

	for want, graph := range map[string]func(int, int) topology.Graph{
		"member 1: its graph differs from the caller's": func(int, int) topology.Graph { return topology.Complete(4) },
		"member 1: the graph is nil":                    func(int, int) topology.Graph { return nil },
		"member 1: making the graph: panic: no map":     func(int, int) topology.Graph { panic("no map") },
	} {
		wantFailure(t, errorOf(t, 0, ringOfFour, echo, joining(graph, echo[int])), want)
	}
	wantFailure(t, errorOf(t, 0, func(int, int) topology.Graph { return topology.Ring(0) }, echo, nil), "member 0: the graph has 0 nodes")
}

// slowLink takes a millisecond for each packet.
func slowLink(_, _ int, packet []byte) [][]byte {
	time.Sleep(time.Millisecond) // on the bubble's clock
	return [][]byte{packet}
}

// The sender makes messages at no cost, and the link carries 48 KiB a millisecond.
func TestAFastSenderWaitsForTheLink(t *testing.T) {
	t.Parallel()
	const size, allowed = 1 << 18, 8 << 20
	count := testenv.Size(48, 400)
	var read, ahead atomic.Int64
	s := service[int, int]{members: 2,
		f: func(ctx context.Context, n *netsim.Node, _ int) (_ int, err error) {
			c, block := netsim.Open[[]byte](n, "flood"), make([]byte, size)
			for i := 0; i < count && err == nil; i++ {
				if n.Index() == 0 {
					err = c.SendTo(1, block)
					ahead.Store(max(ahead.Load(), int64(i)-read.Load()))
				} else {
					_, err = c.Recv(ctx)
					read.Add(1)
					_ = c.SendTo(0, nil) // which must arrive while the sender waits
				}
			}
			return 0, err
		},
		call: func(ctx context.Context, _ *netsim.Node, j *job.Job[int, int]) {
			if _, err := j.Run(ctx, 0); err != nil {
				t.Error(err)
			}
		},
	}
	serve(t, s.members, slowLink, s.member)
	if got := ahead.Load() * size; got > allowed || read.Load() != int64(count) {
		t.Errorf("the sender was %d bytes ahead, and %d messages were read", got, read.Load())
	}
}

func TestASenderThatWaitsIsFreedByALoss(t *testing.T) {
	t.Parallel()
	var cut atomic.Bool
	s := service[int, int]{members: 2,
		f: func(ctx context.Context, n *netsim.Node, _ int) (int, error) {
			c, block := netsim.Open[[]byte](n, "flood"), make([]byte, 1<<20)
			cut.Store(true)
			for n.Index() == 0 && ctx.Err() == nil {
				_ = c.SendTo(1, block)
			}
			return 0, nil
		},
		call: func(ctx context.Context, _ *netsim.Node, j *job.Job[int, int]) {
			_, err := j.Run(ctx, 0)
			wantLoss(t, err, "has not answered")
		},
	}
	serve(t, s.members, func(_, _ int, packet []byte) [][]byte {
		if cut.Load() {
			return nil
		}
		return [][]byte{packet}
	}, s.member)
}

// Both send while they hold their locks, more than may wait for a member.
func TestALargeFrontierAndLargeValuesGetThrough(t *testing.T) {
	t.Parallel()
	size := testenv.Size(6, 100) << 20
	frontier := func(ctx context.Context, n *netsim.Node) (got int, err error) {
		piece := make([]byte, 16<<10)
		err = termination.Diffuse(ctx, n, 0, nil, func(_ context.Context, t *termination.Task[[]byte], m []byte) (err error) {
			got += len(m)
			for i := 0; t.From() < 0 && i < size/len(piece); i++ {
				err = errors.Join(err, t.SendTo(1, piece))
			}
			return err
		})
		return got, err
	}
	value := func(ctx context.Context, n *netsim.Node) (got int, err error) {
		_, err = exchange.Join(ctx, n, func(ctx context.Context, c *exchange.Conn[int, []byte]) error {
			if n.Index() == 0 {
				return c.Offer(1, 0, make([]byte, size), int64(size))
			}
			block, err := c.Request(ctx, 0)
			got = len(block)
			return err
		})
		return got, err
	}
	processes := []func(context.Context, *netsim.Node) (int, error){frontier, value}
	s := service[int, int]{members: 2,
		f: func(ctx context.Context, n *netsim.Node, i int) (int, error) { return processes[i](ctx, n) },
		call: func(ctx context.Context, _ *netsim.Node, j *job.Job[int, int]) {
			for i := range processes {
				got, err := j.Run(ctx, i)
				testenv.Same(t, fmt.Sprint("the bytes that came, with the error ", err), got, []int{0, size})
			}
		},
	}
	serve(t, s.members, slowLink, s.member)
}
