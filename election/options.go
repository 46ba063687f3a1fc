package election

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/parley/parley/election/internal/lease"
	"github.com/parley/parley/netsim"
)

// An Option changes an election. [Lease], [Diskless] and [Watch] are for [Lead]. The
// others are for the one-shot algorithms, whose nodes must all be given the same ones.
// An Option that does not apply to the call gives [errors.ErrUnsupported].
//
// Of repeats the last wins, except that Watch adds up. The zero Option changes
// nothing. An Option keeps a copy of its arguments, and may be used for any number
// of calls.
type Option struct {
	kind   optionKind
	nodes  []int // sorted
	rounds []int64
	label  string // for Among: the members, as part of the conversation's name
	lease  time.Duration
	watch  func(Term)
	err    error
}

type optionKind uint8

const (
	starters optionKind = iota + 1
	among
	wakeRounds
	leaseLength
	diskless
	watch
)

var optionNames = [...]string{"", "Starters", "Among", "WakeRounds", "Lease", "Diskless", "Watch"}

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
	o.label = fmt.Sprint(o.nodes)
	if len(o.nodes) > listedMembers {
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

// Lease sets how long a voter's promise to a leader lasts, from 1 ms to 24 hours. The
// default is 5 s. A crashed leader is replaced in about that time, and a node that
// starts waits that long before it takes part. Choose well over four times the longest
// delay, sync or pause that a leader should survive.
//
// Nodes may differ, as they do while a new setting is rolled out.
func Lease(d time.Duration) Option {
	o := Option{kind: leaseLength, lease: d}
	if d < lease.MinLease || d > lease.MaxLease {
		o.err = fmt.Errorf("Lease(%v): want from %v to %v", d, lease.MinLease, lease.MaxLease)
	}
	return o
}

// Diskless makes [Lead] neither read nor write the node's disk. There is still at most
// one leader, but tokens grow only if the nodes' wall clocks are within a quarter of a
// lease of each other, and are never set back by more.
//
// A diskless node cannot know what lease it had before a restart. To shorten its
// lease, keep it stopped for as long as the old one. Under [netsim.Serve] that is needed
// only if all restart together.
func Diskless() Option { return Option{kind: diskless} }

// Watch makes [Lead] call f with the leader that this node knows of, whenever that
// changes. No leader is a Term whose Node is -1. It is a hint for routing: the leader
// may have changed since.
//
// The first call comes when the node begins to vote, a lease after it starts. Under
// [netsim.Serve] it also waits until the node has a seat among the voters and hears a
// leader, so it serves as a readiness probe.
//
// If Lead returns while a leader is known, a last call reports none. The calls come in
// order, on a goroutine of their own. A slow one does not hold up the election, but Lead
// waits for them before it returns.
func Watch(f func(Term)) Option {
	o := Option{kind: watch, watch: f}
	if f == nil {
		o.err = errors.New("the function given to Watch is nil")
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
