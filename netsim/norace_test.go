//go:build !race

package netsim_test

const raceDetector = false
