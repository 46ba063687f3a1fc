// Crawl finds the broken links of a site. Its workers share out the URLs by hash, and
// termination.Walk tells them when the last page is done, even if some of them die.
//
//	go run ./examples/crawl                            # a small site that it serves itself
//	go run ./examples/crawl -url http://127.0.0.1:8080 # yours
//	go run ./examples/crawl -kill                      # three processes, of which one is killed
//
// As one replica of a service that crawls once a day, with a secret in CRAWL_SECRET:
//
//	crawl -peers a:7000,b:7000,c:7000 -self 0 -state /var/lib/crawl -ready :8080 -url https://example.com
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http/httptest"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/job"
	"github.com/parley/parley/topology"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	if err := run(ctx, os.Args[1:], os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "crawl:", err)
		os.Exit(1)
	}
}

type options struct {
	start        *url.URL
	kill         bool
	every, lease time.Duration
	replica
}

func run(ctx context.Context, args []string, out, log io.Writer) error {
	o, err := parse(args, out)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return nil
	case err != nil:
		return err
	case o.kill:
		return showKill(ctx, out, log)
	case o.start == nil:
		server := httptest.NewServer(demoSite())
		defer server.Close()
		o.start = &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}
	}
	site := newSite(canonical(o.start))
	defer site.client.CloseIdleConnections()
	c := &crawler{
		start: site.start.String(), every: o.every, lease: o.lease, fetch: site.visit,
		publish: func(pages map[string]page) error { return report(out, pages, site.start) },
		log:     slog.New(slog.NewTextHandler(log, nil)),
	}
	if o.peers != nil {
		c.log = c.log.With("replica", o.self)
		return o.serve(ctx, c)
	}
	return crawlOnce(ctx, c)
}

const workers = 4

// crawlOnce has workers in this process in place of replicas, and needs no leader.
func crawlOnce(ctx context.Context, c *crawler) error {
	var outcome error
	_, err := netsim.Run(ctx, topology.Complete(workers), func(ctx context.Context, n *netsim.Node) error {
		j := c.join(ctx, n, job.AtLeast(workers), job.Timeout(20*time.Second)) // none can die alone
		if n.Index() == 0 {
			outcome = c.crawl(ctx, j, "")
			n.Stop()
		}
		_, err := n.Select(ctx) // until the run ends
		return err
	})
	if err != nil {
		return err
	}
	return outcome
}

func parse(args []string, help io.Writer) (*options, error) {
	o := new(options)
	flags := flag.NewFlagSet("crawl", flag.ContinueOnError)
	flags.Func("url", "start at this `address`, and stay on its host (default a built-in site)", func(s string) (err error) {
		o.start, err = url.Parse(s)
		if err != nil || !isWeb(o.start) {
			return errors.New("want an address that begins with http:// or https://")
		}
		return nil
	})
	flags.BoolVar(&o.kill, "kill", false, "crawl the built-in site with three processes, and kill one on the way")
	flags.Func("peers", "be one replica of a service: every replica's host:port, as a `list` with commas", func(s string) error {
		o.peers = strings.Split(strings.ReplaceAll(s, " ", ""), ",")
		return nil
	})
	flags.IntVar(&o.self, "self", -1, "this replica's `index` in -peers, from 0")
	flags.StringVar(&o.state, "state", "", "a `directory` that survives this replica's restarts")
	flags.StringVar(&o.ready, "ready", "", "the `address` at which this replica answers GET /ready")
	flags.DurationVar(&o.every, "every", 24*time.Hour, "how often the service crawls")
	flags.DurationVar(&o.lease, "lease", 5*time.Second, "about how long a crashed leader takes to replace")
	flags.SetOutput(io.Discard)
	err := flags.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		flags.SetOutput(help)
		flags.PrintDefaults()
	}
	if err != nil {
		return nil, err
	}
	return o, o.check(flags)
}

func (o *options) check(flags *flag.FlagSet) error {
	ofReplica := false
	flags.Visit(func(f *flag.Flag) { ofReplica = ofReplica || f.Name != "url" && f.Name != "kill" })
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; see -help", flags.Arg(0))
	case o.kill && flags.NFlag() > 1:
		return errors.New("-kill takes no other flag")
	case ofReplica && (o.peers == nil || o.self < 0 || o.state == "" || o.start == nil):
		return errors.New("a replica needs all of -peers, -self, -state and -url")
	case o.every <= 0:
		return errors.New("-every must be above 0")
	}
	return nil
}
