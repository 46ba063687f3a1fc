package tcpnet

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Overlap(8)
	goleak.VerifyTestMain(m)
}

const patience = 30 * time.Second

// hasty is for tests in which a limit must strike, and patient for those in which none may.
var (
	hasty   = timing{beat: 50 * time.Millisecond, silence: 500 * time.Millisecond, write: 200 * time.Millisecond, linger: 50 * time.Millisecond}
	patient = timing{beat: time.Hour, silence: time.Hour, write: time.Hour, linger: time.Second}
)

func within(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// handedOut keeps a parallel test from listening where another's member is down.
var handedOut sync.Map

func listenAnywhere() net.Listener {
	for {
		l := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
		_, taken := handedOut.LoadOrStore(l.Addr().String(), true)
		if !taken {
			return l
		}
		l.Close()
	}
}

func start(t *testing.T, addrs []string, self int, cfg *tls.Config, timing timing) *Transport {
	t.Helper()
	tr, err := listen(addrs, self, settings{tls: cfg, timing: timing})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tr.Close() })
	return tr
}

// pass checks that one Send is enough, and that its packet is the next to arrive.
func pass(t *testing.T, from, to *Transport, text string) {
	t.Helper()
	if err := from.Send(within(t), to.self, []byte(text)); err != nil {
		t.Fatal(err)
	}
	if got, err := to.Recv(within(t)); err != nil || string(got) != text {
		t.Fatalf("received %.20q and %v, want %.20q", got, err, text)
	}
}

// dial makes a bare connection, and writes text on it.
func dial(t *testing.T, addr, text string) net.Conn {
	conn := testenv.Must(net.Dial("tcp", addr))
	t.Cleanup(func() { conn.Close() })
	_, _ = io.WriteString(conn, text) // it may have been closed already
	return conn
}

func awaitClose(t *testing.T, conn net.Conn) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the connection is still open")
	}
}

// impostor listens, and writes text on each connection, which it then hands over.
func impostor(t *testing.T, text string) (addr string, conns <-chan net.Conn) {
	l := listenAnywhere()
	accepted := make(chan net.Conn, 100)
	t.Cleanup(func() {
		l.Close()
		for conn := range accepted {
			conn.Close()
		}
	})
	go func() {
		defer close(accepted)
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			_, _ = io.WriteString(conn, text)
			accepted <- conn
		}
	}()
	return l.Addr().String(), accepted
}

type authority struct {
	cert *x509.Certificate
	key  ed25519.PrivateKey
}

func newAuthority() authority {
	var a authority
	own := a.issue(func(c *x509.Certificate) {
		c.Subject.CommonName, c.IsCA, c.BasicConstraintsValid, c.KeyUsage = "authority", true, true, x509.KeyUsageCertSign
	})
	return authority{own.Leaf, own.PrivateKey.(ed25519.PrivateKey)}
}

func (a authority) issue(edit func(*x509.Certificate)) tls.Certificate {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "member"},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	if edit != nil {
		edit(template)
	}
	public, private, _ := ed25519.GenerateKey(nil) // never fails
	if a.cert == nil {
		a = authority{template, private}
	}
	der := testenv.Must(x509.CreateCertificate(rand.Reader, template, a.cert, public, a.key))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: testenv.Must(x509.ParseCertificate(der))}
}

// trusting returns a config that trusts a, and shows cert.
func (a authority) trusting(cert tls.Certificate) *tls.Config {
	cfg := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{cert}}
	cfg.RootCAs.AddCert(a.cert)
	return cfg
}

func (a authority) member() *tls.Config { return a.trusting(a.issue(nil)) }
