package natsnet_test

import (
	"io"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
)

// A proxy stands between hosts and a broker. It keeps one address while brokers
// come and go, so that no host ever dials a port that the test has given up.
type proxy struct {
	listener net.Listener
	cuts     atomic.Int32 // data frames whose acknowledgement is still to be lost
	down, up atomic.Int64 // bytes a second to and from each host, if not 0
	held     sync.Mutex   // while it is locked, nothing reaches a host

	mu     sync.Mutex
	target string
	conns  []net.Conn
}

func startProxy(t *testing.T, target string) *proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	p := &proxy{listener: listener, target: target}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			host, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.relay(host) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		p.point("")
		running.Wait()
	})
	return p
}

func (p *proxy) address() string { return p.listener.Addr().String() }

func (p *proxy) url() string { return "nats://" + p.address() }

// A slowWriter takes as long as a link of some speed would.
type slowWriter struct {
	io.Writer
	speed *atomic.Int64
}

func (w slowWriter) Write(b []byte) (int, error) {
	if speed := w.speed.Load(); speed > 0 {
		time.Sleep(time.Duration(len(b)) * time.Second / time.Duration(speed))
	}
	return w.Writer.Write(b)
}

// A heldWriter waits while a lock is held.
type heldWriter struct {
	io.Writer
	lock *sync.Mutex
}

func (w heldWriter) Write(b []byte) (int, error) {
	w.lock.Lock()
	w.lock.Unlock() //nolint:staticcheck // the wait is all that is wanted
	return w.Writer.Write(b)
}

// point drops every connection, and sends new ones to target, or nowhere.
func (p *proxy) point(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.conns {
		c.Close()
	}
	p.target, p.conns = target, nil
}

func (p *proxy) dial(host net.Conn) *net.TCPConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.target == "" {
		return nil
	}
	broker, err := net.Dial("tcp", p.target)
	if err != nil {
		return nil
	}
	p.conns = append(p.conns, host, broker)
	return broker.(*net.TCPConn)
}

var dataFrame = regexp.MustCompile(`PUB parley\.[^. ]+\.to\.`)

func (p *proxy) relay(host net.Conn) {
	defer host.Close()
	broker := p.dial(host)
	if broker == nil {
		return
	}
	defer broker.Close()
	var answers sync.WaitGroup
	defer answers.Wait()
	answers.Go(func() {
		_, _ = io.Copy(slowWriter{heldWriter{host, &p.held}, &p.down}, broker)
		host.Close()
		_, _ = io.Copy(io.Discard, broker)
	})
	defer broker.CloseWrite() //nolint:errcheck // the broker may be gone
	buffer := make([]byte, 64<<10)
	for {
		n, err := host.Read(buffer)
		if err != nil {
			return
		}
		if p.cuts.Load() > 0 && dataFrame.Match(buffer[:n]) && p.cuts.Add(-1) >= 0 {
			host.Close() // first, so that the frame arrives and its acknowledgement cannot
		}
		if _, err := (slowWriter{broker, &p.up}).Write(buffer[:n]); err != nil {
			return
		}
	}
}
