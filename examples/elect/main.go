// Elect runs leader elections, and prints their messages and time beside the bounds.
//
// Usage:
//
//	elect [-algorithm NAME] [-n NODES] [-order ORDER] [-jitter DURATION] [-seed N] [-virtual]
//
// An election that takes over a second shows its progress, if standard error is a terminal.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"text/tabwriter"
	"time"

	"github.com/parley/parley/election"
	"github.com/parley/parley/election/adversary"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

func main() {
	c := config{progress: terminal(os.Stderr)}
	flag.StringVar(&c.algorithm, "algorithm", "all", "the `name` of one algorithm, or all")
	flag.IntVar(&c.n, "n", 32, "the number of `nodes`")
	flag.StringVar(&c.order, "order", "random", "the `order` of the ids: random, ascending, descending or bitreversed")
	flag.DurationVar(&c.jitter, "jitter", time.Millisecond, "the longest delay of a message")
	flag.Uint64Var(&c.seed, "seed", 1, "the seed of the ids, the ports and the delays")
	flag.BoolVar(&c.virtual, "virtual", false, "run in virtual time, where the bounds on time apply")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "elect: unexpected argument %q\n", flag.Arg(0))
		flag.Usage()
		os.Exit(2)
	}
	if err := run(context.Background(), os.Stdout, c); err != nil {
		fmt.Fprintln(os.Stderr, "elect:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, w io.Writer, c config) error {
	ids, err := c.ids()
	if err != nil {
		return err
	}
	chosen, err := c.chosen()
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "algorithm\tgraph\tleader\tmessages\tbound\tM(n)\ttime\tbound")
	for i, a := range chosen {
		r, err := c.hold(ctx, a, ids, fmt.Sprintf("%s (%d of %d)", a.name, i+1, len(chosen)))
		if err != nil {
			return err
		}
		graph, lower, took := "ring", "-", r.Stats.Elapsed.Round(10*time.Microsecond).String()
		switch {
		case a.complete:
			graph = "complete"
		case a.rounds:
			graph, took = "synchronous ring", fmt.Sprint("round ", r.Round)
		default:
			lower = fmt.Sprintf("%.1f", adversary.Bound(c.n))
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%s\t%s\t%s\n", a.name, graph, r.Leader, r.Stats.Sent, a.messages(c.n), lower, took, cmp.Or(a.time, "-"))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(w, "\nM(n) is the least that any uniform algorithm sends in its worst case, for n a power of two.")
	if !c.virtual {
		fmt.Fprintln(w, "Live times include computing and coarse timers; the bounds on time are for -virtual.")
	}
	return nil
}

func (c config) hold(ctx context.Context, a algorithm, ids []uint64, title string) (election.Result[uint64], error) {
	var g topology.Graph = topology.Ring(c.n)
	if a.complete {
		g = topology.Shuffle(topology.Complete(c.n), c.seed)
	}
	opts := []netsim.Option{netsim.Seed(c.seed), netsim.Jitter(0, c.jitter), netsim.MaxMessages(maxMessages)}
	if c.virtual {
		opts = append(opts, netsim.Virtual())
	}
	if c.progress != nil {
		count, stop := showProgress(c.progress, title)
		defer stop()
		opts = append(opts, count)
	}
	return election.Run(ctx, g, ids, a.elect, opts...)
}
