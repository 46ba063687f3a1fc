// Raft shows how to test a service that crashes. The service is a counter that three
// servers replicate with Raft (Ongaro and Ousterhout, "In Search of an Understandable
// Consensus Algorithm", 2014). It has no snapshots, and its members never change.
//
// To test a service of your own, copy the pattern of scenario.go, which runs the
// cluster under Chaos, and of checker.go, which watches its promises.
//
// Usage:
//
//	raft [-bug vote|reply|commit] [-seeds N] [-html FILE]
//
// It exits with status 1 if some seed fails, as one should with -bug.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"

	"github.com/parley/parley/netsim/explore"
)

func main() {
	var planted bug
	flag.Var(&planted, "bug", "plant a `mistake`: vote (not synced), reply (before the sync) or commit (of an older term)")
	seeds := flag.Int("seeds", 5000, "try this many seeds")
	diagram := flag.String("html", "", "write the space-time diagram of a failure to this `file`")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "raft: unexpected argument %q\n", flag.Arg(0))
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, planted, *seeds, *diagram)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "raft:", err)
		os.Exit(1)
	}
}

var errFound = errors.New("the search found a failure")

func run(ctx context.Context, w io.Writer, planted bug, seeds int, diagram string) error {
	if seeds < 1 {
		return fmt.Errorf("-seeds is %d, and must be at least 1", seeds)
	}
	fmt.Fprintf(w, "Trying %d seeds, each with %v of faults.\n", seeds, storm)
	report := explore.Seeds(ctx, scenario(planted), explore.MaxRuns(seeds), explore.Parallel(runtime.GOMAXPROCS(0)), caption)
	if report.Verdict == explore.Incomplete {
		fmt.Fprintf(w, "No failure in %d runs.\n", report.Runs)
		return report.Err // nil if it made them all
	}
	fmt.Fprintln(w, report)
	if diagram != "" {
		var page bytes.Buffer
		if err := report.WriteHTML(&page); err != nil {
			return err
		}
		if err := os.WriteFile(diagram, page.Bytes(), 0o666); err != nil {
			return err
		}
		fmt.Fprintf(w, "Its diagram is in %s.\n", diagram)
	}
	return errFound
}
