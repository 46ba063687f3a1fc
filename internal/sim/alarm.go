package sim

import (
	"slices"
	"time"
)

// An alarm is a timer under a Chooser.
type alarm struct {
	Choice
	timer *timer
	cause int32
	epoch int
	seq   uint64
}

func (c *chosen) arm(tm *timer) {
	n := &c.nodes[tm.machine.index]
	n.timers++
	a := alarm{Choice: choiceAt(Fire, tm.machine.index, n.timers), timer: tm, cause: c.index, epoch: n.epoch, seq: n.timers}
	a.Due = later(n.clock, tm.length)
	at, _ := slices.BinarySearchFunc(c.alarms, a.Due, func(b alarm, due time.Duration) int {
		if b.Due <= due {
			return -1
		}
		return 1
	})
	c.alarms = slices.Insert(c.alarms, at, a)
}

// precedes reports whether a is due before b however long messages take. The
// node's clock tells that only of timers set with no arrival between them.
func (a *alarm) precedes(b *alarm) bool {
	if a.Node != b.Node {
		return false
	}
	if a.epoch == b.epoch {
		return a.Due < b.Due
	}
	return a.seq < b.seq && a.timer.length < b.timer.length
}

func (c *chosen) listAlarms() {
	c.alarms = slices.DeleteFunc(c.alarms, func(a alarm) bool { return a.timer.gone().closed })
	for i := range c.alarms {
		b := &c.alarms[i]
		if c.nodes[b.Node].outbox.size > 0 {
			continue
		}
		// Whatever precedes an alarm is also before it in the list.
		if !slices.ContainsFunc(c.alarms[:i], func(a alarm) bool { return a.precedes(b) }) {
			c.offer = append(c.offer, b.Choice)
		}
	}
}

func (c *chosen) fire(choice Choice) {
	a := c.alarms[slices.IndexFunc(c.alarms, func(a alarm) bool { return a.ID == choice.ID })]
	c.because(a.cause)
	n := &c.nodes[a.Node]
	if n.clock = max(n.clock, a.Due); a.epoch != n.epoch {
		n.epoch++
	}
	a.timer.land(0)
	// With other goroutines on the node, one of them might see the context end first.
	if t := c.run.turns; t.ready.size == 1 && a.timer.machine.root.children == 0 {
		t.give(t.ready.pop())
	}
}
