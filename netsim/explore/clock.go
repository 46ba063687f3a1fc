package explore

import (
	"math/rand/v2"
	"time"

	"github.com/parley/parley/internal/sim/choice"
	"github.com/parley/parley/internal/sim/fault"
)

// A commonClock orders the timers of all nodes as real time would if messages took
// none. Without it an election's time-out fires as often as the heartbeat that should
// hold it off, and the program gets nowhere. A nil one does nothing.
type commonClock struct {
	now   time.Duration
	local map[int]time.Duration    // by node: its own clock
	due   map[uint64]time.Duration // by timer
}

// note starts the timers that are new.
func (c *commonClock) note(timers []choice.Choice) {
	for i := 0; c != nil && i < len(timers); i++ {
		t := timers[i]
		if _, known := c.due[t.ID]; !known {
			c.due[t.ID] = fault.Later(c.now, max(t.Due-c.local[t.Node], 0))
		}
	}
}

// earliest returns the index of the timer that is due first. Ties are drawn.
func (c *commonClock) earliest(timers []choice.Choice, r *rand.Rand) (first int) {
	ties := 0
	for i, t := range timers {
		if due, least := c.due[t.ID], c.due[timers[first].ID]; due < least {
			first, ties = i, 1
		} else if due == least {
			ties++
			if r.IntN(ties) == 0 {
				first = i
			}
		}
	}
	c.now = max(c.now, c.due[timers[first].ID])
	return first
}

func (c *commonClock) fire(t choice.Choice) {
	if c != nil {
		c.local[t.Node] = max(c.local[t.Node], t.Due)
	}
}
