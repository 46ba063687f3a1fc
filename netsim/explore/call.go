package explore

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"strings"

	"github.com/parley/parley/internal/door"
	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/virtual"
	"github.com/parley/parley/internal/sim/wire"
	"github.com/parley/parley/netsim"
	"github.com/parley/parley/topology"
)

// A call is what came of calling the scenario once.
type call struct {
	began   bool       // a run took the option, and nothing refused it
	misused error      // the run is not the one that the search asked for
	ending  sim.Ending // of the run
	err     error      // from the scenario
	audit   sim.Audit
	unfit   error // why Serve would refuse the program
}

// A driver decides how one run goes.
type driver interface {
	engine() sim.Engine
	// schedule returns the string that replays the run so far.
	schedule() string
}

var (
	errNoRun   = errors.New("explore: the scenario started no run with its option, so there is nothing to search")
	errTwoRuns = errors.New("explore: a scenario must pass its option to one run only")
)

// invoke calls the scenario with an option that stands for d, and for those in also.
func (x *explorer) invoke(ctx context.Context, c *call, d driver, also []netsim.Option) {
	defer func() { // t.Fatal does not return
		if v := recover(); v != nil {
			c.err = fmt.Errorf("the scenario panicked: %v\n\n%s", v, debug.Stack())
		}
		if c.err == nil && sim.Rejected(c.ending.Err) {
			c.err = c.ending.Err
		}
		if x.watch != nil {
			x.watch(c, d)
		}
	}()
	c.audit.Linked = c.checkForServe
	c.err = x.scenario(ctx, door.Option(func(config *sim.Config, g topology.Graph) error {
		if c.began {
			c.misused = errTwoRuns
			return c.misused
		}
		for _, opt := range also {
			if err := door.Apply(config, g, opt); err != nil {
				return err
			}
		}
		config.Ended = append(config.Ended, func(e sim.Ending) { c.ending = e })
		return use(config, d.engine())
	}))
}

// An engine is one that this package has given a run.
type engine struct{ sim.Engine }

// use gives a run its engine. Of two from this package, one would be ignored.
func use(c *sim.Config, e sim.Engine) error {
	if _, taken := c.Engine.(engine); taken {
		return fmt.Errorf("a run can follow only one Replay or one search, and this one was given two: %w", errors.ErrUnsupported)
	}
	return sim.Use(c, engine{e})
}

// checkForServe notes a mailbox that works in one process, and would not in a service.
func (c *call) checkForServe(conversation string, message reflect.Type) {
	if c.unfit == nil {
		c.unfit = wire.Carries(conversation, message)
	}
}

// warning returns what may make the call's result misleading.
func (c *call) warning() string {
	if c.unfit == nil {
		return c.ending.Warning
	}
	return strings.TrimSpace(fmt.Sprintf("%s\nServe would refuse this program: %v", c.ending.Warning, c.unfit))
}

// blocked reports whether a process blocked outside netsim.
func (c *call) blocked() bool { return virtual.Blocked(c.ending.Err) }

// misuse returns why the call searched nothing, or nil if it did.
func (c *call) misuse() error {
	switch {
	case c.misused != nil:
		return c.misused
	case c.began:
		return nil
	case c.err != nil:
		return c.err
	case c.ending.Err != nil: // the run was refused, and the scenario hid that
		return c.ending.Err
	}
	return errNoRun
}
