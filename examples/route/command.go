package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// These keep a run to some seconds.
const (
	maxNodes = 1 << 15
	maxHops  = 1 << 21
)

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("route", flag.ContinueOnError)
	k := flags.Int("k", 4, "nodes along each dimension")
	n := flags.Int("n", 3, "dimensions")
	orientation := flags.String("orientation", "all", "oneway, manhattan, twoway or all")
	fail := flags.String("fail", "", "failed `arcs`, each as node:port, such as 0:0,5:1")
	dot := flags.String("dot", "", "write the table's first cube to this `file`, for Graphviz")
	virtual := flags.Bool("virtual", false, "run in virtual time")
	plotFile := flags.String("plot", "", "measure latency against load, always in virtual time, and draw it in this SVG `file`")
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
	cubes, note, err := chooseCubes(*k, *n, *orientation)
	if err != nil {
		return err
	}
	longest := *n * (*k - 1) // the diameter of the OneWay cube, which is the greatest

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	switch {
	case *plotFile != "" && *fail != "":
		err = errors.New("-plot measures whole cubes, so it cannot be used with -fail")
	case *plotFile != "":
		err = compareLatency(ctx, out, cubes, longest, *plotFile)
	case *virtual:
		err = compareHops(ctx, table, cubes, longest, *fail, netsim.Virtual())
	default:
		err = compareHops(ctx, table, cubes, longest, *fail)
	}
	if err == nil && *dot != "" {
		err = writeDOT(*dot, cubes[0])
	}
	if err != nil {
		return err
	}
	fmt.Fprint(table, note)
	return table.Flush()
}

// chooseCubes returns at least one cube, and a note of any that cannot be built.
func chooseCubes(k, n int, orientation string) (cubes []topology.Cube, note string, err error) {
	for _, o := range []topology.Orientation{topology.OneWay, topology.Manhattan, topology.TwoWay} {
		if !strings.EqualFold(orientation, "all") && !strings.EqualFold(orientation, o.String()) {
			continue
		}
		switch cube, err := topology.NewCube(k, n, o); {
		case err == nil:
			cubes = append(cubes, cube)
		case len(cubes) > 0:
			note = fmt.Sprintf("left out: %v\n", err)
		default:
			return nil, "", err
		}
	}
	if len(cubes) == 0 {
		return nil, "", fmt.Errorf("-orientation is %q, not oneway, manhattan, twoway or all", orientation)
	}
	return cubes, note, nil
}

func compareHops(ctx context.Context, table io.Writer, cubes []topology.Cube, longest int, fail string, opts ...netsim.Option) error {
	// Every orientation gets the same packets: between all pairs, if they fit.
	nodes := cubes[0].Len()
	each := min(nodes-1, maxHops/nodes/longest)
	if nodes > maxNodes || each == 0 {
		return fmt.Errorf("the %v is too large: the limits are %d nodes, and %d for nodes·n·(k-1)", cubes[0], maxNodes, maxHops)
	}
	fmt.Fprintln(table, "cube\tdelivered\tmean hops\tby formula\tmost hops\tdiameter")
	for _, cube := range cubes {
		failed, err := parseArcs(fail, cube)
		if err != nil {
			return err
		}
		next, err := avoiding(cube, failed, each)
		if err != nil {
			return err
		}
		t, err := deliver(ctx, cube, next, each, opts...)
		if err != nil {
			return err
		}
		count := float64(max(t.delivered, 1))
		fmt.Fprintf(table, "%v\t%d of %d\t%.3f\t%.3f\t%d\t%d\n",
			cube, t.delivered, nodes*each, float64(t.hops)/count, float64(t.formula)/count, t.longest, cube.Diameter())
	}
	return nil
}

// labelled gives WriteDOT a name for each node: its number and its digits.
type labelled struct{ topology.Cube }

func (l labelled) Name(node int) string { return fmt.Sprint(node, "\n", l.Digits(node)) }

func writeDOT(path string, cube topology.Cube) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := topology.WriteDOT(f, labelled{cube}); err != nil {
		return err
	}
	return f.Close()
}
