//go:build !race

package explore_test

// quick picks the size of a test that always runs: without the race detector, the large one.
func quick(_, large int) int { return large }
