// Package transporttest checks that a [netsim.Transport] keeps its contract.
package transporttest

import (
	"testing"

	"github.com/parley/parley/netsim"
)

// Run tests a transport, in a subtest for each part of the contract: every pair
// of members, every size of packet, who owns a packet's bytes, cancellation, a
// peer that is dead, deaf or restarted, the last packet before a stop, and
// goroutines that outlive a stop.
//
// Run calls start for member self of a cluster of size members, and calls the
// stop that it returns exactly once, when no Send or Recv is in progress. Stop must
// release all that belongs to that member, as the end of its process would. To
// restart a member, Run calls start again with the same arguments.
//
// A cluster has at most three members, which all get the same t. One cluster runs
// at a time, so start may use the same three addresses for all of them.
//
// The transport may repeat, delay and reorder packets, and lose a few: Run sends a
// packet again until it arrives, for up to ten seconds.
func Run(t *testing.T, start func(t *testing.T, self, size int) (tr netsim.Transport, stop func())) {
	t.Helper()
	if start == nil {
		t.Fatal("transporttest: start is nil")
	}
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) {
			if err := c.run(t, start); err != nil {
				t.Error(err)
			}
		})
	}
}

type starter func(t *testing.T, self, size int) (netsim.Transport, func())

// A check tests one part of the contract, on a cluster of its own.
type check struct {
	name string
	size int
	test func(*cluster)
}

// run returns the first breach of the contract.
func (k check) run(t *testing.T, start starter) error {
	c := newCluster(t, start, k.size)
	func() {
		defer c.stopAll() // also if start calls t.Fatal
		k.test(c)
	}()
	return c.breach()
}
