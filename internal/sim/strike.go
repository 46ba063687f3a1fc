package sim

import (
	"cmp"
	"slices"

	"github.com/parley/parley/internal/sim/fault"
)

// This file is where every fault that has a time strikes, whether an option planned
// it or Chaos drew it. A new kind of fault is one more case in strike.

// A Pauser is a Scheduler that can hold back the tasks of a node. Only an Engine
// that has one may honour OptPause or OptChaos. No lock is held in its calls.
type Pauser interface {
	Pause(nodes []int)
	Resume(nodes []int)
}

// strike makes f happen now. It returns the action that ends f, which the caller
// posts at f.Until, or nil if none is needed. No lock may be held.
func (r *Run) strike(f fault.Fault) (heal *Action) {
	switch f.Kind {
	case fault.Crash:
		r.crash(f.Nodes[0], true)
	case fault.Reboot:
		r.crash(f.Nodes[0], false)
		r.Restart(f.Nodes[0]) // plan has expected it
	case fault.Restart:
		r.announce(f)
		for _, node := range f.Nodes {
			r.ExpectRestart()
			r.Life(node).Crash()
		}
		return r.action(func() {
			for _, node := range f.Nodes {
				r.Restart(node)
			}
		})
	case fault.Pause:
		r.announce(f)
		pauser := r.sched.(Pauser)
		pauser.Pause(f.Nodes)
		return r.action(func() { pauser.Resume(f.Nodes) })
	default: // a fault of the links, which the Network applies to each message
		r.announce(f)
	}
	return nil
}

// crash ends a node's life, and says whether it is to stay down until a Reboot.
func (r *Run) crash(node int, down bool) {
	n := &r.nodes[node]
	n.first.mu.Lock()
	n.down = down
	l := n.life
	n.first.mu.Unlock()
	l.Crash()
}

// announce reports a fault, as an event of its first node.
func (r *Run) announce(f fault.Fault) {
	if r.observer != nil {
		r.nodes[f.Nodes[0]].first.Note(Faulted, f)
	}
}

func (r *Run) action(do func()) *Action { return &Action{On: &r.nodes[0].first, Do: do} }

// Inflict is strike for a fault that was not planned, and records it in Struck. It is
// for a scheduler that runs one task at a time, between turns. No lock may be held.
func (r *Run) Inflict(f fault.Fault) (heal *Action) {
	lock := r.nodes[0].first.mu // which is every node's
	lock.Lock()
	if f.Kind == fault.Restart { // a node that is down, or has returned, is spared
		f.Nodes = slices.DeleteFunc(slices.Clone(f.Nodes), func(node int) bool { return r.nodes[node].life.Over() })
	}
	r.Network.Add(f)
	lock.Unlock()
	if len(f.Nodes) == 0 {
		return nil
	}
	r.Struck = append(r.Struck, f)
	return r.strike(f)
}

// planFaults posts the faults of Config.Planned. Seeds depend on the order: of one
// instant, the crashes come before the reboots.
func (r *Run) planFaults() {
	planned := slices.Clone(r.Planned)
	slices.SortStableFunc(planned, func(a, b fault.Fault) int { return cmp.Compare(planOrder[a.Kind], planOrder[b.Kind]) })
	for _, f := range planned {
		r.plan(f)
	}
}

var planOrder = map[fault.Kind]int{fault.Crash: -2, fault.Reboot: -1}

func (r *Run) plan(f fault.Fault) {
	if len(f.Nodes) == 0 {
		return
	}
	first := &r.nodes[f.Nodes[0]].first
	a := &Action{On: first, Do: func() {
		if heal := r.strike(f); heal != nil {
			heal.Order = First
			r.sched.Post(f.Until, heal)
		}
	}}
	switch f.Kind {
	case fault.Crash:
		first.MakeCrashable()
		a.Needless = func() bool { return !r.Faults.Restart && first.Over() }
		if f.From == 0 { // before the node starts; it is posted too, since seeds depend on the count of posts
			a.Do()
		}
		r.sched.Post(f.From, a)
	case fault.Reboot:
		if f.From != fault.Forever {
			r.ExpectRestart()
			r.sched.Post(f.From, a)
		}
	case fault.Pause:
		a.Passive, a.Order = true, First
		if f.From == 0 { // before the node starts
			a.Do()
		} else {
			r.sched.Post(f.From, a)
		}
	default: // the Network knows of it already, so only an observer needs telling
		a.Passive, a.Order = true, Notice
		if r.observer != nil && f.From < f.Until {
			r.sched.Post(f.From, a)
		}
	}
}
