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
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"sync/atomic"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/explore"
	"github.com/parley/parley/netsim/machine"
	"github.com/parley/parley/topology"
)

const workers = 3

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
	stall := check(ctx, worker{votesOnce: true})
	fmt.Fprintf(w, "When workers vote once: %v\n\n", stall)
	var page bytes.Buffer
	if err := stall.WriteHTML(&page); err != nil {
		return err
	}
	if diagram != "" {
		if err := os.WriteFile(diagram, page.Bytes(), 0o666); err != nil {
			return err
		}
	}

	proof := check(ctx, worker{})
	fmt.Fprintf(w, "When they vote until they hear: %v\n\n", proof)
	if proof.Verdict != explore.Holds {
		return errors.New("the mended protocol does not hold")
	}

	outcomes, err := live(ctx)
	if err == nil {
		fmt.Fprintln(w, "Live, with a third of the messages lost:", outcomes)
	}
	return err
}

// check visits every state of a coordinator and copies of w.
func check(ctx context.Context, w worker) explore.Report {
	s := explore.System[verdict]{
		Graph:   topology.Complete(1 + workers),
		Links:   explore.Unreliable,
		Nodes:   []machine.Machine[verdict]{new(coordinator)},
		Monitor: &auditor{waiting: workers},
	}
	for range workers {
		s.Nodes = append(s.Nodes, new(w))
	}
	return explore.States(ctx, s, explore.MaxCrashes(1), explore.MaxRestarts(1), explore.CrashOnly(0),
		explore.Caption("Two-phase commit stalls", "coordinator"))
}

// live commits one transaction on real goroutines, and returns each worker's outcome.
func live(ctx context.Context) ([]verdict, error) {
	outcomes := make([]verdict, workers)
	var done atomic.Int32
	_, err := netsim.Run(ctx, topology.Complete(1+workers), func(ctx context.Context, n *netsim.Node) error {
		conn := netsim.Listen[verdict](n, "commit")
		if n.Index() == 0 {
			return machine.Drive(ctx, n, conn, new(coordinator)) // it answers until the run stops
		}
		w := &worker{vote: commit}
		err := machine.Drive(ctx, n, conn, w)
		outcomes[n.Index()-1] = w.outcome
		if done.Add(1) == workers {
			n.Stop()
		}
		return err
	}, netsim.Drop(1.0/3))
	return outcomes, err
}
