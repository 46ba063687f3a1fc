package main

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"math"
	"slices"
)

// The edges of the plotting area, in pixels.
const left, right, top, bottom = 80, 620, 50, 420

// An axis maps round values that enclose the data to pixels.
type axis struct{ low, high, step, from, to float64 }

func newAxis(low, high, from, to float64) axis {
	span := max(high-low, high/1000, 1e-3)
	step := math.Pow(10, math.Floor(math.Log10(span/2)))
	for _, factor := range []float64{2, 2.5} {
		if span/step > 7 {
			step *= factor
		}
	}
	return axis{math.Floor(low/step) * step, (math.Floor(high/step) + 1) * step, step, from, to}
}

func (a axis) pixel(v float64) float64 { return a.from + (v-a.low)/(a.high-a.low)*(a.to-a.from) }

func (a axis) ticks() (values []float64) {
	for v := a.low; v < a.high+a.step/2; v += a.step {
		values = append(values, v)
	}
	return values
}

// plot draws each run as a lettered point: makespan against byte-seconds.
func plot(title string, c comparison) []byte {
	var b bytes.Buffer
	text := func(x, y float64, attributes, s string) {
		fmt.Fprintf(&b, `<text x="%.1f" y="%.1f" %s>`, x, y, attributes)
		_ = xml.EscapeText(&b, []byte(s)) // a Buffer does not fail
		b.WriteString("</text>\n")
	}
	line := func(x1, y1, x2, y2 float64, colour string) {
		fmt.Fprintf(&b, `<path d="M%.1f %.1fL%.1f %.1f" stroke="%s"/>`+"\n", x1, y1, x2, y2, colour)
	}
	colours := [2]string{"#1f63a8", "#c2500a"}
	dot := func(x, y float64, j int) {
		fmt.Fprintf(&b, `<circle cx="%.1f" cy="%.1f" r="3.5" stroke="%s" stroke-width="1.5" fill="%s"/>`+"\n",
			x, y, colours[j], [2]string{colours[0], "none"}[j])
	}

	var xs, ys []float64
	for _, row := range c.rows {
		for _, r := range row.results {
			xs, ys = append(xs, r.ByteSeconds), append(ys, r.Makespan.Seconds())
		}
	}
	x, y := newAxis(0, max(slices.Max(xs), 1), left, right), newAxis(slices.Min(ys), slices.Max(ys), bottom, top)

	b.WriteString(`<svg xmlns="http://www.w3.org/2000/svg" width="860" height="480" viewBox="0 0 860 480" font-family="sans-serif" font-size="12" fill="#222">` + "\n")
	b.WriteString(`<rect width="860" height="480" fill="white"/>` + "\n")
	text(left, 28, `font-size="14"`, title)
	for _, v := range x.ticks() {
		line(x.pixel(v), top, x.pixel(v), bottom, "#e3e3e3")
		text(x.pixel(v), bottom+20, `text-anchor="middle"`, size(v)+"·s")
	}
	for _, v := range y.ticks() {
		line(left, y.pixel(v), right, y.pixel(v), "#e3e3e3")
		text(left-8, y.pixel(v)+4, `text-anchor="end"`, fmt.Sprintf("%.7g", v))
	}
	text((left+right)/2, bottom+44, `text-anchor="middle"`, "receivers' memory × time")
	text(-(top+bottom)/2, 20, `text-anchor="middle" transform="rotate(-90)"`, "makespan, s")

	var taken [][2]float64
	for i := range xs {
		taken = append(taken, [2]float64{x.pixel(xs[i]), y.pixel(ys[i])})
	}
	for i := range xs {
		p, label := taken[i], freeSpot(taken[i], taken)
		taken = append(taken, label)
		line(p[0], p[1], p[0]+0.65*(label[0]-p[0]), p[1]+0.65*(label[1]-p[1]), "#aaa")
		dot(p[0], p[1], i%2)
		text(label[0], label[1]+4, `text-anchor="middle" fill="`+colours[i%2]+`"`, string(rune('A'+i/2)))
	}

	for j, name := range []string{"no budget", "budget of " + size(float64(c.budget))} {
		dot(right+34, float64(top+6+20*j), j)
		text(right+48, float64(top+10+20*j), "", name)
	}
	for i, row := range c.rows {
		text(right+34, float64(top+64+20*i), `text-anchor="middle"`, string(rune('A'+i)))
		text(right+48, float64(top+64+20*i), "", row.name)
	}
	b.WriteString("</svg>\n")
	return b.Bytes()
}

// freeSpot spirals out from p to the first place that is clear of the others,
// since policies often tie.
func freeSpot(p [2]float64, taken [][2]float64) [2]float64 {
	for turn := 0.0; ; turn++ {
		radius, angle := 13+turn/2, (turn-1)*math.Pi/4
		spot := [2]float64{p[0] + radius*math.Cos(angle), p[1] + radius*math.Sin(angle)}
		near := func(q [2]float64) bool { return math.Hypot(q[0]-spot[0], q[1]-spot[1]) < 12 }
		if spot[0] > left && spot[0] < right+12 && spot[1] > top-8 && spot[1] < bottom && !slices.ContainsFunc(taken, near) {
			return spot
		}
	}
}
