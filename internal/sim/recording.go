package sim

import "slices"

// What those who record a run ask of it, beyond its events and its Ending.

// CycleNote is the text of the note that BeginCycle makes.
const CycleNote = "from here on, the steps repeat for ever"

// BeginCycle says that the steps from here to the end of the run lead back to the
// present state. No lock may be held.
func (r *Run) BeginCycle() { r.nodes[0].first.Note(Noted, CycleNote) }

// HasEnded reports whether a failure, a Stop or the caller has ended the run. Its
// tasks may still be finishing, and cause events.
func (r *Run) HasEnded() bool { return r.ctx.Err() != nil }

// AttemptHasEnded is HasEnded for a member's share of its latest attempt at a job.
func (r *Run) AttemptHasEnded(member int, job string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, n := range slices.Backward(r.nests) {
		if n.parent.Index() == member && n.guest.Job == job {
			return n.HasEnded()
		}
	}
	return true
}

// SpansHosts reports whether some of the nodes run elsewhere.
func (r *Run) SpansHosts() bool {
	for i := range r.nodes {
		if !r.Local(i) {
			return true
		}
	}
	return false
}
