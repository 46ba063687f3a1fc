package transporttest_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"testing"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/transporttest"
)

// UDP is a transport that sends each packet as one datagram.
type UDP struct {
	Conn  *net.UDPConn
	Self  int
	Peers []*net.UDPAddr
}

func (u UDP) Members() (self, size int) { return u.Self, len(u.Peers) }

func (u UDP) Send(_ context.Context, to int, packet []byte) error {
	_, err := u.Conn.WriteToUDP(packet, u.Peers[to])
	return err
}

func (u UDP) Recv(ctx context.Context) ([]byte, error) {
	defer context.AfterFunc(ctx, func() { _ = u.Conn.SetReadDeadline(time.Now()) })()
	for buffer := make([]byte, 1<<16); ctx.Err() == nil; {
		if n, err := u.Conn.Read(buffer); !errors.Is(err, os.ErrDeadlineExceeded) {
			return bytes.Clone(buffer[:n]), err
		}
		_ = u.Conn.SetReadDeadline(time.Time{}) // an earlier call may have set it
	}
	return nil, ctx.Err()
}

// It runs alone: a process that another test is starting holds on to closed sockets for a moment.
func TestUDP(t *testing.T) {
	skipUnlessLongDatagrams(t)
	peers := freeAddresses(3)
	transporttest.Run(t, func(t *testing.T, self, size int) (netsim.Transport, func()) {
		conn, err := net.ListenUDP("udp", peers[self])
		if err != nil {
			t.Fatal(err)
		}
		return UDP{conn, self, peers[:size]}, func() { conn.Close() }
	})
}

// freeAddresses returns addresses on 127.0.0.1 at which nothing listens.
func freeAddresses(count int) (free []*net.UDPAddr) {
	for range count {
		conn := listen()
		defer conn.Close()
		free = append(free, conn.LocalAddr().(*net.UDPAddr))
	}
	return free
}

func listen() *net.UDPConn {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		log.Fatal(err)
	}
	return conn
}

// Some systems, such as macOS, limit a datagram to less than a transport must carry.
func skipUnlessLongDatagrams(t *testing.T) {
	conn := listen()
	defer conn.Close()
	if _, err := conn.WriteTo(make([]byte, 60_000), conn.LocalAddr()); err != nil {
		t.Skip(err)
	}
}

// A whole transport, with TestUDP as its test.
func Example() {
	a, b := listen(), listen()
	defer a.Close()
	defer b.Close()
	peers := []*net.UDPAddr{a.LocalAddr().(*net.UDPAddr), b.LocalAddr().(*net.UDPAddr)}

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := (UDP{a, 0, peers}).Send(ctx, 1, []byte("hello")); err != nil {
		fmt.Println(err)
	}
	packet, err := UDP{b, 1, peers}.Recv(ctx)
	fmt.Println(string(packet), err)
	// Output: hello <nil>
}
