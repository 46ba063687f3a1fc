package tcpnet

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/transporttest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	for name, cfg := range map[string]*tls.Config{"plain": nil, "TLS": newAuthority().member()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			addrs := testenv.FreeAddresses(3)
			transporttest.Run(t, func(t *testing.T, self, size int) (netsim.Transport, func()) {
				tr, err := Listen(addrs[:size], self, cfg)
				if err != nil {
					t.Fatal(err)
				}
				return tr, func() { tr.Close() }
			})
		})
	}
}

func TestBadArguments(t *testing.T) {
	t.Parallel()
	const here = "127.0.0.1:0"
	taken, _ := impostor(t, "")
	for _, c := range []struct {
		addrs []string
		self  int
		want  string
	}{
		{nil, 0, "no member 0 among 0"},
		{[]string{here}, -1, "no member -1"},
		{[]string{here, ""}, 0, "member 1 is not host:port"},
		{[]string{here, "127.0.0.1"}, 0, "missing port"},
		{[]string{here, "127.0.0.1:70000"}, 0, "invalid port"},
		{[]string{"127.0.0.1:"}, 0, "the port is empty"},
		{[]string{taken, here}, 0, "port 0 cannot be dialed"},
		{[]string{here, " 127.0.0.1:1"}, 0, "has a space"},
		{[]string{here, taken, taken}, 0, "members 1 and 2 have the same address"},
		{[]string{taken}, 0, taken},
	} {
		_, err := Listen(c.addrs, c.self, nil)
		testenv.WantError(t, err, c.want)
	}
	tr := start(t, testenv.FreeAddresses(2), 0, nil, standard)
	for _, to := range []int{-1, 0, 2} {
		testenv.WantError(t, tr.Send(t.Context(), to, nil), "has no peer")
	}
	testenv.WantError(t, tr.Send(t.Context(), 1, make([]byte, maxPacket+1)), "the limit is 1048576")
}

func TestShortestAndLongestPackets(t *testing.T) {
	t.Parallel()
	addrs := testenv.FreeAddresses(2)
	a, b := start(t, addrs, 0, nil, patient), start(t, addrs, 1, nil, patient)
	pass(t, a, b, "")
	pass(t, a, b, strings.Repeat("x", maxPacket))
}

// Members of different releases must understand these bytes.
func TestWireVersion1(t *testing.T) {
	t.Parallel()
	const stream = "PRLT\x01" + "\x00\x00\x00\x02hi" + "\xff\xff\xff\xff"
	addr, conns := impostor(t, "PRLT\x01")
	addrs := append(testenv.FreeAddresses(1), addr)
	tr := start(t, addrs, 0, nil, patient)
	if err := tr.Send(within(t), 1, []byte("hi")); err != nil {
		t.Fatal(err)
	}
	conn := <-conns
	defer conn.Close()
	got := make([]byte, len(stream))
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	testenv.Must(io.ReadFull(conn, got[:len(stream)-4]))
	testenv.Must(conn.Write([]byte{0}))
	testenv.Must(io.ReadFull(conn, got[len(stream)-4:]))
	if string(got) != stream {
		t.Errorf("it wrote %q, want %q", got, stream)
	}

	dial(t, addrs[0], stream+"\x00\x00\x00\x01!")
	for _, want := range []string{"hi", "!"} {
		if got := testenv.Must(tr.Recv(within(t))); string(got) != want {
			t.Errorf("it read %q, want %q", got, want)
		}
	}
}

func TestSendSaysWhatAnswered(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]string{
		"HTTP/1.1 400": `does not speak tcpnet: it began with "HTTP/"`,
		"PRLT\x02":     "version 2",
		"":             "no greeting came",
	} {
		addr, _ := impostor(t, answer)
		tr := start(t, append(testenv.FreeAddresses(1), addr), 0, nil, hasty)
		testenv.WantError(t, tr.Send(within(t), 1, nil), want)
	}
}

