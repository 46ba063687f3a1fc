package fault

import (
	"math/rand/v2"
	"slices"
	"time"
)

// Chaos asks for about one fault a Period, all of them over at Until.
type Chaos struct{ Period, Until time.Duration }

// A Storm draws the faults of one run under Chaos. It has a random stream of its
// own, so a run that is given the same faults as a list is the same run.
type Storm struct {
	Chaos
	rng   *rand.Rand
	nodes int
	menu  []Kind
	extra int // faults that syncs have drawn
}

// massRestart is a Restart of several nodes at once.
const massRestart Kind = 0

// NewStorm picks the kinds of fault for a seed. Leaving some out lets the others
// meet more often than they would in a mix of all.
func NewStorm(c Chaos, seed uint64, nodes int) *Storm {
	s := &Storm{Chaos: c, rng: rand.New(rand.NewPCG(seed, 0x5707)), nodes: nodes}
	kinds := []Kind{Restart, massRestart, Pause, Cut, Isolate, Slow, Muffle}
	if nodes == 1 {
		kinds = kinds[:3]
	}
	for len(s.menu) == 0 {
		s.menu = slices.DeleteFunc(slices.Clone(kinds), func(Kind) bool { return s.rng.IntN(2) == 0 })
	}
	return s
}

// Next returns when the fault after the one at now is due, and whom it strikes.
// If sends is not 0, it waits for so many more sends, and strikes the last sender:
// the moment just after a node has told others something is where protocols break.
func (s *Storm) Next(now time.Duration) (at time.Duration, node, sends int) {
	at, node = Later(now, s.upTo(Later(s.Period, s.Period))), s.rng.IntN(s.nodes)
	if s.rng.IntN(2) == 0 {
		sends = 1 + s.rng.IntN(min(2*s.nodes, 16))
	}
	return at, node, sends
}

// Sync decides whether a Sync that begins now, and takes d, draws a fault, and when.
// A service that syncs all the time would never be well, so these too come about
// once a period at most.
func (s *Storm) Sync(now, d time.Duration) (at time.Duration, strikes bool) {
	if s.rng.IntN(8) != 0 || int64(s.extra) > int64(now/s.Period)+2 {
		return 0, false
	}
	s.extra++
	return Later(now, s.upTo(d)-1), true
}

// Draw returns a fault that strikes node now, which is before Until.
func (s *Storm) Draw(now time.Duration, node int) Fault {
	longest := []time.Duration{s.Period / 50, s.Period / 2, Later(s.Period, Later(s.Period, s.Period))}[s.rng.IntN(3)]
	f := Fault{Kind: s.menu[s.rng.IntN(len(s.menu))], Nodes: []int{node}, From: now, Until: min(Later(now, s.upTo(longest)), s.Until)}
	switch f.Kind {
	case massRestart:
		f.Kind, f.Nodes = Restart, s.others(node, 4)
		f.Nodes = append(f.Nodes, node)
		slices.Sort(f.Nodes)
	case Cut, Slow:
		f.Peers = s.others(node, 2)
		if s.rng.IntN(2) == 0 {
			f.Nodes, f.Peers = f.Peers, f.Nodes
		}
	}
	if f.Kind == Slow || f.Kind == Muffle {
		f.Delay = s.upTo(f.Until - now)
	}
	return f
}

// others returns at least one other node, if there is any. It spares one in odds.
func (s *Storm) others(node, odds int) (nodes []int) {
	for len(nodes) == 0 && s.nodes > 1 {
		for other := range s.nodes {
			if other != node && s.rng.IntN(odds) != 0 {
				nodes = append(nodes, other)
			}
		}
	}
	return nodes
}

// upTo draws a time from 1 ns to d.
func (s *Storm) upTo(d time.Duration) time.Duration {
	return 1 + time.Duration(s.rng.Int64N(int64(max(d, 1))))
}
