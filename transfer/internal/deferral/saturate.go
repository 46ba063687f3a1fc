package deferral

import (
	"math"
	"time"
)

// Never is the time that does not come, and the hold that does not end.
const Never time.Duration = math.MaxInt64

// Add returns a+b, or the nearest value that fits.
func Add[N ~int64](a, b N) N {
	switch sum := a + b; {
	case b > 0 && sum < a:
		return math.MaxInt64
	case b < 0 && sum > a:
		return math.MinInt64
	default:
		return sum
	}
}

// Duration rounds a number of nanoseconds into the range from 0 to Never.
// NaN gives Never.
func Duration(ns float64) time.Duration {
	if ns < float64(Never) {
		return time.Duration(math.Round(max(ns, 0)))
	}
	return Never
}