func TestBadConnectionsAreClosed(t *testing.T) {
	t.Parallel()
	addrs := testenv.FreeAddresses(2)
	tr := start(t, addrs, 0, nil, hasty)
	var conns []net.Conn
	for _, text := range []string{
		"", "PR", "GET / HTTP/1.1\r\n\r\n", "PRLT\x02\x00\x00\x00\x01!",
		greeting,                           // then half open
		greeting + "\x00\x00\x00\x09cut",   // stalls within a packet
		greeting + "\x7f\xff\xff\xffgiant", // must not be allocated
	} {
		conns = append(conns, dial(t, addrs[0], text))
	}
	for _, conn := range conns {
		awaitClose(t, conn)
	}
	pass(t, start(t, addrs, 1, nil, patient), tr, "the first to get in")
}

// No time limit helps here: it is the number of connections that is limited.
func TestIdleConnectionsMakeRoom(t *testing.T) {
	t.Parallel()
	t.Run("strangers", func(t *testing.T) {
		addrs, cfg := testenv.FreeAddresses(2), newAuthority().member()
		a, b := start(t, addrs, 0, cfg, patient), start(t, addrs, 1, cfg, patient)
		pass(t, a, b, "before")
		link := a.peers[1].link
		for _, addr := range addrs {
			var idle []net.Conn
			for range 30 + a.strangers.limit {
				idle = append(idle, dial(t, addr, ""))
			}
			for _, conn := range idle[:30] {
				awaitClose(t, conn)
			}
		}
		pass(t, b, a, "on a new connection")
		pass(t, a, b, "on the old one")
		if a.peers[1].link != link {
			t.Error("strangers displaced a member's connection")
		}
	})
	t.Run("members", func(t *testing.T) {
		addrs := testenv.FreeAddresses(2)
		a, b := start(t, addrs, 0, nil, patient), start(t, addrs, 1, nil, patient)
		var idle []net.Conn
		for range 30 + b.members.limit {
			idle = append(idle, dial(t, addrs[1], greeting+"\x00\x00\x00\x00"))
			testenv.Must(b.Recv(within(t)))
		}
		for _, conn := range idle[:30] {
			awaitClose(t, conn)
		}
		pass(t, a, b, "after")
	})
}

func TestASilentPeerIsDialedAgain(t *testing.T) {
	t.Parallel()
	addr, conns := impostor(t, greeting)
	tr := start(t, append(testenv.FreeAddresses(1), addr), 0, nil, hasty)
	for range 2 {
		if err := tr.Send(within(t), 1, nil); err != nil {
			t.Fatal(err)
		}
		conn := <-conns
		awaitClose(t, conn)
		conn.Close()
	}
}

func TestAQuietLinkStaysOpen(t *testing.T) {
	t.Parallel()
	addrs, quick := testenv.FreeAddresses(2), standard
	quick.beat, quick.silence = 50*time.Millisecond, time.Second
	a, b := start(t, addrs, 0, nil, quick), start(t, addrs, 1, nil, quick)
	pass(t, a, b, "before")
	link := a.peers[1].link
	ctx, cancel := context.WithTimeout(t.Context(), 3*quick.silence/2)
	defer cancel()
	if got, err := b.Recv(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("received %q and %v from a quiet peer", got, err)
	}
	pass(t, a, b, "after")
	if a.peers[1].link != link {
		t.Error("it had to dial again")
	}
}

func TestTheFirstPacketToARestartedPeerArrives(t *testing.T) {
	t.Parallel()
	addrs := testenv.FreeAddresses(2)
	a := start(t, addrs, 0, nil, patient)
	for range 3 {
		b := start(t, addrs, 1, nil, patient)
		pass(t, a, b, "hello")
		b.Close()
		// Without a write, a must notice and close its end.
		deadline := time.Now().Add(patience)
		for a.peers[1].link.socket.SetNoDelay(true) == nil {
			if time.Now().After(deadline) {
				t.Fatal("the dead connection went unnoticed")
			}
			runtime.Gosched()
		}
	}
}

