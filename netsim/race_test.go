//go:build race

package netsim_test

// raceDetector makes everything some ten times slower.
const raceDetector = true
