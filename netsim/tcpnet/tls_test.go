package tcpnet

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"testing"
	"time"

	"github.com/parley/parley/internal/test/testenv"
)

func expired(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }

func renamed(c *x509.Certificate) { c.IPAddresses, c.DNSNames = nil, []string{"billing.test"} }

func TestOnlyTheAuthoritysClientsGetIn(t *testing.T) {
	t.Parallel()
	ours, theirs := newAuthority(), newAuthority()
	serverOnly := func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} }
	for _, newest := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		addrs, cfg := testenv.FreeAddresses(2), ours.member()
		cfg.MaxVersion, cfg.ClientAuth = newest, tls.RequestClientCert // which must not weaken it
		tr := start(t, addrs, 0, cfg, patient)
		// These write a packet without waiting to be let in.
		intrude := func(cert tls.Certificate, text string) net.Conn {
			cfg := forDialing(ours.trusting(cert), addrs[0])
			cfg.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &cert, nil }
			conn := tls.Client(dial(t, addrs[0], ""), cfg)
			_, _ = io.WriteString(conn, greeting+"\x00\x00\x00\x03"+text)
			return conn
		}
		awaitClose(t, dial(t, addrs[0], greeting+"\x00\x00\x00\x03bad"))
		for _, cert := range []tls.Certificate{{}, theirs.issue(nil), authority{}.issue(nil), ours.issue(expired), ours.issue(serverOnly)} {
			awaitClose(t, intrude(cert, "bad"))
		}
		intrude(ours.issue(nil), "own")
		if got := testenv.Must(tr.Recv(within(t))); string(got) != "own" {
			t.Errorf("%s let in %q", tls.VersionName(newest), got)
		}
		if cfg.ClientAuth != tls.RequestClientCert || cfg.ClientCAs != nil {
			t.Error("Listen changed the caller's config")
		}
	}
}

func TestSendSaysWhyTLSFailed(t *testing.T) {
	t.Parallel()
	ours, theirs := newAuthority(), newAuthority()
	for _, c := range []struct {
		sender, receiver *tls.Config
		want             string
	}{
		{ours.member(), ours.trusting(theirs.issue(nil)), "unknown authority"},
		{ours.member(), ours.trusting(ours.issue(expired)), "expired"},
		{ours.member(), ours.trusting(ours.issue(renamed)), "127.0.0.1 because"},
		{ours.trusting(ours.issue(expired)), ours.member(), "expired certificate"},
		{ours.member(), nil, "does not look like a TLS handshake"},
		{nil, ours.member(), "TLS authority, or none"},
	} {
		addrs := testenv.FreeAddresses(2)
		start(t, addrs, 1, c.receiver, patient)
		testenv.WantError(t, start(t, addrs, 0, c.sender, patient).Send(within(t), 1, nil), c.want)
	}
}

func TestASharedNameAndRenewedCertificates(t *testing.T) {
	t.Parallel()
	ours := newAuthority()
	cfg := ours.member()
	fresh := func() (*tls.Certificate, error) { return new(ours.issue(renamed)), nil }
	cfg.ServerName, cfg.Certificates, cfg.ClientCAs = "billing.test", nil, cfg.RootCAs.Clone()
	cfg.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return fresh() }
	cfg.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return fresh() }
	addrs := testenv.FreeAddresses(2)
	pass(t, start(t, addrs, 0, cfg, patient), start(t, addrs, 1, cfg, patient), "hello")
}

func TestWeakConfigsAreRefused(t *testing.T) {
	t.Parallel()
	ours := newAuthority()
	for want, edit := range map[string]func(*tls.Config){
		"no RootCAs":       func(c *tls.Config) { c.RootCAs = nil },
		"ClientCAs differ": func(c *tls.Config) { c.ClientCAs = newAuthority().member().RootCAs },
		"no certificate":   func(c *tls.Config) { c.Certificates = nil },
		"only one of": func(c *tls.Config) {
			c.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return nil, nil }
		},
		"InsecureSkipVerify": func(c *tls.Config) { c.InsecureSkipVerify = true },
		"GetConfigForClient": func(c *tls.Config) {
			c.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { return nil, nil }
		},
	} {
		cfg := ours.member()
		edit(cfg)
		_, err := Listen([]string{"127.0.0.1:0"}, 0, cfg)
		testenv.WantError(t, err, want)
	}
}

func TestCallbacksComeBeforeCertificates(t *testing.T) {
	t.Parallel()
	ours := newAuthority()
	valid := ours.issue(nil)
	for name, c := range map[string]struct {
		fixed  tls.Certificate
		served *tls.Certificate
	}{
		"renewed":             {ours.issue(expired), &valid},
		"the callback passes": {valid, nil},
	} {
		cfg := ours.trusting(c.fixed)
		cfg.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.served, nil }
		cfg.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &valid, nil }
		addrs := testenv.FreeAddresses(2)
		pass(t, start(t, addrs, 0, cfg, patient), start(t, addrs, 1, cfg, patient), name)
	}
}

func TestAZoneIsNoPartOfTheName(t *testing.T) {
	t.Parallel()
	if got := forDialing(new(tls.Config), "[fe80::1%eth0]:7000").ServerName; got != "fe80::1" {
		t.Errorf("the certificate must name %q", got)
	}
}
