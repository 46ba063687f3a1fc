package sim

import (
	"errors"
	"fmt"

	"github.com/parley/parley/internal/sim/fault"
)

// An Opt is a set of netsim's options.
type Opt uint32

// The options that an Engine may refuse.
const (
	OptVirtual Opt = 1 << iota
	OptSeed
	OptDelays // Jitter, Delay and Bandwidth
	OptReorder
	OptDrop
	OptDuplicate
	OptPartition
	OptCut
	OptCrash
	OptRestart
	OptPause
	OptDrift
	OptSkew
	OptChaos
	OptMaxMessages
	OptMaxTime
	OptStateDir
)

// Honour refuses every option that is in effect and not among those honoured. An
// Engine lists what it honours, so a new option is refused until it does.
func (c *Config) Honour(where string, honoured Opt) error {
	for _, o := range [...]struct {
		opt   Opt
		name  string
		given bool
	}{
		{OptVirtual, "Virtual", c.Virtual},
		{OptSeed, "Seed", c.Seeded},
		{OptDelays, "Jitter", c.Jitter != nil},
		{OptDelays, "Delay", c.Delay != nil},
		{OptDelays, "Bandwidth", c.Bandwidth > 0},
		{OptReorder, "Reorder", c.Reorder},
		{OptDrop, "Drop", c.Drop > 0},
		{OptDuplicate, "Duplicate", c.Duplicate > 0},
		{OptPartition, "Partition", c.Plans(fault.Partition)},
		{OptCut, "Cut", c.Plans(fault.Cut)},
		{OptCrash, "Crash", c.Plans(fault.Crash)},
		{OptRestart, "Restart", c.Plans(fault.Reboot)},
		{OptPause, "Pause", c.Plans(fault.Pause)},
		{OptDrift, "Drift", c.Drift > 0},
		{OptSkew, "Skew", c.Skew > 0},
		{OptChaos, "Chaos", c.Chaos != nil},
		{OptMaxMessages, "MaxMessages", c.MaxMessages != nil},
		{OptMaxTime, "MaxTime", c.MaxTime != nil},
		{OptStateDir, "StateDir", c.OpenLog != nil},
	} {
		if o.given && honoured&o.opt == 0 {
			return fmt.Errorf("netsim: %w", Unsupported(o.name, where))
		}
	}
	return nil
}

// Refusals are the errors of the calls that an Engine cannot offer. Nil allows one.
type Refusals struct{ Shared, Rounds, Sync error }

// AcrossHosts refuses the calls that need every node in one process.
func AcrossHosts() Refusals {
	return Refusals{Shared: Unsupported("Shared", "across hosts"), Rounds: Unsupported("Rounds", "across hosts")}
}

// Unsupported returns the error for an impossible combination.
func Unsupported(what, where string) error {
	return fmt.Errorf("%s cannot be used %s: %w", what, where, errors.ErrUnsupported)
}
