package machine_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/machine"
	"github.com/parley/parley/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	turn    = machine.Turn[[]int]
	message = netsim.Message[[]int]
)

// funcs is a machine made of functions. Drive takes one, though no search by states would.
type funcs struct {
	start, timeout func(*turn)
	receive        func(*turn, message)
	err            error
}

func (f *funcs) Start(t *turn) error {
	if f.start != nil {
		f.start(t)
	}
	return f.err
}

func (f *funcs) Receive(t *turn, m message) error {
	f.receive(t, m)
	return f.err
}

func (f *funcs) Timeout(t *turn) error {
	f.timeout(t)
	return f.err
}

func drive(ctx context.Context, machines []*funcs, opts ...netsim.Option) (netsim.Stats, error) {
	return netsim.Run(ctx, topology.Complete(len(machines)), func(ctx context.Context, n *netsim.Node) error {
		return machine.Drive(ctx, n, netsim.Listen[[]int](n, "test"), machines[n.Index()])
	}, opts...)
}

var finishes = &funcs{start: (*turn).Finish}

func TestTheLastSettingOfTheTimerCounts(t *testing.T) {
	var fired []time.Duration
	sleeper := &funcs{
		start: func(t *turn) { t.SetTimer(2 * time.Second) },
		receive: func(t *turn, m message) {
			switch m.Body[0] {
			case 1:
				t.StopTimer()
				t.SetTimer(3 * time.Second)
			case 5:
				t.SetTimer(time.Second)
			case 6:
				t.StopTimer()
			case 9:
				t.Finish()
			}
		},
		timeout: func(*turn) {},
	}
	ticks := 0
	clock := &funcs{start: func(t *turn) { t.SetTimer(900 * time.Millisecond) }, timeout: func(t *turn) {
		ticks++
		t.SendTo(0, []int{ticks})
		t.SetTimer(900 * time.Millisecond)
		if ticks == 9 {
			t.Finish()
		}
	}}
	_, err := drive(t.Context(), []*funcs{sleeper, clock}, netsim.Virtual(), netsim.Observe(func(e netsim.Event) {
		if e.Kind == netsim.EventTimer && e.Node == 0 {
			fired = append(fired, e.Time)
		}
	}))
	testenv.Check(t, err)
	testenv.Same(t, "the time-outs", fired, []time.Duration{3900 * time.Millisecond})
}

func TestATimerThatIsAlwaysDueLetsMessagesIn(t *testing.T) {
	again := func(t *turn) { t.SetTimer(0) }
	ticker := &funcs{start: again, timeout: again, receive: func(t *turn, _ message) { t.Finish() }}
	sender := &funcs{start: func(t *turn) { t.SetTimer(time.Millisecond) }, timeout: func(t *turn) {
		t.SendTo(0, nil)
		t.Finish()
	}}
	_, err := drive(t.Context(), []*funcs{ticker, sender})
	testenv.Check(t, err)
}

func TestEachReceiptHasMemoryOfItsOwn(t *testing.T) {
	sender := &funcs{start: func(t *turn) {
		body := []int{1}
		t.SendTo(1, body)
		body[0] = 2
		t.Finish()
	}}
	var got []int
	receiver := &funcs{receive: func(t *turn, m message) {
		got = append(got, m.Body[0])
		m.Body[0] = 3
		if len(got) == 2 {
			t.Finish()
		}
	}}
	_, err := drive(t.Context(), []*funcs{sender, receiver}, netsim.Duplicate(1))
	testenv.Check(t, err)
	testenv.Same(t, "the message and its duplicate", got, []int{1, 1})
}

func TestMessagesToSelfComeInTheSameTurn(t *testing.T) {
	var got []message
	m := &funcs{
		start: func(t *turn) {
			t.SendTo(0, []int{1})
			t.Send(netsim.Self, []int{2})
		},
		receive: func(t *turn, m message) {
			got = append(got, m)
			t.SendTo(0, []int{m.Body[0] + 2})
			if m.Body[0] == 3 {
				t.Finish()
			}
		},
	}
	stats, err := drive(t.Context(), []*funcs{m})
	testenv.Check(t, err)
	testenv.Same(t, "messages", got, []message{{Port: netsim.Self, Body: []int{1}}, {Port: netsim.Self, Body: []int{2}}, {Port: netsim.Self, Body: []int{3}}})
	testenv.Same(t, "messages on links", stats.Sent, 0)
}

