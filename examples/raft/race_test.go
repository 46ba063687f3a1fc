//go:build race

package main

// raceDetector makes a run some ten times slower.
const raceDetector = true
