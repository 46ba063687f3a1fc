package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/parley/parley/topology"
)

// These keep a run to a few seconds.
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

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "cube\tdelivered\tmean hops\tby formula\tmost hops\tdiameter")
	var first topology.Cube
	var note string
	for _, o := range []topology.Orientation{topology.OneWay, topology.Manhattan, topology.TwoWay} {
		if !strings.EqualFold(*orientation, "all") && !strings.EqualFold(*orientation, o.String()) {
			continue
		}
		cube, err := topology.NewCube(*k, *n, o)
		if err != nil && first.Len() > 0 {
			note = fmt.Sprintf("left out: %v\n", err)
			continue
		} else if err != nil {
			return err
		}
		if first.Len() == 0 {
			first = cube
		}
		// Every orientation gets the same packets: between all pairs, if they fit.
		each := min(cube.Len()-1, maxHops/cube.Len()/(*n*(*k-1)))
		if cube.Len() > maxNodes || each == 0 {
			return fmt.Errorf("the %v is too large: the limits are %d nodes, and %d for nodes·n·(k-1)", cube, maxNodes, maxHops)
		}
		failed, err := parseArcs(*fail, cube)
		if err != nil {
			return err
		}
		t, err := deliver(ctx, cube, failed, each)
		if err != nil {
			return err
		}
		count := float64(max(t.delivered, 1))
		fmt.Fprintf(table, "%v\t%d of %d\t%.3f\t%.3f\t%d\t%d\n",
			cube, t.delivered, t.sent, float64(t.hops)/count, float64(t.formula)/count, t.longest, cube.Diameter())
	}
	if first.Len() == 0 {
		return fmt.Errorf("-orientation is %q, not oneway, manhattan, twoway or all", *orientation)
	}
	if *dot != "" {
		if err := writeDOT(*dot, first); err != nil {
			return err
		}
	}
	fmt.Fprint(table, note)
	return table.Flush()
}

func parseArcs(list string, cube topology.Cube) (map[arc]bool, error) {
	arcs := map[arc]bool{}
	for _, item := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		before, after, _ := strings.Cut(item, ":")
		node, nodeErr := strconv.Atoi(before)
		port, portErr := strconv.Atoi(after)
		if nodeErr != nil || portErr != nil || node < 0 || node >= cube.Len() || port < 0 || port >= cube.OutDegree(node) {
			return nil, fmt.Errorf("-fail: %q is not node:port in the %v, with nodes 0 to %d and ports 0 to %d",
				item, cube, cube.Len()-1, cube.OutDegree(0)-1)
		}
		arcs[arc{node, topology.Port(port)}] = true
	}
	return arcs, nil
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
