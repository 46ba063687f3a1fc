// Package fault holds the rules by which links and nodes misbehave. Faults are
// data, and the rules are pure: they know no clock, lock or goroutine.
package fault

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Forever is a time that never comes.
const Forever time.Duration = math.MaxInt64

// A Kind says what a Fault does.
type Kind uint8

// The kinds of fault. Stored schedules depend on their numbers, so new ones go last.
const (
	Restart   Kind = iota + 1 // Nodes crash at From, and come back at Until
	Pause                     // no goroutine of Nodes runs
	Cut                       // messages from Nodes to Peers are lost
	Isolate                   // messages between Nodes and the rest are lost, both ways
	Slow                      // messages from Nodes to Peers take Delay longer
	Muffle                    // Nodes hear the rest Delay late, and are not heard
	Partition                 // messages between Nodes and the rest wait until it heals
	Drift                     // the clock of Nodes runs at Rate, in the life that begins at From
	Crash                     // the one node crashes at From, and stays down until a Reboot
	Reboot                    // the one node crashes at From if it is up, and comes back at once, even if it had returned
	Skew                      // the wall clock of Nodes is Delay ahead, in the life that begins at From
)

// OfLinks reports whether faults of this kind strike messages, and not nodes.
func (k Kind) OfLinks() bool {
	return k == Cut || k == Isolate || k == Slow || k == Muffle || k == Partition
}

// A Fault lasts from From to just before Until, on the run's clock.
type Fault struct {
	Kind         Kind
	Nodes, Peers []int
	From, Until  time.Duration
	Delay        time.Duration
	Rate         float64
}

// String says in words what the fault does, and until when.
func (f Fault) String() string {
	nodes, until := List(f.Nodes), "for good"
	if f.Until != Forever {
		until = fmt.Sprint("until ", f.Until)
	}
	switch f.Kind {
	case Restart:
		return fmt.Sprintf("%s: down %s", nodes, until)
	case Crash:
		return nodes + ": crashed"
	case Reboot:
		return nodes + ": restarted"
	case Pause:
		return fmt.Sprintf("%s: paused %s", nodes, until)
	case Cut:
		return fmt.Sprintf("%s to %s: messages lost %s", nodes, List(f.Peers), until)
	case Isolate:
		return fmt.Sprintf("%s: cut off both ways %s", nodes, until)
	case Slow:
		return fmt.Sprintf("%s to %s: messages %v late %s", nodes, List(f.Peers), f.Delay, until)
	case Muffle:
		return fmt.Sprintf("%s: unheard, and hearing %v late, %s", nodes, f.Delay, until)
	case Partition:
		return fmt.Sprintf("%s: partitioned from the rest %s", nodes, until)
	case Skew:
		return fmt.Sprintf("%s: wall clock is off by %v", nodes, f.Delay)
	default:
		return fmt.Sprintf("%s: clock runs at %.4g times the true rate", nodes, f.Rate)
	}
}

// List names nodes, as in "nodes 1, 2".
func List(nodes []int) string {
	numbers := strings.ReplaceAll(strings.Trim(fmt.Sprint(nodes), "[]"), " ", ", ")
	if len(nodes) == 1 {
		return "node " + numbers
	}
	return "nodes " + numbers
}
