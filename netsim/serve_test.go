package netsim_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parley/parley/internal/testenv"
	"github.com/parley/parley/netsim"
)

// A wire is one member's transport, on channels. Most of these tests run in a
// synctest bubble, where it and Serve keep virtual time.
type wire struct {
	self    int
	inboxes []chan []byte
	before  func(ctx context.Context, packet []byte) error // each Send, unless nil
}

func wires(size int) []*wire {
	all, inboxes := make([]*wire, size), make([]chan []byte, size)
	for i := range all {
		all[i], inboxes[i] = &wire{self: i, inboxes: inboxes}, make(chan []byte)
	}
	return all
}

func (w *wire) Members() (self, size int) { return w.self, len(w.inboxes) }

func (w *wire) Send(ctx context.Context, to int, packet []byte) error {
	if w.before != nil {
		if err := w.before(ctx, packet); err != nil {
			return err
		}
	}
	select {
	case w.inboxes[to] <- bytes.Clone(packet):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

var errUnplugged = errors.New("unplugged")

func (w *wire) Recv(ctx context.Context) ([]byte, error) {
	select {
	case packet, ok := <-w.inboxes[w.self]:
		if !ok {
			return nil, errUnplugged
		}
		return packet, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// A service is a call of Serve in the background.
type service struct {
	t      *testing.T
	cancel context.CancelFunc
	result func() error

	mu     sync.Mutex
	faults []string
}

// startService returns when the process has blocked. It needs a bubble.
func startService(t *testing.T, tr netsim.Transport, p netsim.Process, opts ...netsim.Option) *service {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	s := &service{t: t, cancel: cancel, result: sync.OnceValue(func() error { return <-done })}
	observe := netsim.Observe(func(e netsim.Event) {
		if e.Kind == netsim.EventFault {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.faults = append(s.faults, fmt.Sprintf("peer %d on %q: %v", e.Peer, e.Conn, e.Body.(error)))
		}
	})
	go func() { done <- netsim.Serve(ctx, tr, p, append(opts, observe)...) }()
	t.Cleanup(func() { _ = s.result() })
	synctest.Wait()
	return s
}

// wait waits for Serve to return nil.
func (s *service) wait() {
	s.t.Helper()
	if err := s.result(); err != nil {
		s.t.Errorf("Serve: %v", err)
	}
}

func (s *service) stop() {
	s.t.Helper()
	synctest.Wait()
	s.cancel()
	s.wait()
}

// reported checks each fault so far against a part of its text.
func (s *service) reported(want ...string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.EqualFunc(s.faults, want, strings.Contains) {
		s.t.Errorf("got the faults %q, want %q", s.faults, want)
	}
}

func collecting[M any](name string, got *[]M) netsim.Process {
	return func(ctx context.Context, n *netsim.Node) error {
		for c := netsim.Listen[M](n, name); ; {
			m, err := c.Recv(ctx)
			if err != nil {
				return err
			}
			*got = append(*got, m.Body)
		}
	}
}

// sending sends to node 1, and returns.
func sending[M any](name string, bodies ...M) netsim.Process {
	return func(_ context.Context, n *netsim.Node) error {
		c := netsim.Listen[M](n, name)
		for _, body := range bodies {
			if err := c.SendTo(1, body); err != nil {
				return err
			}
		}
		return nil
	}
}

func bubbleTest(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestServeCarriesMessages(t *testing.T) {
	bubbleTest(t, "between all pairs, and back by the port", func(t *testing.T) {
		var services []*service
		got := make([][]string, 3)
		for _, w := range wires(3) {
			services = append(services, startService(t, w, func(ctx context.Context, n *netsim.Node) error {
				c := netsim.Listen[string](n, "talk")
				err := n.Sleep(ctx, time.Second)
				for to := range 3 {
					err = errors.Join(err, c.SendTo(to, "ask"))
				}
				for err == nil {
					var m netsim.Message[string]
					if m, err = c.Recv(ctx); m.Body == "ask" {
						err = c.Send(m.Port, fmt.Sprint(n.Index(), " answers ", m.From))
					} else if err == nil {
						got[n.Index()] = append(got[n.Index()], m.Body)
					}
				}
				return err
			}))
		}
		time.Sleep(time.Minute)
		for i, s := range services {
			s.stop()
			s.reported()
			slices.Sort(got[i])
			equal(t, got[i], []string{fmt.Sprint("0 answers ", i), fmt.Sprint("1 answers ", i), fmt.Sprint("2 answers ", i)})
		}
	})
	bubbleTest(t, "when the first packet is lost, and from a restarted peer", func(t *testing.T) {
		w, tries := wires(2), 0
		w[0].before = func(context.Context, []byte) error {
			if tries++; tries == 1 {
				return errUnplugged
			}
			return nil
		}
		var got []renewal
		receiver := startService(t, w[1], collecting("lease", &got))
		first := startService(t, w[0], sending("lease", renewal{Hops: 1}, renewal{Hops: 2}))
		first.wait()
		first.reported(`peer 1 on "lease": unplugged`)
		startService(t, w[0], sending("lease", renewal{Hops: 3})).wait()
		receiver.stop()
		equal(t, got, []renewal{{Hops: 2}, {Hops: 3}})
	})
}

func TestServeEnds(t *testing.T) {
	bubbleTest(t, "links outlast the context", func(t *testing.T) {
		w := wires(2)
		w[0].before = func(context.Context, []byte) error { time.Sleep(100 * time.Millisecond); return nil }
		var got []string
		heir := startService(t, w[1], func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Listen[string](n, "lease")
			for {
				m, err := c.Recv(ctx)
				if err != nil {
					return err
				}
				if got = append(got, m.Body); len(got) == 1 {
					_ = c.Send(m.Port, "go ahead")
				}
			}
		})
		leader := startService(t, w[0], func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Listen[string](n, "lease")
			_, _ = n.Select(ctx)
			asked := c.SendTo(1, "may I go?")
			m, err := c.Recv(context.WithoutCancel(ctx))
			return errors.Join(asked, err, c.SendTo(1, "you said "+m.Body), c.SendTo(1, "bye"))
		})
		began := time.Now()
		leader.stop()
		equal(t, time.Since(began), 300*time.Millisecond)
		heir.stop()
		equal(t, got, []string{"may I go?", "you said go ahead", "bye"})
	})
	bubbleTest(t, "draining takes at most a second", func(t *testing.T) {
		began := time.Now()
		s := startService(t, wires(2)[0], sending("lease", 1, 2))
		s.wait()
		equal(t, time.Since(began), time.Second)
		s.reported("not sent within 1s", "not sent within 1s")
	})
	bubbleTest(t, "with the transport's error", func(t *testing.T) {
		w := wires(2)
		s := startService(t, w[0], collecting("lease", new([]int)))
		close(w[0].inboxes[0])
		if err := s.result(); !errors.Is(err, errUnplugged) {
			t.Errorf("got %v", err)
		}
	})
	bubbleTest(t, "with the process's error, even at shutdown", func(t *testing.T) {
		s := startService(t, wires(1)[0], func(ctx context.Context, _ *netsim.Node) error { <-ctx.Done(); return errUnplugged })
		s.cancel()
		if err := s.result(); !errors.Is(err, errUnplugged) {
			t.Errorf("got %v", err)
		}
	})
	bubbleTest(t, "with a panic", func(t *testing.T) {
		err := startService(t, wires(1)[0], func(context.Context, *netsim.Node) error { panic("ouch") }).result()
		if _, ok := errors.AsType[*netsim.PanicError](err); !ok {
			t.Errorf("got %v", err)
		}
	})
}

func TestServeDropsBadPackets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// capture returns the packet that member 0 of a cluster would send.
		capture := func(size int, p netsim.Process) []byte {
			w := wires(size)
			defer startService(t, w[0], p).wait()
			return <-w[1].inboxes[1]
		}
		good := capture(2, sending("count", 7))
		garbled, newer := bytes.Clone(good), bytes.Clone(good)
		garbled[len(good)-6]++
		newer[4]++

		w := wires(2)[1]
		var got []int
		s := startService(t, w, collecting("count", &got))
		for _, packet := range [][]byte{
			{}, good[:len(good)-1], garbled, newer, make([]byte, 2<<20),
			capture(3, sending("count", 8)), capture(2, sending("count", int8(9))), capture(2, sending("unheard", 10)), good,
		} {
			w.inboxes[1] <- packet
		}
		s.stop()
		equal(t, got, []int{7})
		s.reported("not Parley's", "cut or garbled", "cut or garbled", "version 2", "the limit is", "a cluster of 3", "int8")
	})
}

