package netsim_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"io"
	"net"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/tcpnet"
)

// A renewal is a message of the size that a lease sends.
type renewal struct {
	Hops        int
	Token       int64
	Incarnation uint64
	Name        string
}

var firstRenewal = renewal{Token: 1 << 50, Incarnation: 1 << 63, Name: "billing"}

// BenchmarkServeHop passes one message to and fro on 127.0.0.1. An op is one hop.
func BenchmarkServeHop(b *testing.B) {
	b.Run("impl=baseline", func(b *testing.B) {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			b.Fatal(err)
		}
		defer l.Close()
		var g errgroup.Group
		for self, connect := range []func() (net.Conn, error){
			func() (net.Conn, error) { return net.Dial("tcp", l.Addr().String()) }, l.Accept,
		} {
			g.Go(func() error {
				conn, err := connect()
				if err != nil {
					return err
				}
				defer conn.Close()
				send, recv := bareGob(conn)
				return rally(b, self, send, recv)
			})
		}
		if err := g.Wait(); err != nil {
			b.Fatal(err)
		}
	})
	b.Run("impl=netsim", func(b *testing.B) {
		addrs := freeAddresses(2)
		g, ctx := errgroup.WithContext(b.Context())
		listening := make(chan struct{})
		for self := range addrs {
			t, err := tcpnet.Listen(addrs, self, nil)
			if err != nil {
				b.Fatal(err)
			}
			defer t.Close()
			g.Go(func() error {
				return netsim.Serve(ctx, t, func(ctx context.Context, n *netsim.Node) error {
					c := netsim.Listen[renewal](n, "hop")
					if self == 1 {
						close(listening)
					}
					<-listening
					return rally(b, self, func(m renewal) error { return c.SendTo(1-self, m) }, func() (renewal, error) {
						m, err := c.Recv(ctx)
						return m.Body, err
					})
				})
			})
		}
		if err := g.Wait(); err != nil {
			b.Fatal(err)
		}
	})
}

// rally is one of two players. The first two hops connect, and are not timed.
func rally(b *testing.B, self int, send func(renewal) error, recv func() (renewal, error)) error {
	last := 2 + b.N + b.N%2
	if self == 0 {
		defer b.StopTimer()
		if err := send(firstRenewal); err != nil {
			return err
		}
	}
	for {
		m, err := recv()
		m.Hops++
		if err != nil || m.Hops == last {
			return err
		}
		if m.Hops == 2 {
			b.ResetTimer()
		}
		if err := send(m); err != nil || m.Hops == last-1 {
			return err
		}
	}
}

// bareGob sends one gob stream each way, so types are described only once. Each
// message has its length before it, and takes one write.
func bareGob(conn net.Conn) (send func(renewal) error, recv func() (renewal, error)) {
	var out, in bytes.Buffer
	encoder, decoder, reader := gob.NewEncoder(&out), gob.NewDecoder(&in), bufio.NewReader(conn)
	send = func(m renewal) error {
		out.Reset()
		out.WriteString("size")
		if err := encoder.Encode(m); err != nil {
			return err
		}
		binary.BigEndian.PutUint32(out.Bytes(), uint32(out.Len()-4))
		_, err := conn.Write(out.Bytes())
		return err
	}
	frame := make([]byte, 1<<10)
	recv = func() (m renewal, err error) {
		if _, err := io.ReadFull(reader, frame[:4]); err != nil {
			return m, err
		}
		body := frame[:binary.BigEndian.Uint32(frame)]
		if _, err := io.ReadFull(reader, body); err != nil {
			return m, err
		}
		in.Write(body)
		err = decoder.Decode(&m)
		return m, err
	}
	return send, recv
}
