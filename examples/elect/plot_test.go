package main

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parley/parley/election/adversary"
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
	sizes := []int{4, 8, 16, 32, 64, 128, 256, 512}
	x := func(n int) float64 { return 70 + 62*math.Log2(float64(n)/4) }
	y := func(messages float64) float64 { return 440 - 70*math.Log10(messages) }
	var svg strings.Builder
	svg.WriteString(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 490" width="700" font-family="sans-serif" font-size="13">` + "\n")
	svg.WriteString(`<rect width="700" height="490" fill="white"/><text x="287" y="482" text-anchor="middle">nodes</text>` + "\n")
	svg.WriteString(`<text transform="translate(14 230) rotate(-90)" text-anchor="middle">messages</text>` + "\n")
	for i, label := range []string{"1", "10", "100", "1k", "10k", "100k", "1M"} {
		fmt.Fprintf(&svg, `<path d="M70 %d H504" stroke="#ddd"/><text x="62" y="%d" text-anchor="end">%s</text>`+"\n", 440-70*i, 444-70*i, label)
	}
	for _, n := range sizes {
		fmt.Fprintf(&svg, `<text x="%.0f" y="460" text-anchor="middle">%d</text>`+"\n", x(n), n)
	}
	// Lines end close together, so their labels have places of their own.
	labelAt := map[string]float64{"Broadcast": 49, "HirschbergSinclair": 126, "Peterson": 143, "Echo": 160, "Capture": 177,
		"ChangRoberts": 194, "VariableSpeeds": 213, "M(n), worst case": 232, "TimeSlice": 251}
	line := func(name, style string, messages func(n int) float64) {
		var points []string
		end := 0.0
		for _, n := range sizes {
			end = y(messages(n))
			points = append(points, fmt.Sprintf("%.0f,%.1f", x(n), end))
		}
		fmt.Fprintf(&svg, `<g fill="none" %s><polyline points="%s" stroke-width="2"/><path d="M506 %.1f L536 %.0f"/></g><text x="540" y="%.0f">%s</text>`+"\n",
			style, strings.Join(points, " "), end, labelAt[name], labelAt[name]+4, name)
	}
	colours := []string{"#d55e00", "#e69f00", "#0072b2", "#56b4e9", "#009e73", "#cc79a7", "#777", "#7a4ea3"}
	for i, a := range algorithms {
		line(a.name, fmt.Sprintf("stroke=%q", colours[i]), func(n int) (mean float64) {
			c := defaults
			for c.n, c.seed = n, 1; c.seed <= seeds; c.seed++ {
				ids, _ := c.ids()
				r, err := c.hold(t.Context(), a, ids)
				if mean += float64(r.Stats.Sent) / seeds; err != nil {
					t.Fatal(err)
				}
			}
			return mean
		})
	}
	line("M(n), worst case", `stroke="black" stroke-dasharray="4 3"`, adversary.Bound)
	svg.WriteString("</svg>\n")
	if *update {
		if err := os.WriteFile(plotFile, []byte(svg.String()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(plotFile); err != nil || string(stored) != svg.String() {
		t.Errorf("%s is out of date; pass -update (error %v)", plotFile, err)
	}
}
