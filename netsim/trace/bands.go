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
	fault.Skew:      "skew",
}

// A lastingBand is a band whose last row is not yet known.
type lastingBand struct {
	band  int
	until time.Duration
}

// addFault marks a fault on a node's lane, and begins its band. Both edges of a
// band begin a row, so that it holds just the events of its time.
func (l *layout) addFault(f fault.Fault, a actor, at time.Duration) {
	p := point{Kind: netsim.EventFault.String(), Fault: faultNames[f.Kind], Text: describeLocal(f).text}
	if f.Kind == fault.Drift || f.Kind == fault.Skew { // it lasts a whole life, and would shade everything
		l.add(p, a, at)
		return
	}
	l.floor = l.Rows
	b := band{Point: l.add(p, a, at)}
	l.floor = l.Rows // its label is long, and would hide other lanes' marks
	for _, node := range f.Nodes {
		b.Lanes = append(b.Lanes, l.lanesOn(node)...)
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

// beginCycle begins the band of a livelock. It holds one lap, and no other event.
func (l *layout) beginCycle(rec *record) {
	l.endCycle()
	l.floor = l.Rows
	p := point{Kind: cyclePoint, Text: rec.text, Bad: true}
	l.Cycles = append(l.Cycles, band{Point: l.add(p, rec.actor(), rec.Time)})
	l.floor, l.cycling = l.Rows, true
}

func (l *layout) endCycle() {
	if l.cycling {
		l.floor, l.cycling = l.Rows, false
		l.Cycles[len(l.Cycles)-1].Bottom = l.floor
	}
}
