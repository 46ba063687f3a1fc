package explore

import (
	"github.com/parley/parley/internal/door"
	schedules "github.com/parley/parley/internal/schedule"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// Replay returns the option under which a run follows the schedule of a [Report],
// faults included. When the steps run out, the run goes on in a fixed order: the
// oldest step first, and timers last. A schedule from [Seeds] gives a run in virtual
// time, with its seed and its faults. The option may be used for any number of runs.
//
// The run fails, saying why, if the schedule is malformed or belongs to another
// program, or if the run is already part of a search or a replay. A change to the
// messages or timers of the recorded run makes it another program. A schedule names
// its version, and later releases keep reading it.
func Replay(schedule string) netsim.Option {
	s, err := schedules.Parse(schedule)
	return door.Option(func(c *sim.Config, _ topology.Graph) error {
		if err != nil {
			return err
		}
		return use(c, s.Engine())
	})
}
