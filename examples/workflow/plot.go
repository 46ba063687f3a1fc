package main

import (
	"os"

	"github.com/parley/parley/examples/plot"
)

// draw writes an SVG file with a point for each run: makespan against byte-seconds.
func (c comparison) draw(path, title string) error {
	chart := plot.Chart{Title: title, XTitle: "receivers' memory × time, byte-seconds", YTitle: "makespan, s"}
	for j, name := range []string{"no budget", "budget of " + size(float64(c.budget))} {
		s := plot.Series{Name: name}
		for _, row := range c.rows {
			r := row.results[j]
			s.X, s.Y, s.Labels = append(s.X, r.ByteSeconds), append(s.Y, r.Makespan.Seconds()), append(s.Labels, row.name)
		}
		chart.Series = append(chart.Series, s)
	}
	svg, err := chart.SVG()
	if err != nil {
		return err
	}
	return os.WriteFile(path, svg, 0o666)
}
