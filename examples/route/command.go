package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/parley/parley/examples/graphflag"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// These keep a run to some seconds.
const (
	maxNodes     = 1 << 15
	maxFileNodes = 1 << 12 // a graph from a file needs routing tables
	maxHops      = 1 << 21
	maxSearch    = 1 << 28 // arcs that searches look at
)

// A command is the flags.
type command struct {
	flags *flag.FlagSet

	k, n                      int
	shape, orientation, graph string
	directed, virtual         bool
	traffic, fail, dot, plot  string
	readGraph                 func(path string, directed bool) (*topology.Adjacency, error)
}

func newCommand() *command {
	flags := flag.NewFlagSet("route", flag.ContinueOnError)
	c := &command{flags: flags, readGraph: graphflag.Add(flags)}
	flags.StringVar(&c.shape, "shape", "", "the `sides` of the torus or mesh, such as 16x4")
	flags.IntVar(&c.k, "k", 4, "without -shape, the nodes along each dimension")
	flags.IntVar(&c.n, "n", 3, "without -shape, the dimensions")
	flags.StringVar(&c.orientation, "orientation", "all", "oneway, manhattan, twoway, all three, or mesh; or several, with commas")
	flags.StringVar(&c.graph, "graph", "", "route on the graph in this `file` instead")
	flags.BoolVar(&c.directed, "directed", false, "the edge list's edges lead one way")
	flags.StringVar(&c.traffic, "traffic", "uniform", "uniform, transpose, tornado or hotspot")
	flags.StringVar(&c.fail, "fail", "", "failed `arcs`, each as node:port, such as 0:0,5:1")
	flags.StringVar(&c.dot, "dot", "", "write the first network to this `file`, for Graphviz")
	flags.BoolVar(&c.virtual, "virtual", false, "run in virtual time")
	flags.StringVar(&c.plot, "plot", "", "measure latency against load, always in virtual time, and draw it in this SVG `file`")
	flags.SetOutput(io.Discard)
	return c
}

func run(ctx context.Context, args []string, out io.Writer) error {
	c := newCommand()
	if err := c.flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		c.flags.SetOutput(out)
		c.flags.PrintDefaults()
		return nil
	} else if err != nil {
		return err
	} else if err := c.check(); err != nil {
		return err
	}
	networks, note, err := c.networks()
	if err != nil {
		return err
	}
	to, err := c.pattern(networks)
	if err != nil {
		return err
	}

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	switch {
	case c.plot != "":
		err = compareLatency(ctx, out, networks, to, c.traffic, c.plot)
	case c.virtual:
		err = compareHops(ctx, table, networks, to, c.fail, netsim.Virtual())
	default:
		err = compareHops(ctx, table, networks, to, c.fail)
	}
	if err == nil && c.dot != "" {
		err = writeDOT(c.dot, networks[0].graph)
	}
	if err != nil {
		return err
	}
	fmt.Fprint(table, note)
	return table.Flush()
}

// check refuses flags that would have no effect.
func (c *command) check() error {
	if c.flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see -help", c.flags.Arg(0))
	}
	given := map[string]bool{}
	c.flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for _, pair := range [][2]string{
		{"plot", "fail"}, {"shape", "k"}, {"shape", "n"},
		{"graph", "shape"}, {"graph", "k"}, {"graph", "n"}, {"graph", "orientation"},
	} {
		if given[pair[0]] && given[pair[1]] {
			return fmt.Errorf("-%s cannot be used with -%s", pair[0], pair[1])
		}
	}
	if c.directed && c.graph == "" {
		return errors.New("-directed describes a graph file, but none is given")
	}
	return nil
}

func (c *command) networks() (networks []network, note string, err error) {
	g, err := c.readGraph(c.graph, c.directed)
	if err != nil {
		return nil, "", err
	}
	if g != nil {
		nw, err := fromFile(c.graph, g)
		return []network{nw}, "", err
	}
	sides, err := cubeShape(c.k, c.n)
	if c.shape != "" {
		sides, err = parseShape(c.shape)
	}
	if err != nil {
		return nil, "", err
	}
	return grids(sides, c.orientation)
}

// pattern returns the traffic that all the networks get: between all pairs, if they fit.
func (c *command) pattern(networks []network) (traffic, error) {
	widest := slices.MaxFunc(networks, func(a, b network) int { return a.diameter - b.diameter })
	nodes := widest.graph.Len()
	if nodes < 2 {
		return nil, fmt.Errorf("the %s has no two nodes to send between", widest.name)
	}
	each := maxHops / nodes / widest.diameter
	if nodes > maxNodes || each == 0 {
		return nil, fmt.Errorf("the %s is too large: the limits are %d nodes, and %d for nodes·diameter", widest.name, maxNodes, maxHops)
	}
	if c.plot != "" && each < max(packets, nodes-1) {
		return nil, fmt.Errorf("the %s is too large for -plot: the limits are %d for nodes·diameter, and %d for nodes²·diameter",
			widest.name, maxHops/packets, maxHops)
	}
	return newTraffic(c.traffic, widest, min(each, nodes-1))
}

func compareHops(ctx context.Context, table io.Writer, networks []network, to traffic, fail string, opts ...netsim.Option) error {
	fmt.Fprintln(table, "network\tdelivered\tmean hops\tif none failed\tmost hops\tdiameter\tbusiest arc")
	for _, nw := range networks {
		failed, err := parseArcs(fail, nw)
		if err != nil {
			return err
		}
		routes, reachable, err := avoiding(nw, failed, to)
		if err != nil {
			return err
		}
		t, err := deliver(ctx, nw.graph, reachable, routes, opts...)
		if err != nil {
			return err
		}
		count := float64(max(t.delivered, 1))
		fmt.Fprintf(table, "%s\t%d of %d\t%.3f\t%.3f\t%d\t%d\t%d\n", nw.name, t.delivered, to.packets(),
			float64(t.hops)/count, float64(nw.shortest(reachable))/count, t.longest, nw.diameter, t.busiest)
	}
	return nil
}
