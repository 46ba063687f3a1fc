package choice

import "errors"

// CycleNote is the text of the note with which a run marks the start of a cycle. The
// events from there to the end of the run are one lap.
const CycleNote = "from here on, the steps repeat for ever"

// ErrCycle ends a run that has gone once round the cycle of its schedule.
var ErrCycle = errors.New("the schedule ends in steps that repeat for ever")
