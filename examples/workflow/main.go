// Workflow replays a workflow under each transfer policy, with and without a
// budget, and compares their time and memory. It reads a WfFormat 1.5 or 1.6
// file, or generates a recursive split workload if it is given none.
//
//	go run ./examples/workflow -bandwidth 200 -svg plot.svg [run.json]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/parley/parley/transfer/replay"
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		log.Fatal("workflow: ", err)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("workflow", flag.ContinueOnError)
	nodes := flags.Int("nodes", 4, "nodes in the cluster")
	bandwidth := flags.Float64("bandwidth", 1000, "of each link, in `Mbit/s`")
	percent := flags.Float64("budget", 25, "the budget, in `percent` of Eager's peak of unrequested bytes")
	svg := flags.String("svg", "", "plot makespan against memory in this `file`")
	flags.SetOutput(io.Discard)
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintln(out, "usage: workflow [flags] [WfFormat file]")
		flags.SetOutput(out)
		flags.PrintDefaults()
		return nil
	case err != nil:
		return err
	case flags.NArg() > 1:
		return fmt.Errorf("unexpected argument %q: give the flags first, then one file", flags.Arg(1))
	case !(*bandwidth > 0):
		return fmt.Errorf("-bandwidth is %v; it must be above 0", *bandwidth)
	case !(*percent > 0 && *percent <= 100):
		return fmt.Errorf("-budget is %v; it must be above 0 and at most 100", *percent)
	}

	w, err := load(flags.Args())
	if err != nil {
		return err
	}
	cluster := replay.Cluster{Nodes: *nodes, Bandwidth: *bandwidth * 1e6 / 8, Latency: time.Millisecond}
	c, err := compare(ctx, w, cluster, *percent/100)
	if err != nil {
		return err
	}
	title := fmt.Sprintf("%v, on %d nodes at %g Mbit/s", w, *nodes, *bandwidth)
	if *svg != "" {
		if err := c.draw(*svg, title); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "%s\n\n", title)
	return c.print(out)
}

func load(paths []string) (*replay.Workload, error) {
	if len(paths) == 0 {
		return replay.Split(4, 3, 1)
	}
	f, err := os.Open(paths[0])
	if err != nil {
		return nil, err
	}
	defer f.Close()
	w, err := replay.ReadWfFormat(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", paths[0], err)
	}
	return w, nil
}
