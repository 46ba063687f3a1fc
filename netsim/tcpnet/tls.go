package tcpnet

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"strings"
)

// mutual returns a copy of cfg under which each end verifies the other against
// RootCAs, or nil for nil.
func mutual(cfg *tls.Config) (*tls.Config, error) {
	switch {
	case cfg == nil:
		return nil, nil
	case cfg.RootCAs == nil:
		return nil, errors.New("the TLS config has no RootCAs: set it to the cluster's authority, or any public certificate would make its holder a member")
	case cfg.ClientCAs != nil && !cfg.ClientCAs.Equal(cfg.RootCAs):
		return nil, errors.New("the TLS config's ClientCAs differ from its RootCAs: members are both clients and servers, so set RootCAs alone")
	case (cfg.GetCertificate == nil) != (cfg.GetClientCertificate == nil):
		return nil, errors.New("the TLS config has only one of GetCertificate and GetClientCertificate: members are both servers and clients, so set both, or one role would never get a renewed certificate")
	case len(cfg.Certificates) == 0 && cfg.GetCertificate == nil:
		return nil, errors.New("the TLS config has no certificate: set Certificates, or both GetCertificate and GetClientCertificate")
	case cfg.InsecureSkipVerify:
		return nil, errors.New("the TLS config has InsecureSkipVerify, so anyone could pose as a member: if the certificates do not name the hosts, set ServerName to a name that they share")
	case cfg.GetConfigForClient != nil:
		return nil, errors.New("the TLS config has GetConfigForClient, which would replace the check of clients: to renew certificates, use GetCertificate and GetClientCertificate")
	}
	cfg = cfg.Clone()
	cfg.ClientAuth, cfg.ClientCAs = tls.RequireAndVerifyClientCert, cfg.RootCAs
	cfg.SessionTicketsDisabled = true // so that every connection shows a certificate
	if cfg.GetCertificate != nil && len(cfg.Certificates) > 0 {
		preferCallback(cfg)
	}
	return cfg, nil
}

// preferCallback makes a server ask GetCertificate first. Left to itself, crypto/tls
// serves Certificates to a client that names no host, as one that dials an IP does.
func preferCallback(cfg *tls.Config) {
	get, fixed := cfg.GetCertificate, &cfg.Certificates[0]
	cfg.Certificates = nil
	cfg.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		renewed, err := get(hello)
		return cmp.Or(renewed, fixed), err
	}
}

func forDialing(cfg *tls.Config, addr string) *tls.Config {
	if cfg == nil || cfg.ServerName != "" {
		return cfg
	}
	cfg = cfg.Clone()
	host, _, _ := net.SplitHostPort(addr)         // checked by Listen
	cfg.ServerName, _, _ = strings.Cut(host, "%") // no certificate names the zone of an IPv6 address
	return cfg
}
