package fault_test

import (
	"fmt"
	"time"

	"github.com/parley/parley/internal/sim/fault"
)

// A message that would arrive during a partition waits until it heals, and holds up
// those behind it.
func ExampleNetwork() {
	partition := fault.Fault{Kind: fault.Partition, Nodes: []int{0}, From: time.Second, Until: time.Minute}
	n := fault.NewNetwork(fault.Rules{Planned: []fault.Fault{partition}})
	link := n.Link(0, 0, 1)
	fmt.Println(partition)
	for _, due := range []time.Duration{0, 2 * time.Second, 0} {
		fmt.Println(n.Due(&link, 0, 1, due))
	}
	// Output:
	// node 0: partitioned from the rest until 1m0s
	// 0s
	// 1m0s
	// 1m0s
}