// The turn sends before it stores. Whenever the node crashes, the message implies the store.
func TestStoresAreSyncedBeforeMessagesLeave(t *testing.T) {
	outcomes := map[string]bool{}
	for at := time.Millisecond / 2; at < 8*time.Millisecond; at += time.Millisecond {
		lives, kept := 0, false
		m := &funcs{start: func(t *turn) {
			lives++
			if lives == 2 {
				kept = t.Load("key") != nil
				t.Finish()
				return
			}
			t.SendTo(1, nil)
			t.Store("key", []byte{1})
			kept = t.Load("key") != nil
		}}
		stats, err := drive(t.Context(), []*funcs{m, finishes}, netsim.Virtual(), netsim.Seed(uint64(at)), netsim.Crash(0, at), netsim.Restart(0, time.Second))
		testenv.Check(t, err)
		outcomes[fmt.Sprint("sent ", stats.Sent, ", kept ", kept)] = true
	}
	if outcomes["sent 1, kept false"] || !outcomes["sent 1, kept true"] || !outcomes["sent 0, kept false"] {
		t.Errorf("the outcomes were %v", outcomes)
	}
}

func TestATurnThatFailsHasNoEffect(t *testing.T) {
	errOwn := errors.New("its own error")
	toSelf := func(t *turn) { t.SendTo(0, nil) }
	for want, m := range map[string]*funcs{
		"its own error":           {start: func(*turn) {}, err: errOwn},
		"no port 1":               {start: func(t *turn) { t.Send(1, nil) }},
		"no port -2":              {start: func(t *turn) { t.Send(-2, nil) }},
		"7 is not a neighbour":    {start: func(t *turn) { t.SendTo(7, nil) }},
		"Choose(0)":               {start: func(t *turn) { t.Choose(0) }},
		"keeps sending to itself": {start: toSelf, receive: func(t *turn, _ message) { toSelf(t) }},
	} {
		start := m.start
		m.start = func(t *turn) {
			t.SendTo(1, nil)
			start(t)
		}
		stats, err := drive(t.Context(), []*funcs{m, finishes})
		testenv.WantError(t, err, want)
		testenv.Same(t, "messages after "+want, stats.Sent, 0)
	}
}

func TestDriveEndsWithItsContextOrItsConn(t *testing.T) {
	waits := &funcs{start: func(t *turn) { t.SetTimer(time.Hour) }}
	_, err := netsim.Run(t.Context(), topology.Complete(1), func(ctx context.Context, n *netsim.Node) error {
		conn := netsim.Open[[]int](n, "test")
		limited, cancel := n.WithTimeout(ctx, time.Second)
		defer cancel()
		if err := machine.Drive(limited, n, conn, waits); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("at the end of its context, Drive gave %v", err)
		}
		testenv.WantError(t, machine.Drive(ctx, n, conn, nil), "nil")
		conn.Close()
		return machine.Drive(ctx, n, conn, waits)
	}, netsim.Virtual())
	if !errors.Is(err, netsim.ErrClosed) {
		t.Errorf("on a closed Conn, Drive gave %v", err)
	}
}

// A relay passes a count on round a ring, until that reaches its limit.
type relay struct{ limit int }

func (r *relay) Start(t *machine.Turn[int]) error {
	if t.Index() == 0 {
		t.Send(topology.Next, 1)
	}
	return nil
}

func (r *relay) Receive(t *machine.Turn[int], m netsim.Message[int]) error {
	t.Send(topology.Next, m.Body+1)
	if m.Body >= r.limit {
		t.Finish()
	}
	return nil
}

func (*relay) Timeout(*machine.Turn[int]) error { return nil }

// relayLoop is a relay as blocking code.
func relayLoop(ctx context.Context, n *netsim.Node, conn *netsim.Conn[int], limit int) error {
	if n.Index() == 0 {
		if err := conn.Send(topology.Next, 1); err != nil {
			return err
		}
	}
	for {
		m, err := conn.Recv(ctx)
		if err != nil {
			return err
		}
		if err := conn.Send(topology.Next, m.Body+1); err != nil || m.Body >= limit {
			return err
		}
	}
}

// BenchmarkHop passes one message round a live ring of 100.
func BenchmarkHop(b *testing.B) {
	hop := func(p func(context.Context, *netsim.Node, *netsim.Conn[int], int) error) func(*testing.B) {
		return func(b *testing.B) {
			b.ReportAllocs()
			began := testenv.CPUTime()
			_, err := netsim.Run(b.Context(), topology.Ring(100), func(ctx context.Context, n *netsim.Node) error {
				return p(ctx, n, netsim.Open[int](n, "ring"), b.N)
			})
			testenv.Check(b, err)
			b.ReportMetric(float64(testenv.CPUTime()-began)/float64(b.N), "cpu-ns/op")
		}
	}
	b.Run("Recv", hop(relayLoop))
	b.Run("Drive", hop(func(ctx context.Context, n *netsim.Node, conn *netsim.Conn[int], limit int) error {
		return machine.Drive(ctx, n, conn, &relay{limit})
	}))
}
