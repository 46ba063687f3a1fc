package choice

import "errors"

// ErrCycle ends a run that has gone once round the cycle of its schedule.
var ErrCycle = errors.New("the schedule ends in steps that repeat for ever")
