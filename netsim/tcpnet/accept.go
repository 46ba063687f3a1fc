package tcpnet

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	spareStrangers = 64 // connections that may be greeting, beyond one for each member
	spareMembers   = 16 // room for the dead connections of members that have dialed again
	unreadPackets  = 16 // that wait for Recv; after them, senders wait
	acceptPause    = 50 * time.Millisecond
)

func (t *Transport) accept() {
	for {
		socket, err := t.listener.Accept()
		if err != nil { // closed, or out of descriptors for now
			select {
			case <-t.ctx.Done():
				return
			case <-time.After(acceptPause):
				continue
			}
		}
		a := &accepted{socket: socket.(*net.TCPConn)}
		a.ctx, a.cancel = context.WithCancel(t.ctx)
		t.strangers.add(a)
		t.goroutines.Go(func() { t.receive(a) })
	}
}

// receive reads packets from an accepted connection, until it fails. Its errors
// are for the dialer to report: here they may be any stranger's doing.
func (t *Transport) receive(a *accepted) {
	defer a.close()
	defer context.AfterFunc(t.ctx, a.close)()
	var conn net.Conn = a.socket
	if t.tls != nil {
		conn = tls.Server(conn, t.tls)
	}
	err := greet(conn, time.Now().Add(t.timing.silence))
	if !t.strangers.remove(a) || err != nil {
		return
	}
	t.members.add(a)
	defer t.members.remove(a)
	_ = a.socket.SetReadBuffer(socketBuffer) // it works without

	t.goroutines.Go(func() { t.beat(a.ctx, conn) })
	t.read(a.ctx, conn)
}

func (t *Transport) read(ctx context.Context, conn net.Conn) {
	r := bufio.NewReader(&impatient{conn: conn, silence: t.timing.silence})
	invite(conn)
	for {
		packet, err := readPacket(r, conn)
		if err != nil || !put(ctx, t.inbox, packet) {
			return
		}
	}
}

// beat shows the dialer that this end is alive. A failed write does not end the
// connection, which may still hold the last packets of a member that has stopped.
func (t *Transport) beat(ctx context.Context, conn net.Conn) {
	ticker := time.NewTicker(t.timing.beat)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if _, err := conn.Write([]byte{heartbeat}); err != nil {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

// A pool limits a number of connections. When it is full it closes the oldest.
// Refusing the newest would let idle connections keep a member out.
type pool struct {
	limit int
	mu    sync.Mutex
	conns []*accepted
}

// An accepted connection's context ends when it is closed.
type accepted struct {
	socket *net.TCPConn
	ctx    context.Context
	cancel context.CancelFunc
}

func (a *accepted) close() {
	a.cancel()
	a.socket.Close()
}

func (p *pool) add(a *accepted) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.conns) == p.limit {
		p.conns[0].close()
		p.conns = slices.Delete(p.conns, 0, 1)
	}
	p.conns = append(p.conns, a)
}

// remove reports whether a was still in the pool.
func (p *pool) remove(a *accepted) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.conns, a)
	if i >= 0 {
		p.conns = slices.Delete(p.conns, i, i+1)
	}
	return i >= 0
}
