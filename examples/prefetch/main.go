// Prefetch moves blocks of real bytes from a store to a worker, over a link with
// a delay, and shows what each policy costs in stalls and in the worker's memory.
//
//	go run ./examples/prefetch
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"text/tabwriter"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer"
)

const (
	blocks    = 32
	blockSize = 256 << 10
	budget    = 4 * blockSize
	delay     = 2 * time.Millisecond // each way
)

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 {
		log.Fatal("prefetch: it takes no arguments")
	}
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal("prefetch: ", err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "policy\tbudget\tstalls\tstalled for\tpeak memory")
	for _, row := range []struct {
		name   string
		policy transfer.Policy
		budget int64
	}{
		{"Eager", transfer.Eager(), 0},
		{"Eager", transfer.Eager(), budget},
		{"Static(50ms)", transfer.Static(50 * time.Millisecond), budget},
		{"JustInTime", transfer.JustInTime(), budget},
		{"Backlog", transfer.Backlog(), budget},
		{"OnDemand", transfer.OnDemand(), budget},
	} {
		var u usage
		_, err := netsim.Run(ctx, topology.Complete(2), func(ctx context.Context, n *netsim.Node) error {
			if n.Index() == storeNode {
				return store(ctx, n, row.policy, row.budget)
			}
			return worker(ctx, n, &u)
		}, netsim.Jitter(delay, delay))
		if err != nil {
			return fmt.Errorf("%s: %w", row.name, err)
		}
		limit := "none"
		if row.budget > 0 {
			limit = fmt.Sprint(row.budget>>10, " KiB")
		}
		fmt.Fprintf(table, "%s\t%s\t%d of %d\t%v\t%d KiB\n", row.name, limit, u.stalls, blocks, u.stalled.Round(time.Millisecond), u.peak>>10)
	}
	return table.Flush()
}
