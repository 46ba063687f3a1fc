// Package machine runs a node that is written as plain data with three methods.
//
// Blocking code hides its state in goroutines' stacks. A [Machine] has all of it in one
// value, which can be copied and compared. So explore.States can visit each state of a
// protocol once, and prove that it is safe and makes progress, even if it retries for
// ever. [Drive] runs the same machine in an ordinary process: live, in virtual time,
// under Serve or in a job.
package machine

import (
	"bytes"
	"slices"
	"time"

	"github.com/parley/parley/netsim"
	"github.com/parley/parley/netsim/internal/plain"
	"github.com/parley/parley/netsim/internal/turn"
	"github.com/parley/parley/topology"
)

// A Machine is a pointer to the whole state of a node, with a method for each thing
// that can happen to it. A method does not wait. An error fails the node, and nothing
// that the turn asked for then happens.
//
// For explore.States the value must be plain data: booleans, numbers and strings, and
// arrays, structs, slices, maps and interfaces of those, with no memory in common. So
// must messages and facts. The methods must be deterministic, and touch nothing but
// their receiver and their arguments.
type Machine[M any] interface {
	// Start begins each life of the node. After a crash, only the disk is left.
	Start(t *Turn[M]) error
	// Receive handles a message.
	Receive(t *Turn[M], m netsim.Message[M]) error
	// Timeout handles the end of the time given to [Turn.SetTimer].
	Timeout(t *Turn[M]) error
}

// A Turn is what a method of a [Machine] acts through, and is valid only during the
// call. When the method returns, its stores are synced, then its facts are told, and
// then its messages leave. So no other node learns of what a crash could still undo.
//
// A bad argument, such as a port that does not exist, fails the turn.
type Turn[M any] struct{ hidden[M] }

type hidden[M any] = turn.Hidden[M]

func (t *Turn[M]) log() *turn.Record[M] { return turn.In(&t.hidden) }

// Index returns the node's number in the graph.
func (t *Turn[M]) Index() int { return t.log().Host.Index() }

// Graph returns the graph of the run.
func (t *Turn[M]) Graph() topology.Graph { return t.log().Host.Graph() }

// Send sends m on port p, with copies of its slices and maps.
//
// A message on [netsim.Self] takes no link. Receive gets it within this turn, as soon
// as the present method has returned.
func (t *Turn[M]) Send(p topology.Port, m M) {
	log := t.log()
	if !log.Flat {
		m = own(log, m)
	}
	switch {
	case p == netsim.Self:
		log.ToSelf = append(log.ToSelf, m)
	case p < 0 || int(p) >= log.Degree:
		log.Refuse("node %d has no port %d", t.Index(), p)
	default:
		log.Sends = append(log.Sends, turn.Send[M]{Port: p, Body: m})
	}
}

// SendTo is Send on the lowest port that leads to node, or on [netsim.Self].
func (t *Turn[M]) SendTo(node int, m M) {
	if node == t.Index() {
		t.Send(netsim.Self, m)
	} else if p, ok := topology.PortTo(t.Graph(), t.Index(), node); ok {
		t.Send(p, m)
	} else {
		t.log().Refuse("node %d is not a neighbour of node %d", node, t.Index())
	}
}

// own returns a copy of v that shares no slice or map with it.
func own[T, M any](log *turn.Record[M], v T) T {
	c, err := plain.Copy(v)
	if err != nil {
		log.Refuse("a %T cannot be copied: %w", v, err)
	}
	return c
}

// SetTimer has Timeout called once, d after this turn, in place of any call that is
// still to come. A machine has one timer; for several, count its ticks.
func (t *Turn[M]) SetTimer(d time.Duration) {
	log := t.log()
	log.Timer, log.Delay = turn.Set, max(d, time.Nanosecond)
}

// StopTimer undoes SetTimer.
func (t *Turn[M]) StopTimer() { t.log().Timer = turn.Stopped }

// Store puts a copy of value on the node's disk, as [netsim.Node.Store] does, and has
// it synced at the end of the turn. A nil value deletes the key. In a job, whose nodes
// never restart, the value lasts for one attempt.
func (t *Turn[M]) Store(key string, value []byte) {
	log := t.log()
	log.Writes = append(log.Writes, turn.Write{Key: key, Value: bytes.Clone(value)})
}

// Load returns a copy of what this node last stored under key, or nil.
func (t *Turn[M]) Load(key string) []byte {
	for _, w := range slices.Backward(t.log().Writes) {
		if w.Key == key {
			return bytes.Clone(w.Value)
		}
	}
	return t.log().Host.Load(key)
}

// Choose returns a number from 0 to count-1, as [netsim.Node.Choose] does. A search
// tries every one.
func (t *Turn[M]) Choose(count int) int {
	if count < 1 {
		t.log().Refuse("Choose(%d): want at least 1", count)
		return 0
	}
	return t.log().Host.Choose(count)
}

// Tell gives a copy of fact to the monitor of an explore.System, such as "I have
// decided 7". Where there is no monitor, it does nothing.
func (t *Turn[M]) Tell(fact any) {
	if log := t.log(); log.Watched {
		log.Facts = append(log.Facts, own(log, fact))
	}
}

// Finish makes this turn the machine's last. [Drive] then returns nil.
func (t *Turn[M]) Finish() { t.log().Finished = true }
