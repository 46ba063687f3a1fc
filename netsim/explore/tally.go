package explore

import (
	"maps"
	"slices"
	"strings"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/internal/sim/fault"
)

// A noun is the name of a kind of fault.
type noun struct{ one, many string }

var (
	crashes    = noun{"crash", "crashes"}
	restarts   = noun{"restart", "restarts"}
	losses     = noun{"lost message", "lost messages"}
	duplicates = noun{"duplicate", "duplicates"}
	timeouts   = noun{"early time-out", "early time-outs"}

	chosenFaults = map[choice.FaultKind]noun{
		choice.Crash: crashes, choice.CrashBefore: crashes, choice.Return: restarts, choice.Drop: losses, choice.Duplicate: duplicates,
	}
	timedFaults = map[fault.Kind]noun{
		fault.Crash:     crashes,
		fault.Reboot:    restarts,
		fault.Restart:   restarts,
		fault.Pause:     {"pause", "pauses"},
		fault.Cut:       {"one-way cut", "one-way cuts"},
		fault.Isolate:   {"isolation", "isolations"},
		fault.Slow:      {"slow link", "slow links"},
		fault.Muffle:    {"unheard node", "unheard nodes"},
		fault.Partition: {"partition", "partitions"},
		fault.Drift:     {"run with drifting clocks", "runs with drifting clocks"},
		fault.Skew:      {"run with skewed clocks", "runs with skewed clocks"},
	}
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
	for _, d := range t.decisions {
		if kind, isFault := chosenFaults[d.Kind]; isFault {
			y.add(kind, 1)
		}
	}
}

// addTimed counts the faults of Chaos, and those of the run's other options whose time came.
func (y tally) addTimed(c *sim.Config, end *sim.Ending) {
	for _, f := range slices.Concat(end.Struck, c.Planned) {
		spared := f.Kind == fault.Crash && !slices.Contains(end.Stats.Crashed, f.Nodes[0])
		if f.From <= end.Elapsed && !spared {
			y.add(timedFaults[f.Kind], 1)
		}
	}
	if c.Drift > 0 {
		y.add(timedFaults[fault.Drift], 1)
	}
	if c.Skew > 0 {
		y.add(timedFaults[fault.Skew], 1)
	}
	y.add(losses, int(end.Stats.Dropped))
	y.add(duplicates, int(end.Stats.Duplicated))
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