func TestWritesTimeOut(t *testing.T) {
	t.Parallel()
	addr, _ := impostor(t, greeting)
	stalled := patient
	stalled.write = hasty.write
	tr := start(t, append(testenv.FreeAddresses(1), addr), 0, nil, stalled)
	ctx, packet := within(t), make([]byte, maxPacket)
	var err error
	for err == nil {
		err = tr.Send(ctx, 1, packet)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v, want a time-out", err)
	}
}

func TestABusySenderDoesNotFloodABrokenPeer(t *testing.T) {
	t.Parallel()
	addr, conns := impostor(t, "wrong")
	tr := start(t, append(testenv.FreeAddresses(1), addr), 0, nil, patient)
	began := time.Now()
	for range 90 {
		testenv.WantError(t, tr.Send(t.Context(), 1, nil), "does not speak tcpnet")
	}
	if limit := dialFailures * int(1+time.Since(began)/dialWindow); len(conns) > limit {
		t.Errorf("it dialed %d times, want at most %d", len(conns), limit)
	}
}

func TestABacklogForAMutePeerFailsAtOnce(t *testing.T) {
	t.Parallel()
	addr, conns := impostor(t, "")
	tr := start(t, append(testenv.FreeAddresses(1), addr), 0, nil, hasty)
	for range 20 {
		testenv.WantError(t, tr.Send(t.Context(), 1, nil), "no greeting came")
	}
	if len(conns) > 3 { // it is 1, unless this goroutine is held up
		t.Errorf("%d of 20 packets waited for a dial of their own", len(conns))
	}
}

func TestAContextMattersOnlyDuringItsSend(t *testing.T) {
	t.Parallel()
	addrs := testenv.FreeAddresses(2)
	a, b := start(t, addrs, 0, nil, patient), start(t, addrs, 1, nil, patient)
	pass(t, a, b, "first")
	link := a.peers[1].link
	for range 100 {
		ctx, cancel := context.WithCancel(t.Context())
		err := errors.Join(a.Send(ctx, 1, nil), a.Send(ctx, 1, nil))
		cancel()
		if err != nil || a.peers[1].link != link {
			t.Fatalf("the link did not last: %v", err)
		}
		testenv.Must(b.Recv(within(t)))
		testenv.Must(b.Recv(within(t)))
	}
}

func TestCloseDeliversWhatWasSent(t *testing.T) {
	t.Parallel()
	addrs, beating := testenv.FreeAddresses(2), patient
	beating.beat, beating.linger = time.Millisecond, patience
	a, b := start(t, addrs, 0, nil, beating), start(t, addrs, 1, nil, beating)
	const count = 200
	var sender sync.WaitGroup
	defer sender.Wait()
	sender.Go(func() {
		defer a.Close()
		for range count {
			if err := a.Send(t.Context(), 1, make([]byte, 30_000)); err != nil {
				t.Error(err)
			}
		}
	})
	ctx, slowly := within(t), time.NewTicker(beating.beat)
	defer slowly.Stop()
	for i := range count {
		<-slowly.C
		if _, err := b.Recv(ctx); err != nil {
			t.Fatalf("after %d packets: %v", i, err)
		}
	}
}

func TestCloseEndsEveryCall(t *testing.T) {
	t.Parallel()
	mute, dialed := impostor(t, "")
	deaf, connected := impostor(t, greeting)
	lasting := patient
	lasting.linger = hasty.linger
	tr := start(t, append(testenv.FreeAddresses(1), mute, deaf), 0, nil, lasting)
	ctx, errs := within(t), make(chan error)
	go func() { _, err := tr.Recv(ctx); errs <- err }()
	for to := 1; to <= 2; to++ {
		go func() {
			var err error
			for err == nil {
				err = tr.Send(ctx, to, make([]byte, maxPacket))
			}
			errs <- err
		}()
	}
	defer (<-dialed).Close()
	conn := <-connected
	defer conn.Close()
	testenv.Must(io.ReadFull(conn, make([]byte, 100)))
	if err := errors.Join(tr.Close(), tr.Close()); err != nil {
		t.Error(err)
	}
	for range 3 {
		if err := <-errs; !errors.Is(err, net.ErrClosed) {
			t.Errorf("got %v, want net.ErrClosed", err)
		}
	}
}
