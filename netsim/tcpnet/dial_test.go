package tcpnet

import (
	"context"
	"errors"
	"io"
	"net"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/parley/parley/internal/test/testenv"
)

// slowResolver asks only a name server of the test's own, for which every name is
// 127.0.0.1. The answers come after delay, as they do when the first server is dead.
func slowResolver(t *testing.T, delay time.Duration) *net.Resolver {
	server := testenv.Must(net.ListenPacket("udp", "127.0.0.1:0"))
	var serving sync.WaitGroup
	t.Cleanup(func() {
		server.Close()
		serving.Wait()
	})
	serving.Go(func() {
		for buffer := make([]byte, 1500); ; {
			n, client, err := server.ReadFrom(buffer)
			if err != nil {
				return
			}
			answer := answerTo(buffer[:n])
			time.AfterFunc(delay, func() { _, _ = server.WriteTo(answer, client) })
		}
	})
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", server.LocalAddr().String())
	}}
}

func answerTo(query []byte) []byte {
	var m dnsmessage.Message
	if m.Unpack(query) != nil || len(m.Questions) != 1 {
		return nil
	}
	m.Response, m.Authoritative, m.Additionals = true, true, nil
	if q := m.Questions[0]; q.Type == dnsmessage.TypeA {
		m.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class},
			Body:   &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
		}}
	}
	return testenv.Must(m.Pack())
}

func TestALookUpMayTakeLongerThanADial(t *testing.T) {
	t.Parallel()
	addr, conns := impostor(t, greeting)
	addrs := []string{"127.0.0.1:0", strings.Replace(addr, "127.0.0.1", "member.test.", 1)}
	tr := testenv.Must(listen(addrs, 0, settings{timing: hasty, resolver: slowResolver(t, 2*hasty.silence)}))
	defer tr.Close()
	// On a busy machine the dial itself may run out of time.
	for ctx := within(t); tr.Send(ctx, 1, nil) != nil; {
		testenv.Check(t, ctx.Err())
	}
	(<-conns).Close()
}

// The sockets' buffers would hold thousands of these packets.
func TestSendWaitsForAReceiverThatIsBehind(t *testing.T) {
	t.Parallel()
	addrs := testenv.FreeAddresses(2)
	a, b := start(t, addrs, 0, nil, patient), start(t, addrs, 1, nil, patient)
	pass(t, a, b, "connect")
	for ctx := within(t); !a.peers[1].link.invited.Load(); {
		runtime.Gosched()
		testenv.Check(t, ctx.Err())
	}
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	sent := 0
	for ; ; sent++ {
		<-ticker.C
		ctx, cancel := context.WithCancel(t.Context())
		timer := time.AfterFunc(time.Second, cancel)
		err := a.Send(ctx, 1, []byte("stale"))
		timer.Stop()
		cancel()
		if errors.Is(err, context.Canceled) {
			break
		}
		if err != nil || sent == 200 {
			t.Fatalf("after %d packets that nobody read, Send returned %v", sent, err)
		}
	}
	for range sent {
		testenv.Must(b.Recv(within(t)))
	}
	pass(t, a, b, "fresh")
}

func TestAProbeIsAnsweredAfterThePacketsBeforeIt(t *testing.T) {
	t.Parallel()
	addrs := testenv.FreeAddresses(2)
	tr := start(t, addrs, 0, nil, patient)
	conn := dial(t, addrs[0], "PRLT\x01"+"\x00\x00\x00\x02hi"+"\xff\xff\xff\xfe")
	const want = "PRLT\x01" + "\x01\x01"
	got := make([]byte, len(want))
	testenv.Check(t, conn.SetReadDeadline(time.Now().Add(patience)))
	testenv.Must(io.ReadFull(conn, got))
	testenv.Same(t, "written", string(got), want)
	testenv.Same(t, "packets taken in", len(tr.inbox), 1)
}
