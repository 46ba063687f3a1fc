// Findbug shows package explore finding an ordering bug that a thousand jittered
// runs miss, and then proving the correction.
//
// The protocol is a look-aside cache. A reader fetches a value and fills the
// cache with it; a writer stores a new one and then invalidates the cache. If
// the reader's two hops take longer than the writer's four, the old value lands
// after the invalidation, and stays.
//
// Usage:
//
//	findbug [-html FILE]
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/trace"
)

func main() {
	diagram := flag.String("html", "", "write the space-time diagram of the failing run to this `file`")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "findbug: unexpected argument %q\n", flag.Arg(0))
		flag.Usage()
		os.Exit(2)
	}
	if err := run(context.Background(), os.Stdout, *diagram); err != nil {
		fmt.Fprintln(os.Stderr, "findbug:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, w io.Writer, diagram string) error {
	const runs = 1000
	jittered := scenario(false, netsim.Virtual(), netsim.Jitter(time.Millisecond, 2500*time.Microsecond))
	failed := 0
	for seed := range uint64(runs) {
		if err := jittered(ctx, netsim.Seed(seed)); errors.Is(err, errStale) {
			failed++
		} else if err != nil {
			return err
		}
	}
	fmt.Fprintf(w, "With 1 to 2.5 ms of jitter: %d of %d runs fail.\n\n", failed, runs)

	found := explore.Exhaust(ctx, scenario(false), explore.Caption("A look-aside cache goes stale", roles...))
	fmt.Fprintf(w, "Under every schedule: %v\n\n", found)
	if found.Verdict != explore.Fails {
		return errors.New("the bug was not found")
	}
	if err := show(ctx, w, found, diagram); err != nil {
		return err
	}

	fixed := explore.Exhaust(ctx, scenario(true))
	fmt.Fprintf(w, "\nWhen the cache refuses versions that it has seen invalidated: %v\n", fixed)
	if fixed.Verdict != explore.Holds {
		return errors.New("the correction does not hold")
	}
	return nil
}

// show replays a failure, prints its transcript, and draws it if asked.
func show(ctx context.Context, w io.Writer, found explore.Report, diagram string) error {
	var recorder trace.Recorder
	err := scenario(false, recorder.Option())(ctx, explore.Replay(found.Schedule))
	if !errors.Is(err, errStale) {
		return errors.Join(errors.New("the replay did not show the bug"), err)
	}
	recorder.SetNames(roles...)
	fmt.Fprintln(w, "That run:")
	if err := recorder.WriteText(w); err != nil {
		return err
	}
	if diagram == "" {
		fmt.Fprintln(w, "Add -html FILE for its diagram.")
		return nil
	}
	var page bytes.Buffer
	if err := found.WriteHTML(&page); err != nil {
		return err
	}
	if err := os.WriteFile(diagram, page.Bytes(), 0o666); err != nil {
		return err
	}
	fmt.Fprintf(w, "Its diagram is in %s.\n", diagram)
	return nil
}
