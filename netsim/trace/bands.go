package trace

import (
	"cmp"
	"slices"
	"time"

	"github.com/parley/parley/internal/sim/fault"
	"github.com/parley/parley/netsim"
)

// faultNames are the legend's words for the kinds of fault.
var faultNames = map[fault.Kind]string{
	fault.Restart:   "down",
	fault.Pause:     "pause",
	fault.Cut:       "cut",
	fault.Isolate:   "isolation",
	fault.Slow:      "slow link",
	fault.Muffle:    "unheard",
	fault.Partition: "partition",
	fault.Drift:     "drift",
}

// A lastingBand is a band whose last row is not yet known.
type lastingBand struct {
	band  int
	until time.Duration
}

// addFault marks a fault on a node's lane, and begins its band. Both edges of a
// band begin a row, so that it holds just the events of its time.
func (l *layout) addFault(f fault.Fault, node int, at time.Duration) {
	p := point{Kind: netsim.EventFault.String(), Fault: faultNames[f.Kind], Text: describeLocal(f).text}
	if f.Kind == fault.Drift { // it lasts a whole life, and would shade everything
		l.add(p, node, at)
		return
	}
	l.floor = l.Rows
	b := band{Point: l.add(p, node, at), Lanes: make([]int, len(f.Nodes))}
	l.floor = l.Rows // its label is long, and would hide other lanes' marks
	for i, node := range f.Nodes {
		b.Lanes[i] = l.laneOf[node]
	}
	i, _ := slices.BinarySearchFunc(l.lasting, f.Until, func(b lastingBand, t time.Duration) int { return cmp.Compare(b.until, t) })
	l.lasting = slices.Insert(l.lasting, i, lastingBand{len(l.Bands), f.Until})
	l.Bands = append(l.Bands, b)
}

// endBands ends the bands of the faults that have healed by now.
func (l *layout) endBands(now time.Duration) {
	for len(l.lasting) > 0 && l.lasting[0].until <= now {
		l.floor = l.Rows
		l.Bands[l.lasting[0].band].Bottom = l.floor
		l.lasting = l.lasting[1:]
	}
}
