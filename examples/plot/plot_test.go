package plot

import (
	"encoding/xml"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func Example() {
	svg, err := Chart{XTitle: "packets/s", YTitle: "latency, ms", LogY: true, Series: []Series{
		{Name: "one-way", X: []float64{50, 250}, Y: []float64{8, 20}},
		{Name: "two-way", X: []float64{50, 250}, Y: []float64{4, 5}},
	}}.SVG()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4s\n", svg)
	// Output: <svg
}

type circle struct {
	X float64 `xml:"cx,attr"`
	Y float64 `xml:"cy,attr"`
}

func draw(t *testing.T, c Chart) (texts []string, circles []circle) {
	t.Helper()
	text, err := c.SVG()
	if err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Texts   []string `xml:"text"`
		Circles []circle `xml:"circle"`
	}
	if err := xml.Unmarshal(text, &svg); err != nil {
		t.Fatal(err)
	}
	return svg.Texts, svg.Circles
}

func TestPointsAreWhereTheAxesSay(t *testing.T) {
	_, got := draw(t, Chart{LogY: true, Series: []Series{{X: []float64{0, 25, 100}, Y: []float64{1, 100, 10_000}}}})
	want := []circle{{left, bottom}, {left + (right-left)/4, (top + bottom) / 2}, {right, top}}
	if diff := cmp.Diff(want, got[:3]); diff != "" {
		t.Error(diff)
	}
}

func TestTextStaysText(t *testing.T) {
	const s = `</text><script>&"%d`
	texts, _ := draw(t, Chart{Title: s + "1", XTitle: s + "2", YTitle: s + "3\x00", Series: []Series{
		{Name: s + "4", X: []float64{1}, Y: []float64{1}, Labels: []string{s + "5"}}}})
	for _, want := range []string{"1", "2", "3\ufffd", "4", "5"} {
		if !slices.Contains(texts, s+want) {
			t.Errorf("%q is not among %q", s+want, texts)
		}
	}
}

func TestTicks(t *testing.T) {
	for want, ticks := range map[string][]tick{
		"0 0.2":                         linearTicks(0, 0),
		"120 125 130 135 140 145 150":   linearTicks(122, 149),
		"-0.2 -0.1 0 0.1 0.2 0.3":       linearTicks(-0.2, 0.3),
		"0 10G 20G 30G 40G 50G 60G 70G": linearTicks(28e9, 64e9),
		"10 20":                         logTicks(10, 10),
		"2 5 10 20 50 100 200 500 1k":   logTicks(4, 512),
		"0.1 1 10 100 1k 10k":           logTicks(0.5, 10_000),
	} {
		var got []string
		for _, t := range ticks {
			got = append(got, t.label)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestAnyRangeStaysInTheFrame(t *testing.T) {
	values := []float64{-1e100, -3, 0, 5e-324, 1e-100, 0.3, 1, 1 + 1e-15, 1e21, 1e100}
	for _, a := range values {
		for _, b := range values {
			v := []float64{a, b}
			texts, circles := draw(t, Chart{LogY: min(a, b) >= 1e-100, Series: []Series{{X: v, Y: v}}})
			for _, c := range circles[:2] {
				if !(c.X >= left && c.X <= right && c.Y >= top && c.Y <= bottom) || len(texts) > 30 {
					t.Errorf("%v: a point at %v, and %d texts", v, c, len(texts))
				}
			}
		}
	}
}

func TestACrowdGetsAllItsLetters(t *testing.T) {
	same := make([]float64, 200)
	texts, _ := draw(t, Chart{Series: []Series{{X: same, Y: same, Labels: make([]string, 200)}}})
	if n := strings.Count(strings.Join(texts, ""), "A"); n != 201 {
		t.Errorf("%d letters, want 200 and one in the key", n)
	}
}

func TestBadCharts(t *testing.T) {
	one, many := []float64{1}, make([]float64, 27)
	for want, s := range map[string]Series{
		"no points":            {},
		"1 X, 0 Y":             {X: one},
		"2 Labels":             {X: one, Y: one, Labels: []string{"a", "b"}},
		"X axis: NaN":          {X: []float64{math.NaN()}, Y: one},
		"Y axis: +Inf":         {X: one, Y: []float64{math.Inf(1)}},
		"Y axis: 0 has no":     {X: one, Y: []float64{0}},
		`left for the label "`: {X: many, Y: many, Labels: strings.Split("abcdefghijklmnopqrstuvwxyz!", "")},
	} {
		if _, err := (Chart{LogY: true, Series: []Series{s}}).SVG(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}
