package tcpnet

import (
	"crypto/tls"
	"errors"
	"net"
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
	case len(cfg.Certificates) == 0 && (cfg.GetCertificate == nil || cfg.GetClientCertificate == nil):
		return nil, errors.New("the TLS config has no certificate: set Certificates, or both GetCertificate and GetClientCertificate")
	case cfg.InsecureSkipVerify:
		return nil, errors.New("the TLS config has InsecureSkipVerify, so anyone could pose as a member: if the certificates do not name the hosts, set ServerName to a name that they share")
	case cfg.GetConfigForClient != nil:
		return nil, errors.New("the TLS config has GetConfigForClient, which would replace the check of clients: to renew certificates, use GetCertificate and GetClientCertificate")
	}
	cfg = cfg.Clone()
	cfg.ClientAuth, cfg.ClientCAs = tls.RequireAndVerifyClientCert, cfg.RootCAs
	cfg.SessionTicketsDisabled = true // so that every connection shows a certificate
	return cfg, nil
}

func forDialing(cfg *tls.Config, addr string) *tls.Config {
	if cfg == nil || cfg.ServerName != "" {
		return cfg
	}
	cfg = cfg.Clone()
	cfg.ServerName, _, _ = net.SplitHostPort(addr) // checked by Listen
	return cfg
}
