package main

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// writeCertificate makes a certificate for 127.0.0.1 that is its own authority.
func writeCertificate(t *testing.T) (cert, key string) {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certDER, err1 := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	keyDER, err2 := x509.MarshalPKCS8PrivateKey(private)
	cert, key = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	if err := errors.Join(err1, err2,
		os.WriteFile(cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), 0o600),
		os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	return cert, key
}

// untilWorking is a log that ends a context once the job runs.
type untilWorking context.CancelCauseFunc

var errWorking = errors.New("the job ran")

func (stop untilWorking) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("msg=working")) {
		stop(errWorking)
	}
	return len(line), nil
}

func TestTwoReplicasElectOverTLSAndShutDownCleanly(t *testing.T) {
	addrs, err := freeAddresses(2)
	if err != nil {
		t.Fatal(err)
	}
	cert, key := writeCertificate(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	replicas, ctx := errgroup.WithContext(ctx)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	for i := range addrs {
		replicas.Go(func() error {
			return run(ctx, []string{
				"-peers", strings.Join(addrs, ", "), "-self", fmt.Sprint(i), "-state", t.TempDir(), "-lease", "500ms",
				"-cert", cert, "-key", key, "-ca", cert,
			}, untilWorking(stop))
		})
	}
	if err := replicas.Wait(); err != nil || !errors.Is(context.Cause(ctx), errWorking) {
		t.Errorf("they returned %v, after: %v", err, context.Cause(ctx))
	}
}
