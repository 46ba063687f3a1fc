// Crawl finds the broken links of a site. Workers share out its URLs by hash, so
// none of them can see that the last page is done: termination.Diffuse tells them.
//
//	go run ./examples/crawl                            # a small site that it serves itself
//	go run ./examples/crawl -url http://127.0.0.1:8080 # yours
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http/httptest"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		log.Fatal("crawl: ", err)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("crawl", flag.ContinueOnError)
	var start *url.URL
	flags.Func("url", "start at this `address`, and stay on its host (default a built-in site)", func(s string) (err error) {
		start, err = url.Parse(s)
		if err != nil || !isWeb(start) {
			return errors.New("want an address that begins with http:// or https://")
		}
		return nil
	})
	flags.SetOutput(io.Discard)
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		flags.SetOutput(out)
		flags.PrintDefaults()
		return nil
	} else if err != nil {
		return err
	} else if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see -help", flags.Arg(0))
	}
	if start == nil {
		server := httptest.NewServer(demoSite())
		defer server.Close()
		start = &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}
	}
	start = canonical(start)

	site := newSite(start)
	defer site.client.CloseIdleConnections()
	pages, err := crawl(ctx, site)
	if err != nil {
		return err
	}
	if err := pages[start.String()].err; err != nil {
		return fmt.Errorf("%s: %w", start.Redacted(), err)
	}
	return report(out, pages, start.ResolveReference(&url.URL{Path: "/"}).String())
}

// report lists each broken link, with the pages that have it.
func report(out io.Writer, pages map[string]*page, home string) error {
	short := func(address string) string {
		if path, ok := strings.CutPrefix(address, home); ok {
			return "/" + path
		}
		return address
	}
	var text strings.Builder
	broken := 0
	for _, address := range slices.Sorted(maps.Keys(pages)) {
		if p := pages[address]; p.err != nil {
			broken++
			fmt.Fprintf(&text, "%q: %v\n", short(address), p.err)
			for _, from := range slices.Sorted(slices.Values(p.linkedFrom)) {
				fmt.Fprintf(&text, "  linked from %q\n", short(from))
			}
		}
	}
	_, err := fmt.Fprintf(out, "%s%d checked, %d broken\n", &text, len(pages), broken)
	return err
}
