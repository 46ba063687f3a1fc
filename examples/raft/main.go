// Raft shows how to test a service that crashes. The service is a counter that three
// servers replicate with Raft (Ongaro and Ousterhout, "In Search of an Understandable
// Consensus Algorithm", 2014). It has no snapshots, and its members never change.
//
// To test a service of your own, copy the pattern of scenario.go, which runs the
// cluster under Chaos, and of checker.go, which watches its promises.
//
// Usage:
//
//	raft [-bug vote|reply|commit] [-seeds N | -replay LINE] [-html FILE]
//
// It exits with status 1 if some seed fails, as one should with -bug. To run that
// failure again, give -replay the line from its report or its page, and the same -bug.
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
	"strings"

	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/trace"
)

func main() {
	var planted bug
	flag.Var(&planted, "bug", "plant a `mistake`: vote (not synced), reply (before the sync) or commit (of an older term)")
	seeds := flag.Int("seeds", 5000, "try this many seeds")
	line := flag.String("replay", "", "try no seeds, but repeat the run of this `line`, as in 'explore.Replay(\"...\")'")
	diagram := flag.String("html", "", "write the space-time diagram of a failure to this `file`")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "raft: unexpected argument %q\n", flag.Arg(0))
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *line != "" {
		err = replay(ctx, os.Stdout, planted, *line, *diagram)
	} else {
		err = run(ctx, os.Stdout, planted, *seeds, *diagram)
	}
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
	fmt.Fprintln(w, "Here, give that line to -replay, in single quotes.")
	return errors.Join(errFound, draw(w, diagram, report.WriteHTML))
}

// replay repeats one run, and returns its error. The line is a call of explore.Replay,
// or just the schedule.
func replay(ctx context.Context, w io.Writer, planted bug, line, diagram string) error {
	schedule := strings.TrimPrefix(strings.TrimSpace(line), "explore.Replay")
	schedule = strings.Trim(schedule, `(")`)
	var rec trace.Recorder
	err := scenario(planted, rec.Option())(ctx, explore.Replay(schedule))
	if err == nil {
		fmt.Fprintln(w, "That run keeps every promise. Is -bug the same as in the search?")
	}
	rec.SetTitle(title)
	rec.SetNames(roles...)
	rec.SetReplay(fmt.Sprintf("explore.Replay(%q)", schedule))
	rec.Fail(err)
	return errors.Join(err, draw(w, diagram, rec.WriteHTML))
}

// draw writes a page to the file diagram, if one is named.
func draw(w io.Writer, diagram string, write func(io.Writer) error) error {
	if diagram == "" {
		return nil
	}
	var page bytes.Buffer
	if err := write(&page); err != nil {
		return err
	}
	if err := os.WriteFile(diagram, page.Bytes(), 0o666); err != nil {
		return err
	}
	fmt.Fprintf(w, "Its diagram is in %s.\n", diagram)
	return nil
}
