// Singleton keeps a job running on one of several replicas, with no server to
// decide which. Each write of the job carries a fencing token.
//
// With no flags it starts three replicas on 127.0.0.1, kills the leader, and shows what
// follows. As one replica of a real deployment:
//
//	export SECRET=... # the same on all, such as from: openssl rand -hex 32
//	singleton -peers a:7000,b:7000,c:7000 -self 0 -state /var/lib/singleton -ready :8080
//
// While the secret is being changed, OTHER_SECRET holds one that is accepted too.
package main

import (
	"context"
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

// secretVariable is in the environment, since other users can read a command line.
const secretVariable = "SECRET"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	if err := run(ctx, os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "singleton:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, w io.Writer) error {
	if len(args) == 0 {
		return demo(ctx, w, time.Second)
	}
	r := replica{secret: os.Getenv(secretVariable), otherSecret: os.Getenv("OTHER_SECRET"), log: slog.New(slog.NewTextHandler(w, nil))}
	flags := flag.NewFlagSet("singleton", flag.ExitOnError)
	peers := flags.String("peers", "", "every replica's host:port, as a `list` with commas; the same on all")
	flags.IntVar(&r.self, "self", -1, "this replica's `index` in -peers, from 0")
	flags.StringVar(&r.state, "state", "", "a `directory` that survives this replica's restarts")
	flags.DurationVar(&r.lease, "lease", 5*time.Second, "about how long a crashed leader takes to replace")
	flags.StringVar(&r.ready, "ready", "", "the `address` at which to answer GET /ready and GET /status")
	flags.StringVar(&r.ledger, "ledger", "", "the `URL` to which the job posts; without it, the job only logs")
	switch err := flags.Parse(args); {
	case err != nil:
		return err
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case *peers == "" || r.self < 0 || r.state == "":
		return errors.New("a replica needs all of -peers, -self and -state")
	case r.secret == "":
		return errors.New("a replica needs the secret that all share, in " + secretVariable)
	}
	for peer := range strings.SplitSeq(*peers, ",") {
		r.peers = append(r.peers, strings.TrimSpace(peer))
	}
	return r.serve(ctx)
}
