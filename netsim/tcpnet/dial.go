package tcpnet

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// After this many failed dials within dialWindow, Send fails at once for the rest
// of it. So a busy sender does not flood a dead peer, or its name server, and a
// quiet one never loses a packet to a peer that has just come back.
const (
	dialFailures = 4
	dialWindow   = 100 * time.Millisecond
)

// A peer is the way to another member.
type peer struct {
	transport *Transport
	addr      string
	tls       *tls.Config

	turn     chan struct{} // a lock on the rest, for which a wait can be cancelled
	link     *link
	window   time.Time // when the present dialWindow began
	failures int       // within it
	failure  error     // the last
}

func (p *peer) send(ctx context.Context, packet []byte) error {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := p.interrupted(ctx); err != nil {
		return err
	}
	if p.link != nil {
		err := p.write(ctx, packet)
		if err == nil || errors.Is(err, os.ErrDeadlineExceeded) || p.interrupted(ctx) != nil {
			return err
		}
		// The connection had died, but the peer may be back.
	}
	if err := p.connect(ctx); err != nil {
		return err
	}
	return p.write(ctx, packet)
}

// interrupted tells whether the caller, or Close, wants Send to stop.
func (p *peer) interrupted(ctx context.Context) error {
	if p.transport.ctx.Err() != nil {
		return net.ErrClosed
	}
	return ctx.Err()
}

func (p *peer) write(ctx context.Context, packet []byte) error {
	l := p.link
	// A packet that is half written spoils the stream, so giving up means closing.
	stop := context.AfterFunc(ctx, l.close)
	l.mu.Lock()
	err := l.write(uint32(len(packet)), packet, p.transport.timing.write)
	l.mu.Unlock()
	if !stop() || err != nil {
		l.close()
		p.link = nil
		return cmp.Or(p.interrupted(ctx), err)
	}
	return nil
}

func (p *peer) connect(ctx context.Context) error {
	if now := time.Now(); now.Sub(p.window) > dialWindow {
		p.window, p.failures = now, 0
	}
	if p.failures == dialFailures {
		return p.failure
	}
	l, err := p.dial(ctx)
	if err != nil {
		if err := p.interrupted(ctx); err != nil {
			return err
		}
		p.failures, p.failure = p.failures+1, err
		return err
	}
	p.link = l
	p.transport.goroutines.Go(func() { l.watch(p.transport.ctx, p.transport.timing) })
	return nil
}

func (p *peer) dial(ctx context.Context) (*link, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.transport.ctx, cancel)()

	dialer := net.Dialer{Deadline: time.Now().Add(p.transport.timing.silence)}
	conn, err := dialer.DialContext(ctx, "tcp", p.addr)
	if err != nil {
		return nil, err
	}
	l := &link{socket: conn.(*net.TCPConn), conn: conn}
	_ = l.socket.SetWriteBuffer(socketBuffer) // it works without
	if p.tls != nil {
		l.conn = tls.Client(conn, p.tls)
	}
	l.out = bufio.NewWriter(l.conn)
	stop := context.AfterFunc(ctx, l.close)
	if err := greet(l.conn, dialer.Deadline); !stop() || err != nil {
		l.close()
		return nil, cmp.Or(err, ctx.Err())
	}
	return l, nil
}

// A link is a connection that this member dialed.
type link struct {
	socket *net.TCPConn
	conn   net.Conn // the socket, or TLS on it

	mu  sync.Mutex // for writing
	out *bufio.Writer
}

// close closes the socket itself, since TLS would first wait to write a farewell.
func (l *link) close() { l.socket.Close() }

func (l *link) write(length uint32, packet []byte, limit time.Duration) error {
	if err := l.conn.SetWriteDeadline(time.Now().Add(limit)); err != nil {
		return err
	}
	return writeFrame(l.out, length, packet)
}

// watch answers the peer's beats, and closes the link when they stop. Only a
// reader learns that the peer has gone: a write to a dead connection succeeds once.
func (l *link) watch(ctx context.Context, timing timing) {
	gone := make(chan struct{})
	defer close(gone)
	defer l.close()
	// Closing outright would answer the next beat with a reset, which destroys the
	// packets still on their way. So say that no more will come, and let the peer close.
	defer context.AfterFunc(ctx, func() {
		_ = l.socket.CloseWrite() // fails only if the link is dead already
		select {
		case <-gone:
		case <-time.After(timing.linger):
			l.close()
		}
	})()

	beats := impatient{l.conn, timing.silence}
	for buffer := make([]byte, 16); ; {
		if _, err := beats.Read(buffer); err != nil {
			return
		}
		if l.mu.TryLock() { // otherwise a packet is being written, which says as much
			err := l.write(alive, nil, timing.silence)
			l.mu.Unlock()
			if err != nil && ctx.Err() == nil {
				return
			}
		}
	}
}
