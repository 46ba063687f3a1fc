package explore

import (
	"maps"
	"slices"
	"strings"

	"github.com/parley/parley/internal/sim/choice"
)

// A noun is the name of a kind of fault.
type noun struct{ one, many string }

var (
	crashes  = noun{"crash", "crashes"}
	losses   = noun{"lost message", "lost messages"}
	timeouts = noun{"early time-out", "early time-outs"}
)

// A tally counts the faults that struck in all the runs of a search.
type tally map[noun]int

func (y tally) add(kind noun, n int) {
	if n > 0 {
		y[kind] += n
	}
}

func (y tally) addTrial(t *trial) {
	y.add(timeouts, t.early)
	y.add(crashes, t.kills)
	for _, f := range t.faults {
		switch f.Kind {
		case choice.Cut:
			y.add(crashes, 1)
		case choice.Drop:
			y.add(losses, 1)
		}
	}
}

func (y tally) String() string {
	if len(y) == 0 {
		return "no fault struck"
	}
	var parts []string
	for _, kind := range slices.SortedFunc(maps.Keys(y), func(a, b noun) int { return strings.Compare(a.one, b.one) }) {
		parts = append(parts, counted(y[kind], kind.one, kind.many))
	}
	return "the faults were " + strings.Join(parts, ", ")
}