func TestServeKeepsBulkFromStarvingALease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := wires(2)
		w[0].before = func(_ context.Context, packet []byte) error {
			time.Sleep(time.Duration(len(packet)) * time.Microsecond) // 1 MB/s
			return nil
		}
		var took time.Duration
		var bulk []int
		receiver := startService(t, w[1], func(ctx context.Context, n *netsim.Node) error {
			files := netsim.Listen[[]byte](n, "bulk")
			_, err := netsim.Listen[int](n, "lease").Recv(ctx)
			for took = n.Now(); err == nil; {
				var m netsim.Message[[]byte]
				if m, err = files.Recv(ctx); err == nil {
					bulk = append(bulk, int(m.Body[0]))
				}
			}
			return err
		})
		sender := startService(t, w[0], func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Listen[[]byte](n, "bulk")
			for i := range 100 {
				if err := c.SendTo(1, append([]byte{byte(i)}, make([]byte, 100_000)...)); err != nil {
					return err
				}
			}
			return errors.Join(netsim.Listen[int](n, "lease").SendTo(1, 0), n.Sleep(ctx, time.Minute))
		})
		sender.wait()
		receiver.stop()
		if took > 250*time.Millisecond {
			t.Errorf("the lease waited %v, which is more than two bulk packets", took)
		}
		if len(bulk) < 41 || len(bulk) > 43 || bulk[len(bulk)-41] != 59 {
			t.Errorf("got %v, want the newest 4 MiB", bulk)
		}
		sender.reported(slices.Repeat([]string{`peer 1 on "bulk": more than 4 MiB`}, 100-len(bulk))...)
	})
}

func TestServeBoundsWhatIsNeverRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := wires(2)
		type roomy struct{ A, B, C, D, E, F, G, H []byte } // 192 bytes in memory, and one in a packet
		var got []int
		receiver := startService(t, w[1], func(ctx context.Context, n *netsim.Node) error {
			netsim.Listen[[]roomy](n, "unread")
			return collecting("lease", &got)(ctx, n)
		})
		before := testenv.LiveHeap()
		startService(t, w[0], sending("unread", slices.Repeat([][]roomy{make([]roomy, 2000)}, 300)...)).wait()
		startService(t, w[0], sending("lease", 1)).wait()
		if grown := testenv.LiveHeap() - before; grown > 24<<20 {
			t.Errorf("the heap grew by %d MiB", grown>>20)
		}
		receiver.stop()
		equal(t, got, []int{1})
		if len(receiver.faults) == 0 {
			t.Error("no drop was reported")
		}
	})
}

func TestServeRefuses(t *testing.T) {
	unreached := func(context.Context, *netsim.Node) error { return errors.New("the process ran") }
	t.Run("options that it cannot honour", func(t *testing.T) {
		for name, opt := range map[string]netsim.Option{
			"Virtual": netsim.Virtual(), "Jitter": netsim.Jitter(0, time.Second), "Reorder": netsim.Reorder(),
			"Drop": netsim.Drop(0.5), "Duplicate": netsim.Duplicate(0.5), "Crash": netsim.Crash(0, 0),
			"Partition": netsim.Partition([]int{0}, 0, time.Second), "MaxMessages": netsim.MaxMessages(1),
			"Restart": netsim.Restart(0, time.Second), "Cut": netsim.Cut([]int{0}, []int{1}, 0, time.Second),
			"MaxTime": netsim.MaxTime(time.Second), "Pause": netsim.Pause(0, 0, time.Second), "Drift": netsim.Drift(0.1),
			"Chaos": netsim.Chaos(time.Second, time.Minute), "Bandwidth": netsim.Bandwidth(1), "Seed": netsim.Seed(1),
		} {
			if err := netsim.Serve(t.Context(), wires(2)[0], unreached, opt); !errors.Is(err, errors.ErrUnsupported) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	})
	t.Run("bad arguments", func(t *testing.T) {
		wantError(t, netsim.Serve(t.Context(), nil, unreached), "transport is nil")
		wantError(t, netsim.Serve(t.Context(), wires(1)[0], nil), "process is nil")
		wantError(t, netsim.Serve(t.Context(), &wire{}, unreached), "member 0 of 0")
		wantError(t, netsim.Serve(t.Context(), &wire{self: -1, inboxes: make([]chan []byte, 2)}, unreached), "member -1 of 2")
	})
	t.Run("messages that would not arrive whole", func(t *testing.T) {
		type private struct{ Public, secret int }
		type optional struct{ Limit *int }
		for want, p := range map[string]netsim.Process{
			"unexported field secret": sending("m", private{1, 2}),
			"into nil":                sending("m", optional{new(0)}),
			"the limit is 1048576":    sending("m", make([]byte, 1<<20)),
			"Listen": func(_ context.Context, n *netsim.Node) error {
				return netsim.Open[int](n, "m").SendTo(1, 0)
			},
		} {
			wantError(t, netsim.Serve(t.Context(), wires(2)[0], p), want)
		}
	})
}

func TestServeKeepsItsDisk(t *testing.T) {
	dir := t.TempDir()
	var got []string
	for range 3 {
		err := netsim.Serve(t.Context(), wires(3)[2], func(ctx context.Context, n *netsim.Node) error {
			got = append(got, string(n.Load("lives")))
			n.Store("lives", append(n.Load("lives"), 'x'))
			return n.Sync(ctx)
		}, netsim.StateDir(dir))
		if err != nil {
			t.Fatal(err)
		}
	}
	equal(t, got, []string{"", "x", "xx"})
}
