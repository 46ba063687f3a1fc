package plot

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// An axis maps values to pixels. Its ticks are round values that enclose the data.
type axis struct {
	ticks    []tick
	log      bool
	from, to float64 // the pixels of the first tick and the last
}

type tick struct {
	value float64
	label string
}

func newAxis(values []float64, log bool, from, to float64) (axis, error) {
	if len(values) == 0 {
		return axis{}, errors.New("there are no points")
	}
	for _, v := range values {
		if !(math.Abs(v) <= 1e100) {
			return axis{}, fmt.Errorf("%v cannot be drawn; the limit is ±1e100", v)
		}
		if log && v < 1e-100 {
			return axis{}, fmt.Errorf("%v has no place on a logarithmic scale", v)
		}
	}
	ticks := linearTicks
	if log {
		ticks = logTicks
	}
	return axis{ticks(slices.Min(values), slices.Max(values)), log, from, to}, nil
}

func (a axis) pixel(v float64) float64 {
	low, high := a.ticks[0].value, a.ticks[len(a.ticks)-1].value
	if a.log {
		v, low, high = math.Log(v), math.Log(low), math.Log(high)
	}
	return a.from + (v-low)/(high-low)*(a.to-a.from)
}

// linearTicks are 1, 2 or 5 times a power of ten apart. They start at 0 unless
// that would leave over half of the axis empty.
func linearTicks(low, high float64) (ticks []tick) {
	if low > 0 && low < high/2 {
		low = 0
	}
	span := max(high-low, math.Abs(high)/1000)
	if span < 1e-100 {
		span = 1
	}
	step := math.Pow(10, math.Floor(math.Log10(span))-1)
	for _, factor := range []float64{2, 2.5, 2, 2} {
		if span/step > 8 {
			step *= factor
		}
	}
	first := math.Floor(low / step)
	for i := first; i <= max(math.Ceil(high/step), first+1); i++ {
		ticks = append(ticks, newTick(i*step, step))
	}
	return ticks
}

// logTicks are powers of ten, with 2 and 5 times each over a short range.
func logTicks(low, high float64) (ticks []tick) {
	decades, factors := math.Log10(high/low), []float64{1}
	if decades <= 3 {
		factors = []float64{1, 2, 5}
	}
	for power := int(math.Floor(math.Log10(low))) - 1; ; power += 1 + int(decades/10) {
		for _, factor := range factors {
			v := factor * math.Pow10(power)
			if v <= low {
				ticks = nil
			}
			ticks = append(ticks, newTick(v, v))
			if v >= high && len(ticks) > 1 {
				return ticks
			}
		}
	}
}

// newTick writes v in the largest of k, M, G and so on that is at most step.
func newTick(v, step float64) tick {
	short, units := v, []string{"", "k", "M", "G", "T", "P", "E"}
	for v != 0 && step >= 1000 && step < 1e21 {
		short, step, units = short/1000, step/1000, units[1:]
	}
	return tick{v, fmt.Sprintf("%.7g%s", short, units[0])}
}
