package main

import (
	"bytes"
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/parley/parley/election/adversary"
	"github.com/parley/parley/examples/plot"
)

var update = flag.Bool("update", false, "draw the plot of the manual anew")

const plotFile = "../../docs/img/election-messages.svg"

// The plot in the manual is what the code measures: the mean of five seeds.
func TestPlot(t *testing.T) {
	if !*update && os.Getenv("PARLEY_LONG") == "" {
		t.Skip("set PARLEY_LONG to check the plot, or pass -update to draw it")
	}
	if _, err := os.Stat(filepath.Dir(plotFile)); err != nil {
		t.Skipf("this copy of the example has no manual beside it: %v", err)
	}
	const seeds = 5
	chart := plot.Chart{XTitle: "nodes", YTitle: "messages", LogX: true, LogY: true}
	line := func(name string, messages func(n int) float64) {
		s := plot.Series{Name: name}
		for n := 4; n <= 512; n *= 2 {
			s.X, s.Y = append(s.X, float64(n)), append(s.Y, messages(n))
		}
		chart.Series = append(chart.Series, s)
	}
	for _, a := range algorithms {
		line(a.name, func(n int) (mean float64) {
			c := defaults
			c.n, c.seed = n, 1
			for ; c.seed <= seeds; c.seed++ {
				ids, _ := c.ids()
				r, err := c.hold(t.Context(), a, ids, a.name)
				mean += float64(r.Stats.Sent) / seeds
				if err != nil {
					t.Fatal(err)
				}
			}
			return mean
		})
	}
	// The key lists the algorithms in the order in which their lines end.
	slices.SortFunc(chart.Series, func(a, b plot.Series) int { return cmp.Compare(slices.Max(b.Y), slices.Max(a.Y)) })
	line("M(n), worst case", adversary.Bound)
	svg, err := chart.SVG()
	if err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(plotFile, svg, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(plotFile); err != nil || !bytes.Equal(stored, svg) {
		t.Errorf("%s is out of date; pass -update (error %v)", plotFile, err)
	}
}
