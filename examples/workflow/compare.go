package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"text/tabwriter"
	"time"

	"github.com/parley/parley/transfer"
	"github.com/parley/parley/transfer/replay"
)

type row struct {
	name     string
	strategy replay.Strategy
	results  [2]replay.Result // with no budget, and with it
}

type comparison struct {
	budget int64
	rows   []row
}

// candidates scales its delays to the workload's mean time from ready to request.
func candidates(meanGap time.Duration) []row {
	knee := max(meanGap/4, 1)
	linear := func(gap time.Duration) time.Duration { return gap / 2 }
	capped := func(gap time.Duration) time.Duration { return min(gap/2, knee) }
	logarithmic := func(gap time.Duration) time.Duration {
		return time.Duration(float64(knee) * math.Log1p(float64(gap/2)/float64(knee)))
	}
	return []row{
		{name: "Eager"},
		{name: "OnDemand", strategy: replay.Strategy{Policy: transfer.OnDemand()}},
		{name: "Static, half the mean gap", strategy: replay.Strategy{Policy: transfer.Static(meanGap / 2)}},
		{name: "Adaptive, linear", strategy: replay.Strategy{Policy: transfer.Adaptive(linear)}},
		{name: "Adaptive, capped", strategy: replay.Strategy{Policy: transfer.Adaptive(capped)}},
		{name: "Adaptive, logarithmic", strategy: replay.Strategy{Policy: transfer.Adaptive(logarithmic)}},
		{name: "JustInTime", strategy: replay.Strategy{Policy: transfer.JustInTime()}},
		{name: "Eager, ranks", strategy: replay.Strategy{Ranks: true}},
		{name: "Backlog, ranks", strategy: replay.Strategy{Policy: transfer.Backlog(), Ranks: true}},
		{name: "Backlog, ranks, true times", strategy: replay.Strategy{Policy: transfer.Backlog(), Ranks: true, TrueTimes: true}},
	}
}

// compare runs plain Eager first, to learn what delay and budget are worth trying.
func compare(ctx context.Context, w *replay.Workload, cluster replay.Cluster, share float64) (comparison, error) {
	eager, err := replay.Run(ctx, w, cluster, replay.Strategy{})
	if err != nil {
		return comparison{}, err
	}
	c := comparison{budget: max(int64(share*float64(eager.PeakHeld)), 1), rows: candidates(eager.MeanGap)}
	for i, r := range c.rows {
		for j, budget := range []int64{0, c.budget} {
			r.strategy.Budget = budget
			c.rows[i].results[j], err = replay.Run(ctx, w, cluster, r.strategy)
			if err != nil {
				return comparison{}, err
			}
		}
	}
	return c, nil
}

func (c comparison) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for j, heading := range []string{"no budget", "\nbudget of " + size(float64(c.budget))} {
		fmt.Fprintf(table, "%s\tmakespan\tefficiency\tstalled\tpeak memory\tmemory × time\n", heading)
		for _, row := range c.rows {
			r := row.results[j]
			fmt.Fprintf(table, "%s\t%.1f s\t%.1f%%\t%.1f s\t%s\t%s·s\n", row.name,
				r.Makespan.Seconds(), 100*r.Efficiency, r.Stall.Seconds(), size(float64(r.PeakBytes)), size(r.ByteSeconds))
		}
	}
	return table.Flush()
}

func size(bytes float64) string {
	units := []string{"B", "kB", "MB", "GB", "TB", "PB", "EB"}
	for bytes >= 999.5 && len(units) > 1 {
		bytes, units = bytes/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", bytes, units[0])
}
