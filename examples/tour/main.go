// Tour runs each part of Parley over jittered links: it elects leaders, computes
// distances by diffusion, routes packets across a cube and defers transfers. It
// checks every result, and prints the messages used beside their bound.
//
//	go run ./examples/tour
//	go run ./examples/tour -graph network.graphml -html network.html
//	go run ./examples/tour -virtual -seed 1
//
// Each stop of the tour is a file, to read or copy on its own.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/parley/parley/examples/graphflag"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/trace"
)

const maxDelay = 2 * time.Millisecond

// sizes says how large the tour's fixed networks are.
type sizes struct{ voters, dimensions int }

var full = sizes{voters: 64, dimensions: 3}

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Args[1:], full, os.Stdout); err != nil {
		log.Fatal("tour: ", err)
	}
}

func run(ctx context.Context, args []string, size sizes, out io.Writer) error {
	flags := flag.NewFlagSet("tour", flag.ContinueOnError)
	graphFile := flags.String("graph", "", "read the general graph from this `file`: GraphML if it ends in .graphml or .xml, else an edge list")
	readGraph := graphflag.Add(flags)
	htmlFile := flags.String("html", "", "write a diagram to this `file`: of the first election, or with -graph of the run on that graph")
	virtual := flags.Bool("virtual", false, "run in virtual time, where one seed gives one result")
	seed := rand.Uint64N(1e6)
	flags.Func("seed", "draw the ids, ports and delays from this `number` (default random)", func(s string) (err error) {
		seed, err = strconv.ParseUint(s, 10, 64)
		if err != nil {
			return errors.New("want a whole number from 0 to 2^64-1")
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
	g, err := readGraph(*graphFile, false)
	if err != nil {
		return err
	}
	general, err := newNetwork(g, *graphFile)
	if err != nil {
		return err
	}

	var page *os.File
	if *htmlFile != "" {
		page, err = os.Create(*htmlFile)
		if err != nil {
			return err
		}
		defer page.Close()
	}

	engine := "live goroutines"
	opts := []netsim.Option{netsim.Seed(seed), netsim.Jitter(0, maxDelay)}
	if *virtual {
		engine, opts = "virtual time", append(opts, netsim.Virtual())
	}
	var rec trace.Recorder
	firstOpts, generalOpts := opts, opts
	if page != nil && *graphFile != "" {
		generalOpts = append(slices.Clone(opts), rec.Option())
	} else if page != nil {
		firstOpts = append(slices.Clone(opts), rec.Option())
	}

	fmt.Fprintf(out, "Parley on %s, links delayed by up to %v, seed %d\n%s\n\n", engine, maxDelay, seed, general.summary)
	t := newTable(out)
	t.add(onComplete(ctx, 5, seed, firstOpts...))
	t.add(onComplete(ctx, size.voters, seed, opts...))
	t.add(onRing(ctx, size.voters, seed, opts...))
	t.add(survey(ctx, general, seed, generalOpts...))
	t.add(crossCube(ctx, 4, size.dimensions, opts...))
	t.add(moveBlocks(ctx, seed, opts...))
	failure := t.finish()

	// The diagram of a failed run is the one most worth having.
	if page != nil {
		if err := cmp.Or(rec.WriteHTML(page), page.Close()); err != nil {
			return errors.Join(failure, err)
		}
		fmt.Fprintf(out, "\nOpen %s in a browser for the diagram.\n", *htmlFile)
	}
	return failure
}
