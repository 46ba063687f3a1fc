//go:build race

package explore_test

// quick picks the size of a test that always runs. The race detector makes a search
// ten times slower, so it gets the small one.
func quick(small, _ int) int { return small }
