package termination

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/netsim"
)

// An agreement is what the calls of one computation share within a host. Messages do
// not name their root, and no node waits for another to begin, so without it two nodes
// that each took themselves for the root could finish without ever noticing.
//
// The first call fixes the root. One that differs does no work, so no call can return
// nil while work runs under another root. Where all agree, nothing depends on the
// order of the calls, which is why explore need not know of this shared state.
//
// Hosts share nothing, so a run that spans them also holds a rollCall.
type agreement struct {
	first   atomic.Pointer[claim]
	dispute atomic.Pointer[order] // from the first node whose root was refused
	absent  int                   // this host's nodes that have not called; guarded by agreements.mu

	spansHosts bool
}

// A claim is the root that a node named, or everyPart.
type claim struct{ node, root int }

func (c claim) String() string {
	if c.root == everyPart {
		return fmt.Sprintf("node %d called DiffuseAll", c.node)
	}
	return fmt.Sprintf("node %d called Diffuse with the root %d", c.node, c.root)
}

func disagreement(a, b claim) error {
	return fmt.Errorf("termination: %v, but %v: all nodes must call Diffuse with one root, or all DiffuseAll", a, b)
}

// agreements holds those that some node has yet to join, by conversation.
type agreements struct {
	mu      sync.Mutex
	pending map[uint64]*agreement
}

type agreementsKey struct{}

func agreementsOf(n *netsim.Node) *agreements {
	return door.Memo(n, agreementsKey{}, func() *agreements {
		return &agreements{pending: map[uint64]*agreement{}}
	})
}

// joinAgreement must be called once for each conversation that n opens.
func joinAgreement[M any](n *netsim.Node, conn *netsim.Conn[M]) *agreement {
	all, address := agreementsOf(n), door.Address(conn)
	all.mu.Lock()
	defer all.mu.Unlock()
	a := all.pending[address]
	if a == nil {
		hosted := door.Hosted(n)
		a = &agreement{absent: hosted, spansHosts: hosted < n.Graph().Len()}
		all.pending[address] = a
	}
	a.absent--
	if a.absent == 0 {
		delete(all.pending, address)
	}
	return a
}

// propose returns the agreed root, and an error if that is not the one given.
func (a *agreement) propose(node, root int) (int, error) {
	mine := &claim{node, root}
	a.first.CompareAndSwap(nil, mine)
	first := a.first.Load()
	if first.root != root {
		return first.root, a.refuse(node, disagreement(*mine, *first))
	}
	return root, nil
}

// refuse returns err, and sees to it that no call which has yet to finish returns nil.
// An order to abort would not do that, since the news of the end can outrun it.
func (a *agreement) refuse(node int, err error) error {
	a.dispute.CompareAndSwap(nil, &order{node, cause{err}})
	return err
}
