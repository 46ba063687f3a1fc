package netsim_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/tcpnet"
)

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
		testenv.Same(t, "received", got, []int{7})
		s.reported("not Parley's", "cut or garbled", "cut or garbled", "version 2", "the limit is", "a cluster of 3", "int8")
	})
}

func TestServeKeepsBulkFromStarvingALease(t *testing.T) {
	t.Parallel()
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
			took = n.Now()
			for err == nil {
				var m netsim.Message[[]byte]
				m, err = files.Recv(ctx)
				if err == nil {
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
		startService(t, w[0], sending("unread", slices.Repeat([][]roomy{make([]roomy, 2000)}, testenv.Quick(36, 60))...)).wait()
		startService(t, w[0], sending("lease", 1)).wait()
		if grown := testenv.LiveHeap() - before; grown > 12<<20 {
			t.Errorf("the heap grew by %d MiB", grown>>20)
		}
		receiver.stop()
		testenv.Same(t, "received", got, []int{1})
		if len(receiver.faults) == 0 {
			t.Error("no drop was reported")
		}
	})
}

func TestServeLimitsEachPeersUnreadMessages(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := wires(3)
		got := map[int]int{}
		receiver := startService(t, w[1], func(ctx context.Context, n *netsim.Node) error {
			c := netsim.Listen[[]byte](n, "files")
			for range 100 { // which must not be taken for a peer's
				_ = c.Send(netsim.Self, nil)
			}
			for err := n.Sleep(ctx, time.Second); err == nil; {
				var m netsim.Message[[]byte]
				m, err = c.Recv(ctx)
				if err == nil {
					got[m.From]++
				}
			}
			return nil
		})
		megabytes := func(from, count int) {
			for range count {
				startService(t, w[from], sending("files", make([]byte, 1_000_000))).wait()
			}
		}
		megabytes(0, 11) // the ninth passes 8 MiB
		megabytes(2, 1)
		time.Sleep(time.Minute)
		megabytes(0, 10)
		receiver.stop()
		testenv.Same(t, "received", got, map[int]int{0: 9 + 10, 1: 100, 2: 1})
		receiver.reported(slices.Repeat([]string{`peer 0 on "files": the listener has 8 MiB`}, 2)...)
	})
}

func TestServeOutlivesAMessageThatCannotBeSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := wires(2)
		var got []any
		receiver := startService(t, w[1], collecting("any", &got))
		sender := startService(t, w[0], func(_ context.Context, n *netsim.Node) error {
			c := netsim.Listen[any](n, "any")
			testenv.WantError(t, c.SendTo(1, make([]byte, 1<<20)), "the limit is 1048576")
			testenv.WantError(t, c.SendTo(1, renewal{}), "not registered")
			return c.SendTo(1, "fine")
		})
		sender.wait()
		sender.reported(`peer 1 on "any": the message is too large`, "not registered")
		receiver.stop()
		testenv.Same(t, "received", got, []any{"fine"})
	})
}

// A slowReader takes a packet at each tick, and counts them up to the first short one.
type slowReader struct {
	netsim.Transport
	ticks <-chan time.Time
	count atomic.Int64
}

func (r *slowReader) awaitShort(ctx context.Context) error {
	for range r.ticks {
		if packet, err := r.Recv(ctx); err != nil || len(packet) < 1000 {
			return err
		}
		r.count.Add(1)
	}
	return nil
}

// What tcpnet has taken cannot be overtaken, so it must take little.
func TestALeaseOvertakesBulkOnTCP(t *testing.T) {
	addrs := freeAddresses(2)
	var members [2]*tcpnet.Transport
	for i := range members {
		tr, err := tcpnet.Listen(addrs, i, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer tr.Close()
		members[i] = tr
	}
	ticker := time.NewTicker(2 * time.Millisecond)
	defer ticker.Stop()
	reader := &slowReader{Transport: members[1], ticks: ticker.C}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	arrived := make(chan error, 1)
	go func() {
		defer cancel()
		arrived <- reader.awaitShort(ctx)
		_ = members[1].Close() // so that the sender need not drain
	}()

	var before int64
	err := netsim.Serve(ctx, members[0], func(ctx context.Context, n *netsim.Node) error {
		files, file := netsim.Listen[[]byte](n, "bulk"), make([]byte, 60_000)
		for reader.count.Load() < 20 && n.Sleep(ctx, 10*time.Millisecond) == nil {
			for range 70 { // a whole queue
				_ = files.SendTo(1, file)
			}
		}
		err := netsim.Listen[int](n, "lease").SendTo(1, 0)
		before = reader.count.Load()
		<-ctx.Done()
		return err
	})
	if err := errors.Join(err, <-arrived); err != nil {
		t.Fatal(err)
	}
	// Two socket buffers hold up to 18 of these, and the receiving transport 17.
	if ahead := reader.count.Load() - before; ahead > 45 {
		t.Errorf("the lease waited for %d bulk packets", ahead)
	}
}
