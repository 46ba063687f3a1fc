package election

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A Result is what all the nodes of an election agreed on.
type Result[ID cmp.Ordered] struct {
	Leader ID           // the leader's id
	Node   int          // the leader's index
	Round  int64        // as in Outcome
	Stats  netsim.Stats // valid even when Run fails
}

// Run holds one election on g, node i having ids[i], and checks that the nodes
// agree on one leader that knows it has won. It refuses equal ids, naming them.
// Nodes that crash, that run on other hosts or that [Among] leaves out have no say,
// so the leader that the rest agree on may be a node that has crashed since. It
// fails if no node has a say.
func Run[ID cmp.Ordered](ctx context.Context, g topology.Graph, ids []ID, a Algorithm[ID], opts ...netsim.Option) (Result[ID], error) {
	if err := checkEntry(g, ids, a); err != nil {
		return Result[ID]{}, fmt.Errorf("election: %w", err)
	}
	outcomes, unfinished := make([]*Outcome[ID], len(ids)), make([]bool, len(ids))
	stats, err := netsim.Run(ctx, g, func(ctx context.Context, n *netsim.Node) error {
		outcome, err := a(ctx, n, ids[n.Index()])
		if err == nil {
			outcomes[n.Index()] = &outcome
		} else if errors.Is(err, errNotAmong) {
			return nil
		}
		unfinished[n.Index()] = err != nil
		return err
	}, opts...)
	if err != nil {
		return Result[ID]{Stats: stats}, err
	}
	for _, node := range stats.Crashed {
		outcomes[node], unfinished[node] = nil, false
	}
	agreed, err := agree(ids, outcomes)
	if node := slices.Index(unfinished, true); node >= 0 {
		err = fmt.Errorf("the run was stopped before node %d knew the leader", node)
	}
	if err != nil {
		return Result[ID]{Stats: stats}, fmt.Errorf("election (seed %d): %w", stats.Seed, err)
	}
	return Result[ID]{agreed.Leader, agreed.Node, agreed.Round, stats}, nil
}

func checkEntry[ID cmp.Ordered](g topology.Graph, ids []ID, a Algorithm[ID]) error {
	switch {
	case a == nil:
		return errors.New("the algorithm is nil")
	case g == nil || g.Len() < 1:
		return fmt.Errorf("%w: it has no nodes", ErrTopology)
	case len(ids) != g.Len():
		return fmt.Errorf("there are %d ids for %d nodes", len(ids), g.Len())
	}
	owners := make(map[ID]int, len(ids))
	for node, id := range ids {
		if isNaN(id) {
			return fmt.Errorf("the id of node %d is NaN, which has no order", node)
		}
		if other, taken := owners[id]; taken {
			return fmt.Errorf("%w: nodes %d and %d both have %v", ErrDuplicateID, other, node, id)
		}
		owners[id] = node
	}
	return nil
}

func agree[ID cmp.Ordered](ids []ID, outcomes []*Outcome[ID]) (*Outcome[ID], error) {
	var agreed *Outcome[ID]
	witness := 0
	for node, o := range outcomes {
		if o == nil {
			continue
		}
		if agreed == nil {
			agreed, witness = o, node
		}
		switch {
		case o.Node < 0 || o.Node >= len(ids) || ids[o.Node] != o.Leader:
			return nil, fmt.Errorf("node %d takes node %d for the leader, with the id %v, which is not that node's", node, o.Node, o.Leader)
		case o.Node != agreed.Node:
			return nil, fmt.Errorf("two leaders: node %d follows node %d, and node %d follows node %d", witness, agreed.Node, node, o.Node)
		case o.Round != agreed.Round:
			return nil, fmt.Errorf("node %d says that the leader won in round %d, and node %d in round %d", witness, agreed.Round, node, o.Round)
		case o.Elected != (node == o.Node):
			return nil, fmt.Errorf("node %d takes node %d for the leader, but says Elected is %v", node, o.Node, o.Elected)
		}
	}
	if agreed == nil {
		return nil, errors.New("no node finished the election")
	}
	return agreed, nil
}
