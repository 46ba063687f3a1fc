// Paths finds weighted shortest paths with a goroutine at each node of a graph.
// The nodes know only their own links, and termination.Run says when they are done.
//
//	go run ./examples/paths
//	go run ./examples/paths -graph network.graphml -from n3
//	go run ./examples/paths -graph arcs.csv -directed
//	go run ./examples/paths -graph streets.graphml -weight length
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/parley/parley/examples/graphflag"
	"github.com/parley/parley/topology"
)

const town = `from,to,weight
depot,mill,7
depot,quay,2
quay,mill,3
mill,farm,1.5
quay,farm,8
farm,depot,9
island,lighthouse,1
`

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		log.Fatal("paths: ", err)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("paths", flag.ContinueOnError)
	file := flags.String("graph", "", "read this `file`: GraphML if it ends in .graphml or .xml, else an edge list (default a small town)")
	from := flags.String("from", "", "the `name` of the node to start from (default the first)")
	directed := flags.Bool("directed", false, "each line of an edge list leads one way only")
	readGraph := graphflag.Add(flags)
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
	g, err := readGraph(*file, *directed)
	if g == nil && err == nil {
		g, err = topology.ReadEdgeList(strings.NewReader(town), *directed)
	}
	if err != nil {
		return err
	}
	source, ok := g.Index(*from)
	if *from == "" {
		source = 0
	} else if !ok {
		return fmt.Errorf("no node is named %q; the first is %q", *from, g.Name(0))
	}
	routes, res, err := shortestPaths(ctx, g, source)
	if err != nil {
		return err
	}

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "node\tdistance\tvia")
	reached, farthest, sum, ways := 0, 0.0, 0.0, "both ways"
	for node, r := range routes {
		distance, via := "unreachable", "-"
		if r.reached {
			reached, farthest, sum = reached+1, max(farthest, r.distance), sum+r.distance
			distance = fmt.Sprintf("%.15g", r.distance)
		}
		if r.reached && r.via >= 0 {
			via = strconv.Quote(g.Name(r.via))
		}
		if g.OutDegree(node) != g.Degree(node) {
			ways = "one way"
		}
		fmt.Fprintf(table, "%q\t%s\t%s\n", g.Name(node), distance, via)
	}
	fmt.Fprintf(table, "\nWith edges that lead %s, %q reaches %d of %d nodes. The farthest is at %.15g, and the distances sum to %.15g.\n",
		ways, g.Name(source), reached, g.Len(), farthest, sum)
	fmt.Fprintln(table, weights(g))
	fmt.Fprintf(table, "It took %d messages, %d acks and %d notices.\n", res.Messages, res.Acks, res.Notices)
	return table.Flush()
}

// weights says what the distances add up.
func weights(g *topology.Adjacency) string {
	name := g.WeightName()
	if name == "" {
		return "Distances count hops, since no weights were read; -weight names the column or key that holds them."
	}
	if _, err := strconv.Atoi(name); err == nil {
		return fmt.Sprintf("Distances add up the weights in column %s.", name)
	}
	return fmt.Sprintf("Distances add up the weights named %q.", name)
}
