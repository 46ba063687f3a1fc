package termination

import (
	"sync"

	"github.com/parley/parley/topology"
)

// A numbering numbers what a node sends on each link, where links may duplicate.
// The nil numbering gives 0, which stands for no number.
type numbering struct {
	mu   sync.Mutex
	last map[topology.Port]uint64
}

func (n *numbering) next(p topology.Port) uint64 {
	if n == nil {
		return 0
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.last[p]++
	return n.last[p]
}

// A filter recognises repeats. It remembers the numbers that were overtaken, not
// those seen, so its memory follows what is still on its way.
type filter struct {
	highest map[topology.Port]uint64
	missing map[numbered]struct{}
}

type numbered struct {
	port topology.Port
	seq  uint64
}

// repeat records an arrival, and reports whether it has arrived before.
func (f *filter) repeat(p topology.Port, seq uint64) bool {
	if f.highest == nil {
		f.highest, f.missing = map[topology.Port]uint64{}, map[numbered]struct{}{}
	}
	highest := f.highest[p]
	if seq <= highest {
		_, awaited := f.missing[numbered{p, seq}]
		delete(f.missing, numbered{p, seq})
		return !awaited
	}
	for overtaken := highest + 1; overtaken < seq; overtaken++ {
		f.missing[numbered{p, overtaken}] = struct{}{}
	}
	f.highest[p] = seq
	return false
}
