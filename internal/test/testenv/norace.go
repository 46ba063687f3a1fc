//go:build !race

package testenv

// Race reports whether the race detector is on. It makes a run some ten times slower.
const Race = false
