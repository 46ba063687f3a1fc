package election

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/parley/parley/netsim"
)

// An Option changes an election. All nodes must be given the same ones. Of repeats
// the last wins, and one that does not apply to the algorithm gives
// [errors.ErrUnsupported]. The zero Option changes nothing. An Option keeps a copy
// of its arguments, and may be used for any number of calls.
type Option struct {
	kind   optionKind
	nodes  []int // sorted
	rounds []int64
	label  string // for Among: the members, as part of the conversation's name
	err    error
}

type optionKind uint8

const (
	starters optionKind = iota + 1
	among
	wakeRounds
)

var optionNames = [...]string{"", "Starters", "Among", "WakeRounds"}

func nodeSet(kind optionKind, nodes []int) Option {
	o := Option{kind: kind, nodes: slices.Compact(slices.Sorted(slices.Values(nodes)))}
	if len(nodes) == 0 {
		o.err = fmt.Errorf("%s names no node", optionNames[kind])
	}
	return o
}

func (o Option) has(node int) bool {
	_, found := slices.BinarySearch(o.nodes, node)
	return found
}

// Starters names the nodes that start by themselves, in an asynchronous algorithm.
// The others sleep until a message arrives, and then stand as candidates too. By
// default all start. At least one must be named, and under [Among] be a member.
func Starters(nodes ...int) Option { return nodeSet(starters, nodes) }

// Among holds an election on a complete graph between these nodes only, such as the
// survivors of a crash. The others need not call the algorithm, and get an error if
// they do; [Run] ignores that error. They do not fall behind, since each set of
// members counts its elections apart.
func Among(nodes ...int) Option {
	o := nodeSet(among, nodes)
	if o.label = fmt.Sprint(o.nodes); len(o.nodes) > listedMembers {
		digest := sha256.Sum256([]byte(o.label))
		o.label = fmt.Sprintf("[%d nodes %x]", len(o.nodes), digest[:16])
	}
	return o
}

// listedMembers is how many members a conversation's name lists before a digest
// stands for them. Every node keeps the name, so a full list would take N² memory.
const listedMembers = 16

// WakeRounds gives, by node, the round in which each wakes by itself in
// [VariableSpeeds], or [netsim.Never]. It needs an entry for every node, none below 1
// and not all Never. By default all wake in round 1.
func WakeRounds(rounds []int64) Option {
	o := Option{kind: wakeRounds, rounds: slices.Clone(rounds)}
	if node := slices.IndexFunc(rounds, func(r int64) bool { return r < 1 }); node >= 0 {
		o.err = fmt.Errorf("WakeRounds gives node %d round %d, but rounds start at 1", node, rounds[node])
	} else if len(rounds) > 0 && slices.Min(rounds) == netsim.Never {
		o.err = errors.New("WakeRounds lets no node start")
	}
	return o
}

// With binds opts to an algorithm, for [Run] or anything else that takes an
// [Algorithm]. The options of a call come after these.
func With[ID cmp.Ordered](a Algorithm[ID], opts ...Option) Algorithm[ID] {
	if a == nil {
		return nil
	}
	opts = slices.Clone(opts)
	return func(ctx context.Context, n *netsim.Node, id ID, more ...Option) (Outcome[ID], error) {
		return a(ctx, n, id, slices.Concat(opts, more)...)
	}
}
