package suite_test

import (
	"fmt"

	"github.com/parley/parley/internal/test/suite"
	"github.com/parley/parley/netsim"
)

// A test passes an Engine to Run. Omitted tells what that leaves unchecked.
func Example() {
	engine := suite.Engine{Run: netsim.Run, Supports: (suite.Live | suite.ExactClock) &^ suite.Partition}
	for _, name := range suite.Omitted(engine) {
		fmt.Println(name)
	}
	// Output:
	// a partition keeps messages, and their order
	// partitions add up, and hold only what crosses them
}
