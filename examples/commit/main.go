// Commit checks two-phase commit by its states, on links that lose, repeat and reorder
// messages, with a coordinator that crashes and restarts. It finds a planted stall,
// proves the mended protocol, and then runs the same machines live.
//
// Usage:
//
//	commit [-html FILE]
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/machine"
	"github.com/parley/parley/topology"
)

func main() {
	diagram := flag.String("html", "", "write the diagram of the stall to this `file`")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 {
		log.Fatalf("commit: unexpected argument %q", flag.Arg(0))
	}
	if err := run(context.Background(), os.Stdout, *diagram); err != nil {
		log.Fatal("commit: ", err)
	}
}

func run(ctx context.Context, w io.Writer, diagram string) error {
	faults := []explore.Option{explore.MaxCrashes(1), explore.MaxRestarts(1), explore.CrashOnly(0)}
	stall := explore.States(ctx, system(worker{votesOnce: true}), append(faults, explore.Caption("Two-phase commit stalls", "coordinator"))...)
	fmt.Fprintf(w, "When workers vote once: %v\n\n", stall)
	proof := explore.States(ctx, system(worker{}), faults...)
	fmt.Fprintf(w, "When they vote until they hear: %v\n\n", proof)
	if proof.Verdict != explore.Holds {
		return proof.Err
	}

	// A Scenario calls machine.Drive on each node, as a service would, and the auditor watches.
	if err := system(worker{}).Scenario()(ctx, netsim.Drop(1.0/3)); err != nil {
		return err
	}
	fmt.Fprintln(w, "Live, with a third of the messages lost, all the workers agree.")

	var page bytes.Buffer
	if err := stall.WriteHTML(&page); err != nil || diagram == "" {
		return err
	}
	return os.WriteFile(diagram, page.Bytes(), 0o666)
}

// system returns a coordinator and three copies of w.
func system(w worker) explore.System[verdict] {
	return explore.System[verdict]{
		Graph:   topology.Complete(4),
		Links:   explore.Unreliable,
		Nodes:   []machine.Machine[verdict]{new(coordinator), new(w), new(w), new(w)},
		Monitor: &auditor{waiting: 3},
	}
}
