package plot

import (
	"math"
	"slices"
)

func letter(i int) string { return string(rune('A' + i)) }

// freeSpot finds room for the letter of p, since points often coincide. It
// spirals out to the first place that is clear of the others. In a crowd with no
// such place nearby, the letter goes beside p all the same.
func freeSpot(p point, taken []point) point {
	for turn := range 200 {
		radius, angle := 13+float64(turn)/2, float64(turn-1)*math.Pi/4
		spot := point{p.x + radius*math.Cos(angle), p.y + radius*math.Sin(angle)}
		near := func(q point) bool { return math.Hypot(q.x-spot.x, q.y-spot.y) < 12 }
		if spot.x > left && spot.x < right+12 && spot.y > top-8 && spot.y < bottom && !slices.ContainsFunc(taken, near) {
			return spot
		}
	}
	return point{p.x + 9, p.y - 9}
}
