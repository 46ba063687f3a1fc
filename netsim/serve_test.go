package netsim_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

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
					m, err = c.Recv(ctx)
					if m.Body == "ask" {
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
			testenv.Same(t, "received", got[i], []string{fmt.Sprint("0 answers ", i), fmt.Sprint("1 answers ", i), fmt.Sprint("2 answers ", i)})
		}
	})
	bubbleTest(t, "when the first packet is lost, and from a restarted peer", func(t *testing.T) {
		w, tries := wires(2), 0
		w[0].before = func(context.Context, []byte) error {
			tries++
			if tries == 1 {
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
		testenv.Same(t, "received", got, []renewal{{Hops: 2}, {Hops: 3}})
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
				got = append(got, m.Body)
				if len(got) == 1 {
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
		testenv.Same(t, "the time taken", time.Since(began), 300*time.Millisecond)
		heir.stop()
		testenv.Same(t, "received", got, []string{"may I go?", "you said go ahead", "bye"})
	})
	bubbleTest(t, "draining takes at most a second", func(t *testing.T) {
		began := time.Now()
		s := startService(t, wires(2)[0], sending("lease", 1, 2))
		s.wait()
		testenv.Same(t, "the time taken", time.Since(began), time.Second)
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
	bubbleTest(t, "cleanly, if the process returns only its context's error", func(t *testing.T) {
		signal := errors.New("terminated")
		for returned, clean := range map[error]bool{
			context.Canceled: true, signal: true, fmt.Errorf("billing: %w", context.Canceled): true,
			errors.Join(signal, fmt.Errorf("billing: %w", context.Canceled)): true,
			errors.Join(context.Canceled, errUnplugged):                      false, context.DeadlineExceeded: false,
		} {
			ctx, cancel := context.WithCancelCause(t.Context())
			err := netsim.Serve(ctx, wires(1)[0], func(context.Context, *netsim.Node) error { cancel(signal); return returned })
			cancel(nil)
			if clean && err != nil || !clean && !errors.Is(err, returned) {
				t.Errorf("for %q it returned %v", returned, err)
			}
		}
		err := netsim.Serve(t.Context(), wires(1)[0], func(context.Context, *netsim.Node) error { return context.Canceled })
		testenv.Same(t, "before the context has ended", fmt.Sprint(err), "netsim: node 0: context canceled")
	})
	bubbleTest(t, "at its context's deadline, with its children", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		for range 2 { // the second time, the context has ended already
			var ended error
			err := netsim.Serve(ctx, wires(2)[0], func(ctx context.Context, n *netsim.Node) error {
				ended = n.Go(ctx, "child", collecting("lease", new([]int)))(context.WithoutCancel(ctx))
				return ended
			})
			if err != nil || !errors.Is(ended, context.DeadlineExceeded) {
				t.Errorf("Serve returned %v, and the child %v", err, ended)
			}
		}
	})
	bubbleTest(t, "with a child's error, which ends the process's context", func(t *testing.T) {
		err := netsim.Serve(t.Context(), wires(2)[0], func(ctx context.Context, n *netsim.Node) error {
			n.Go(ctx, "child", func(context.Context, *netsim.Node) error { return errUnplugged })
			<-ctx.Done()
			return nil
		})
		if !errors.Is(err, errUnplugged) {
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
			"Delay":          netsim.Delay(func(int, int, *rand.Rand) time.Duration { return 0 }),
			"another engine": door.Option(func(c *sim.Config, _ topology.Graph) error { return choice.Use(c, nil) }),
		} {
			if err := netsim.Serve(t.Context(), wires(2)[0], unreached, opt); !errors.Is(err, errors.ErrUnsupported) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	})
	t.Run("Sync without a real disk", func(t *testing.T) {
		testenv.WantError(t, netsim.Serve(t.Context(), wires(1)[0], func(ctx context.Context, n *netsim.Node) error { return n.Sync(ctx) }), "without StateDir")
	})
	t.Run("rounds and Shared", func(t *testing.T) {
		testenv.WantError(t, netsim.Serve(t.Context(), wires(2)[0], func(_ context.Context, n *netsim.Node) error {
			n.Shared(func() { t.Error("it was called") })
			return nil
		}), "Shared cannot be used")
		testenv.WantError(t, netsim.Serve(t.Context(), wires(2)[0], func(ctx context.Context, n *netsim.Node) error {
			_, _, err := netsim.OpenRounds[int](n, "m").Wait(ctx, 1)
			return err
		}), "use Listen")
	})
	t.Run("bad arguments", func(t *testing.T) {
		testenv.WantError(t, netsim.Serve(t.Context(), nil, unreached), "transport is nil")
		testenv.WantError(t, netsim.Serve(t.Context(), wires(1)[0], nil), "process is nil")
		testenv.WantError(t, netsim.Serve(t.Context(), wires(1)[0], unreached, netsim.StateDir("")), "name is empty")
		testenv.WantError(t, netsim.Serve(t.Context(), &wire{}, unreached), "member 0 of 0")
		testenv.WantError(t, netsim.Serve(t.Context(), &wire{self: -1, inboxes: make([]chan []byte, 2)}, unreached), "member -1 of 2")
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
			testenv.WantError(t, netsim.Serve(t.Context(), wires(2)[0], p), want)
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
	testenv.Same(t, "loaded", got, []string{"", "x", "xx"})
}

func TestServeTellsTheProcessWhatLinksDo(t *testing.T) {
	err := netsim.Serve(t.Context(), wires(3)[2], func(_ context.Context, n *netsim.Node) error {
		testenv.Same(t, "index and size", []int{n.Index(), n.Graph().Len()}, []int{2, 3})
		testenv.Same(t, "faults", n.Faults(), netsim.Faults{Reorder: true, Drop: true, Duplicate: true, Restart: true})
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestServeKeepsOpenForLocalEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := startService(t, wires(2)[0], func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Open[func() error](n, "local") // which gob could not carry
			_ = c.SendTo(1, nil)
			_ = c.Send(netsim.Self, func() error { return nil })
			m, err := c.Recv(ctx)
			if err != nil {
				return err
			}
			return m.Body()
		})
		s.wait()
		s.reported("use Listen")
	})
}

func TestServeDiscardsWhatNobodyListensTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := wires(2)
		var got []int
		var discards []string
		receiver := startService(t, w[1], func(ctx context.Context, n *netsim.Node) error {
			_ = n.Sleep(ctx, time.Second)
			netsim.Listen[int](n, "count").Close()
			_ = n.Sleep(ctx, 2*time.Second)
			return collecting("count", &got)(ctx, n)
		}, netsim.Observe(func(e netsim.Event) {
			if e.Kind == netsim.EventDiscard {
				discards = append(discards, fmt.Sprint(e.Time, " ", e.Conn, " ", e.Peer))
			}
		}))
		for i := range 3 {
			startService(t, w[0], sending("count", i)).wait()
			time.Sleep(2 * time.Second)
		}
		receiver.stop()
		receiver.reported()
		testenv.Same(t, "received", got, []int{2})
		testenv.Same(t, "discarded", discards, []string{"0s count 0", "2s count 0"})
	})
}

// This holds the name and the type in a packet to their meaning in version 1.
func TestServeReadsAStoredPacket(t *testing.T) {
	text, err := os.ReadFile("../internal/sim/wire/testdata/v1.txt")
	if err != nil {
		t.Fatal(err)
	}
	packet, err := hex.DecodeString(strings.Fields(string(text))[0])
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		w := wires(2)[1]
		var got []int
		s := startService(t, w, collecting("count", &got))
		w.inboxes[1] <- packet
		s.stop()
		testenv.Same(t, "received", got, []int{42})
	})
}
