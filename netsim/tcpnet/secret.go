package tcpnet

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"math/big"
	"strings"
	"time"
)

const minSecret = 16 // bytes

// Members of different releases must derive the same keys and names.
const (
	secretSalt    = "parley tcpnet secret 1"
	authorityName = "authority.parley.invalid"
	memberName    = "member.parley.invalid"
)

// Secret returns a config for [Listen] under which only those who know the secret
// are members. It is mutual TLS 1.3 with keys that are derived from the secret, so
// it needs no files or host names, and nothing expires.
//
// A secret has at least 16 bytes, not counting white space around it, which is
// ignored. Make it at random, as with "openssl rand -hex 32": whoever reaches the
// port can test guesses at leisure. Give each cluster its own.
//
// Members that use one of the accepted secrets get in too; an empty one is skipped.
// So to change the secret of a running cluster, roll out Secret(old, new), then
// Secret(new, old), and then Secret(new).
func Secret(secret string, accepted ...string) (*tls.Config, error) {
	authority, err := deriveAuthority(secret)
	if err != nil {
		return nil, fmt.Errorf("tcpnet: the secret: %w", err)
	}
	member, err := deriveCertificate(secret, memberTemplate(), &authority)
	if err != nil {
		return nil, fmt.Errorf("tcpnet: the secret: %w", err)
	}
	roots := x509.NewCertPool()
	roots.AddCert(authority.Leaf)
	for _, other := range accepted {
		if trimSecret(other) == "" {
			continue
		}
		authority, err := deriveAuthority(other)
		if err != nil {
			return nil, fmt.Errorf("tcpnet: an accepted secret: %w", err)
		}
		roots.AddCert(authority.Leaf)
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{member},
		RootCAs:      roots,
		ServerName:   memberName,
	}, nil
}

// trimSecret removes what an editor or a shell puts around a secret in a file.
func trimSecret(secret string) string {
	return strings.TrimSpace(strings.TrimPrefix(secret, "\ufeff"))
}

func deriveAuthority(secret string) (tls.Certificate, error) {
	template := lastingTemplate(authorityName)
	template.IsCA = true
	template.BasicConstraintsValid = true
	template.KeyUsage = x509.KeyUsageCertSign
	return deriveCertificate(secret, template, nil)
}

func memberTemplate() *x509.Certificate {
	template := lastingTemplate(memberName)
	template.DNSNames = []string{memberName}
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	return template
}

// lastingTemplate describes a certificate that is valid whatever a host's clock says.
func lastingTemplate(name string) *x509.Certificate {
	return &x509.Certificate{
		SerialNumber: big.NewInt(1),
		Subject:      pkix.Name{CommonName: name},
		NotBefore:    time.Date(1950, 1, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:     time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), // "no expiry" in RFC 5280
	}
}

// deriveCertificate makes a certificate whose key follows from the secret and the
// template's name. With no issuer it signs itself.
func deriveCertificate(secret string, template *x509.Certificate, issuer *tls.Certificate) (tls.Certificate, error) {
	secret = trimSecret(secret)
	if len(secret) < minSecret {
		return tls.Certificate{}, fmt.Errorf("it has %d bytes, and needs at least %d: make one with \"openssl rand -hex 32\"", len(secret), minSecret)
	}
	seed, err := hkdf.Key(sha256.New, []byte(secret), []byte(secretSalt), template.Subject.CommonName, ed25519.SeedSize)
	if err != nil {
		return tls.Certificate{}, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
