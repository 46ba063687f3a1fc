//go:build !linux

package suspend

import "time"

var origin = time.Now()

// tolerance is more than two readings differ by when the wall clock is only being slewed.
const tolerance = 50 * time.Millisecond

func readLead() lead {
	now := time.Now()
	ahead := now.Round(0).Sub(origin.Round(0)) - now.Sub(origin) // Round(0) leaves only the wall clock
	return lead{ahead - tolerance, ahead + tolerance}
}
