package tcpnet

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"time"
)

// After this many failed dials within dialWindow, Send fails at once for the rest
// of it. So a busy sender does not flood a dead peer, or its name server, and a
// quiet one never loses a packet to a peer that has just come back.
//
// A dial that is slow to fail is followed by a whole such window. Otherwise the
// packets for a host that does not answer would leave their queue at one for each
// time-out, and hours of them would stand ahead of the first fresh one.
const (
	dialFailures = 4
	dialWindow   = 100 * time.Millisecond
)

// lookupTime lets a resolver try three name servers twice, for 5 seconds each.
const lookupTime = 30 * time.Second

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
	if !put(ctx, p.turn, struct{}{}) {
		return ctx.Err()
	}
	defer func() { <-p.turn }()
	if err := p.interrupted(ctx); err != nil {
		return err
	}
	if p.link != nil {
		if err := p.link.lag.Wait(ctx, p.link.timing.write); err != nil {
			return cmp.Or(p.interrupted(ctx), fmt.Errorf("it does not take the packets that it has been sent: %w", err))
		}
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

// put sends v on c, unless ctx ends while it waits. Mostly there is room, and a
// select of one case costs a fraction of one of two.
func put[T any](ctx context.Context, c chan<- T, v T) bool {
	select {
	case c <- v:
		return true
	default:
	}
	select {
	case c <- v:
		return true
	case <-ctx.Done():
		return false
	}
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
	if err := l.send(ctx, packet); err != nil {
		l.close()
		p.link = nil
		return cmp.Or(p.interrupted(ctx), err)
	}
	return nil
}

func (p *peer) connect(ctx context.Context) error {
	began := time.Now()
	if began.Sub(p.window) > dialWindow {
		p.window, p.failures = began, 0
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
		if now := time.Now(); now.Sub(began) > dialWindow {
			p.window, p.failures = now, dialFailures
		}
		return err
	}
	p.link = l
	p.transport.goroutines.Go(func() { l.watch(p.transport.ctx) })
	return nil
}

func (p *peer) dial(ctx context.Context) (*link, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.transport.ctx, cancel)()

	conn, err := p.openSocket(ctx)
	if err != nil {
		return nil, err
	}
	l := &link{socket: conn.(*net.TCPConn), conn: conn, timing: p.transport.timing}
	_ = l.socket.SetWriteBuffer(socketBuffer) // it works without
	if p.tls != nil {
		l.conn = tls.Client(conn, p.tls)
	}
	l.out = bufio.NewWriter(l.conn)
	stop := context.AfterFunc(ctx, l.close)
	err = greet(l.conn, time.Now().Add(l.timing.silence))
	cancelled := !stop()
	if cancelled || err != nil {
		l.close()
		return nil, cmp.Or(err, ctx.Err())
	}
	return l, nil
}

// openSocket tries each address of the peer in turn. The look-up has a limit of its
// own, since a resolver waits longer for one dead name server than a dial may take.
func (p *peer) openSocket(ctx context.Context) (net.Conn, error) {
	dialer := &p.transport.dialer
	host, port, _ := net.SplitHostPort(p.addr) // checked by Listen
	if host == "" {
		return dialer.DialContext(ctx, "tcp", p.addr)
	}
	lookup, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	ips, err := dialer.Resolver.LookupIPAddr(lookup, host)
	for _, ip := range ips {
		conn, failure := dialer.DialContext(ctx, "tcp", net.JoinHostPort(ip.String(), port))
		if failure == nil {
			return conn, nil
		}
		err = cmp.Or(err, failure)
	}
	return nil, err
}
