// Package tcpnet is a [netsim.Transport] on TCP, with mutual TLS from one
// shared [Secret] or from your own certificates.
package tcpnet

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"

	"github.com/parley/parley/netsim"
)

// A Transport is one member of a cluster. It keeps one connection to each peer
// that it sends to, and dials again when that fails. It is safe for concurrent use.
type Transport struct {
	self     int
	peers    []*peer // nil at self
	timing   timing
	dialer   net.Dialer
	listener net.Listener
	tls      *tls.Config // for accepted connections; nil for none

	strangers pool // accepted connections that have yet to greet
	members   pool // those that have
	inbox     chan []byte

	ctx        context.Context // ends at Close
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
	close      func() error
}

var _ netsim.Transport = (*Transport)(nil)

// Listen listens at addrs[self], and returns that member's transport. It does not
// wait for the others. Every member lists the same members in the same order, each
// as host:port. A name is looked up again at each dial.
//
// The config comes from [Secret], or holds your own certificates. Then both ends of
// every connection must show one from an authority in cfg.RootCAs, which must be set.
// A member's certificate serves it as both client and server, and must name the host
// by which the others dial it, or cfg.ServerName if that is set. To renew it without
// a restart, set both GetCertificate and GetClientCertificate. Listen refuses a cfg
// that could weaken these checks.
//
// A nil cfg is for trials on one machine. It encrypts nothing, and every address
// must be localhost or a loopback address.
func Listen(addrs []string, self int, cfg *tls.Config) (*Transport, error) {
	t, err := listen(addrs, self, settings{tls: cfg, loopback: cfg == nil, timing: standard})
	if err != nil {
		return nil, fmt.Errorf("tcpnet: %w", err)
	}
	return t, nil
}

// ListenPlaintext is [Listen] with no TLS, on any addresses. Anyone who reaches the
// port is a member, so it is for a network that itself encrypts and keeps strangers
// out, such as a service mesh.
func ListenPlaintext(addrs []string, self int) (*Transport, error) {
	t, err := listen(addrs, self, settings{timing: standard})
	if err != nil {
		return nil, fmt.Errorf("tcpnet: %w", err)
	}
	return t, nil
}

type settings struct {
	tls      *tls.Config // nil for none
	loopback bool        // no other address may be bound or dialed
	timing   timing
	resolver *net.Resolver // nil for the system's
}

// check refuses what Listen can tell to be wrong without touching the network.
func (s settings) check(addrs []string, self int) error {
	if err := checkAddresses(addrs, self); err != nil || !s.loopback {
		return err
	}
	for _, addr := range addrs {
		if err := checkLoopback(addr); err != nil {
			return err
		}
	}
	return nil
}

func listen(addrs []string, self int, s settings) (*Transport, error) {
	if err := s.check(addrs, self); err != nil {
		return nil, err
	}
	cfg, err := mutual(s.tls)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Resolver: s.resolver, Timeout: s.timing.silence}
	if s.loopback {
		dialer.Control = stayOnLoopback
	}
	binder := net.ListenConfig{Control: dialer.Control}
	listener, err := binder.Listen(context.Background(), "tcp", addrs[self])
	if err != nil {
		return nil, err
	}
	t := &Transport{
		self: self, peers: make([]*peer, len(addrs)), timing: s.timing, dialer: dialer, listener: listener, tls: cfg,
		strangers: pool{limit: len(addrs) + spareStrangers},
		members:   pool{limit: len(addrs) + spareMembers},
		inbox:     make(chan []byte, unreadPackets),
	}
	for i, addr := range addrs {
		if i != self {
			t.peers[i] = &peer{transport: t, addr: addr, tls: forDialing(cfg, addr), turn: make(chan struct{}, 1)}
		}
	}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.close = sync.OnceValue(t.shutDown)
	t.goroutines.Go(t.accept)
	return t, nil
}

// Members returns this member's index, and the number of members.
func (t *Transport) Members() (self, size int) { return t.self, len(t.peers) }

// Send writes a packet of at most 1 MiB to another member, and dials that member
// first if it has no connection. A nil error does not mean that the packet arrived.
// It waits while the member is behind with earlier packets, so that no stale ones pile
// up on the way. Send gives up when ctx ends, after 30 seconds of looking a name up, after 3 of
// dialing an address, or after 10 of writing.
func (t *Transport) Send(ctx context.Context, to int, packet []byte) error {
	switch {
	case to < 0 || to >= len(t.peers) || to == t.self:
		return fmt.Errorf("tcpnet: member %d of %d has no peer %d", t.self, len(t.peers), to)
	case len(packet) > maxPacket:
		return fmt.Errorf("tcpnet: the packet has %d bytes, and the limit is %d", len(packet), maxPacket)
	}
	if err := t.peers[to].send(ctx, packet); err != nil {
		return fmt.Errorf("tcpnet: member %d at %s: %w", to, t.peers[to].addr, err)
	}
	return nil
}

// Recv waits for the next packet. It fails only with the error of ctx or, after
// Close, with one that wraps [net.ErrClosed].
func (t *Transport) Recv(ctx context.Context) ([]byte, error) {
	if t.ctx.Err() == nil {
		select {
		case packet := <-t.inbox:
			return packet, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-t.ctx.Done():
		}
	}
	return nil, fmt.Errorf("tcpnet: %w", net.ErrClosed)
}

// Close stops listening, waits up to a second for peers to read what was sent to
// them, and closes every connection. Closing twice is harmless.
func (t *Transport) Close() error { return t.close() }

func (t *Transport) shutDown() error {
	t.cancel()
	err := t.listener.Close()
	for _, p := range t.peers {
		if p != nil {
			p.turn <- struct{}{} // after this, no Send starts a goroutine
			<-p.turn
		}
	}
	t.goroutines.Wait()
	return err
}
