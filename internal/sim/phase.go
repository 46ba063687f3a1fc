package sim

// A Phase is a stretch of a run that a trace sets apart. It lasts until the next.
type Phase int

// The phases, in the order in which they can come.
const (
	Ordinary  Phase = iota
	Cycle           // the steps that a livelock would repeat for ever
	Aftermath       // the run has ended, and its tasks are finishing
)

// BeginCycle says that the steps from here to the end of the run lead back to the
// present state. No lock may be held.
func (r *Run) BeginCycle() {
	if o := r.observer; o != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.enter(Cycle)
	}
}

// enter tells those who record the run of a phase, once. The observer is locked.
func (o *observer) enter(p Phase) {
	if o.closed || p <= o.phase {
		return
	}
	o.phase = p
	for _, f := range o.run.Phased {
		f(p)
	}
}
