package testenv

import (
	"flag"
	"strconv"
)

// Overlap lets n parallel tests run at once, unless -parallel says otherwise. The default
// is one for each core, which is too few for tests that mostly wait. Call it in TestMain.
func Overlap(n int) {
	if err := flag.Set("test.parallel", strconv.Itoa(n)); err != nil {
		panic(err)
	}
}
