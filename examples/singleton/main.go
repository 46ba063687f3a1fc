// Singleton keeps a job running on one of several replicas, with no server to
// decide which. Each write of the job carries a fencing token.
//
// With no flags it starts three replicas on 127.0.0.1, kills the leader, and shows what
// follows. As one replica of a real deployment:
//
//	singleton -peers a:7000,b:7000,c:7000 -self 0 -state /var/lib/singleton \
//		-ready :8080 -cert a.pem -key a-key.pem -ca ca.pem
//
// Without -cert, -key and -ca, anyone who can reach a replica's port is a member.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	if err := run(ctx, os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "singleton:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, w io.Writer) (err error) {
	if len(args) == 0 {
		return demo(ctx, w, time.Second)
	}
	r := replica{log: slog.New(slog.NewTextHandler(w, nil))}
	flags := flag.NewFlagSet("singleton", flag.ExitOnError)
	peers := flags.String("peers", "", "every replica's host:port, as a `list` with commas; the same on all")
	flags.IntVar(&r.self, "self", -1, "this replica's `index` in -peers, from 0")
	flags.StringVar(&r.state, "state", "", "a `directory` that survives this replica's restarts")
	flags.DurationVar(&r.lease, "lease", 5*time.Second, "about how long a crashed leader takes to replace")
	flags.StringVar(&r.ready, "ready", "", "the `address` at which to answer GET /ready")
	flags.StringVar(&r.ledger, "ledger", "", "the `URL` to which the job posts; without it, the job only logs")
	cert := flags.String("cert", "", "this replica's certificate, as a PEM `file`")
	key := flags.String("key", "", "the certificate's key, as a PEM `file`")
	ca := flags.String("ca", "", "the authority of all replicas' certificates, as a PEM `file`")
	switch err := flags.Parse(args); {
	case err != nil:
		return err
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case *peers == "" || r.self < 0 || r.state == "":
		return errors.New("a replica needs all of -peers, -self and -state")
	}
	for peer := range strings.SplitSeq(*peers, ",") {
		r.peers = append(r.peers, strings.TrimSpace(peer))
	}
	if *cert+*key+*ca != "" {
		r.tls, err = loadTLS(*cert, *key, *ca)
		if err != nil {
			return err
		}
	}
	return r.serve(ctx)
}

func loadTLS(cert, key, ca string) (*tls.Config, error) {
	if cert == "" || key == "" || ca == "" {
		return nil, errors.New("TLS needs all of -cert, -key and -ca")
	}
	pair, err := tls.LoadX509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("-cert and -key: %w", err)
	}
	text, err := os.ReadFile(ca)
	if err != nil {
		return nil, fmt.Errorf("-ca: %w", err)
	}
	authority := x509.NewCertPool()
	if !authority.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("-ca: %s holds no PEM certificate", ca)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: authority}, nil
}
