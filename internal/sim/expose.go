package sim

import "strings"

// This file has what a layer above needs to know of a task's run, and a process does not.

// Engine returns the engine that drives the run.
func (t *Task) Engine() Engine { return t.life.run.Engine }

// Scheduler returns the run's scheduler.
func (t *Task) Scheduler() Scheduler { return t.life.run.sched }

// Keys lists the keys on the node's disk that begin with prefix, in no order.
func (t *Task) Keys(prefix string) (keys []string) {
	l := t.life
	l.mu.Lock()
	defer l.mu.Unlock()
	for key := range l.disk().values {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	return keys
}
