// Prefetch moves blocks of real bytes from two stores to a worker, through package
// exchange, and shows what each policy costs in stalls and in the worker's memory.
//
//	go run ./examples/prefetch
//	go run ./examples/prefetch -virtual
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"text/tabwriter"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/exchange"
)

const (
	blocks    = 32
	blockSize = 256 << 10
	budget    = 4 * blockSize
	delay     = 2 * time.Millisecond // each way
	bandwidth = 100e6                // bytes a second, on each link
)

func main() {
	log.SetFlags(0)
	virtual := flag.Bool("virtual", false, "run in virtual time, where the table is the same on every machine")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("prefetch: unexpected argument %q; see -help", flag.Arg(0))
	}
	if err := run(context.Background(), *virtual, os.Stdout); err != nil {
		log.Fatal("prefetch: ", err)
	}
}

func run(ctx context.Context, virtual bool, out io.Writer) error {
	opts := []netsim.Option{netsim.Jitter(delay, delay), netsim.Bandwidth(bandwidth)}
	if virtual {
		opts = append(opts, netsim.Virtual())
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "policy\tbudget\tstalls\tstalled for\theld early")
	for _, row := range []struct {
		name   string
		policy transfer.Policy
		budget int64
	}{
		{"Eager", transfer.Eager(), 0},
		{"Eager", transfer.Eager(), budget},
		{"Static(50ms)", transfer.Static(50 * time.Millisecond), budget},
		{"JustInTime", transfer.JustInTime(), 0},
		{"Backlog", transfer.Backlog(), 0},
		{"OnDemand", transfer.OnDemand(), 0},
	} {
		var s exchange.Stats
		_, err := netsim.Run(ctx, topology.Complete(1+stores), func(ctx context.Context, n *netsim.Node) (err error) {
			if n.Index() != workerNode {
				return store(ctx, n)
			}
			s, err = worker(ctx, n, exchange.Policy(row.policy), exchange.Budget(row.budget))
			return err
		}, opts...)
		if err != nil {
			return fmt.Errorf("%s: %w", row.name, err)
		}
		limit := "none"
		if row.budget > 0 {
			limit = fmt.Sprint(row.budget>>10, " KiB")
		}
		fmt.Fprintf(table, "%s\t%s\t%d of %d\t%v\t%d KiB\n", row.name, limit, s.Stalls, blocks, s.StallTime.Round(time.Millisecond), s.PeakHeld>>10)
	}
	return table.Flush()
}
