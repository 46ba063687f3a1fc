// Package plot draws the examples' charts as SVG. Copy it along with an example
// that imports it.
package plot

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"slices"
	"unicode/utf8"
)

// A Chart is some series on one pair of axes, with a key at the right. All its
// strings are drawn as plain text.
type Chart struct {
	Title, XTitle, YTitle string
	LimitTitle            string // what the key calls the series' limits
	LogX, LogY            bool   // logarithmic axes, which need values above 0
	Series                []Series
}

// A Series is the points (X[i], Y[i]), joined by a line. Each has a colour of
// its own; after the eighth the colours repeat, with dashed lines.
type Series struct {
	Name string
	X, Y []float64

	// Limit, unless it is 0, is an X at which to draw a dotted upright line.
	Limit float64

	// Labels, if given, name the points, which are then not joined. Each point
	// gets a letter that the key explains. A chart has at most 26 labels.
	Labels []string
}

// The edges of the plotting area, and the height of a line of the key, in pixels.
const left, right, top, bottom, leading = 80, 620, 50, 420, 20

var colours = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a4ea3", "#777777"}

// SVG draws the chart. It fails if there is no point, if a series' slices differ
// in length, or if a value has no place on its axis.
func (c Chart) SVG() ([]byte, error) {
	var xs, ys []float64
	var labels []string
	longest := utf8.RuneCountInString(c.LimitTitle) // of the key's texts
	for _, s := range c.Series {
		if len(s.Y) != len(s.X) || s.Labels != nil && len(s.Labels) != len(s.X) {
			return nil, fmt.Errorf("plot: series %q has %d X, %d Y and %d Labels", s.Name, len(s.X), len(s.Y), len(s.Labels))
		}
		xs, ys, longest = append(xs, s.X...), append(ys, s.Y...), max(longest, utf8.RuneCountInString(s.Name))
		if s.Limit != 0 {
			xs = append(xs, s.Limit)
		}
		for _, label := range s.Labels {
			if !slices.Contains(labels, label) {
				labels, longest = append(labels, label), max(longest, utf8.RuneCountInString(label))
			}
			if len(labels) > 26 {
				return nil, fmt.Errorf("plot: series %q: no letter is left for the label %q", s.Name, label)
			}
		}
	}
	x, err := newAxis(xs, c.LogX, left, right)
	if err != nil {
		return nil, fmt.Errorf("plot: X axis: %w", err)
	}
	y, err := newAxis(ys, c.LogY, bottom, top)
	if err != nil {
		return nil, fmt.Errorf("plot: Y axis: %w", err)
	}

	var b canvas
	width := max(right+70+7*longest, left+8*utf8.RuneCountInString(c.Title))
	height := max(bottom+60, top+leading*(len(c.Series)+len(labels)+2))
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12">
<rect width="%[1]d" height="%[2]d" fill="white"/>
`, width, height)
	b.text(point{left, 28}, `font-size="14"`, c.Title)
	b.axes(x, y, c.XTitle, c.YTitle)
	key := b.series(c.Series, x, y, labels)
	b.limits(c, x, key)
	b.WriteString("</svg>\n")
	return b.Bytes(), nil
}

type point struct{ x, y float64 }

type canvas struct{ bytes.Buffer }

const centred = `text-anchor="middle"`

func (b *canvas) axes(x, y axis, xTitle, yTitle string) {
	const grid = `stroke="#e3e3e3"`
	for _, t := range x.ticks {
		b.line(grid, point{x.pixel(t.value), top}, point{x.pixel(t.value), bottom})
		b.text(point{x.pixel(t.value), bottom + 20}, centred, t.label)
	}
	for _, t := range y.ticks {
		b.line(grid, point{left, y.pixel(t.value)}, point{right, y.pixel(t.value)})
		b.text(point{left - 8, y.pixel(t.value) + 4}, `text-anchor="end"`, t.label)
	}
	b.text(point{(left + right) / 2, bottom + 44}, centred, xTitle)
	b.text(point{-(top + bottom) / 2, 20}, centred+` transform="rotate(-90)"`, yTitle)
}

// series draws the data and its key, and returns where the key ends.
func (b *canvas) series(all []Series, x, y axis, labels []string) point {
	points := make([][]point, len(all))
	for i, s := range all {
		for j := range s.X {
			points[i] = append(points[i], point{x.pixel(s.X[j]), y.pixel(s.Y[j])})
		}
	}
	taken, key := slices.Concat(points...), point{right + 34, top + 6}
	for i, s := range all {
		colour := colours[i%len(colours)]
		if s.Labels == nil {
			style := fmt.Sprintf(`stroke=%q stroke-width="2" stroke-dasharray=%q`, colour, []string{"none", "6 4"}[min(i/len(colours), 1)])
			b.line(style, points[i]...)
			b.line(style, point{key.x - 14, key.y}, point{key.x + 14, key.y})
		}
		for j, label := range s.Labels {
			p, spot := points[i][j], freeSpot(points[i][j], taken)
			taken = append(taken, spot)
			b.line(`stroke="#aaa"`, p, point{p.x + 0.65*(spot.x-p.x), p.y + 0.65*(spot.y-p.y)})
			b.text(point{spot.x, spot.y + 4}, fmt.Sprintf(`%s fill=%q`, centred, colour), letter(slices.Index(labels, label)))
		}
		for _, p := range append(points[i], key) {
			// Rings that widen in turn stay visible where two series coincide.
			fmt.Fprintf(b, `<circle cx="%.1f" cy="%.1f" r="%d" stroke=%q stroke-width="1.5" fill=%q/>`+"\n",
				p.x, p.y, 2+2*(i%2), colour, []string{colour, "none"}[i%2])
		}
		b.text(point{key.x + 20, key.y + 4}, "", s.Name)
		key.y += leading
	}
	for i, label := range labels {
		key.y += leading
		b.text(key, centred, letter(i))
		b.text(point{key.x + 20, key.y}, "", label)
	}
	return key
}

func (b *canvas) limits(c Chart, x axis, key point) {
	const dotted = `stroke=%q stroke-width="1.5" stroke-dasharray="2 4"`
	for i, s := range c.Series {
		if s.Limit != 0 {
			b.line(fmt.Sprintf(dotted, colours[i%len(colours)]), point{x.pixel(s.Limit), top}, point{x.pixel(s.Limit), bottom})
		}
	}
	if c.LimitTitle != "" {
		key.y += leading
		b.line(fmt.Sprintf(dotted, "black"), point{key.x, key.y - 9}, point{key.x, key.y + 9})
		b.text(point{key.x + 20, key.y + 4}, "", c.LimitTitle)
	}
}

func (b *canvas) text(p point, attributes, s string) {
	fmt.Fprintf(b, `<text x="%.1f" y="%.1f" %s>`, p.x, p.y, attributes)
	_ = xml.EscapeText(b, []byte(s)) // a Buffer does not fail
	b.WriteString("</text>\n")
}

func (b *canvas) line(attributes string, through ...point) {
	fmt.Fprintf(b, `<polyline fill="none" %s points="`, attributes)
	for _, p := range through {
		fmt.Fprintf(b, " %.1f,%.1f", p.x, p.y)
	}
	b.WriteString(`"/>` + "\n")
}
