// Package states visits every state of a system of machines, and checks safety and
// liveness. docs/internals/states.md says why that is sound.
//
// It works in three layers. A local is one node's value, timer and disk, and a move is
// one turn from it: the machine is called once for each. A cell is a local with the
// messages on their way to it, and lists its steps once. A row is a global state: a cell
// for each node, the monitor, and the faults that are left. Each of these is numbered, so
// the search itself only looks numbers up.
package states

import (
	"context"
	"errors"
)

// MaxNodes is the size of the largest graph that can be searched.
const MaxNodes = 64

// A Model is what is searched.
type Model struct {
	Program Program
	Monitor Monitor

	Reorder    bool // a link may deliver in any order
	Unreliable bool // and each message any number of times, or never
	Budget     Budget
	Mortal     []int // the nodes that may crash; nil for all

	Unreduced bool // keep the messages that their receiver will never heed
	Repeats   int  // a small model's turns are repeated until there were about so many calls
	MaxStates int
	MaxMemory int64            // in bytes
	Progress  func(states int) // optional; called often
}

// A Monitor is explore.Monitor.
type Monitor interface {
	Observe(node int, fact any) error
	Owed(down []int) error
}

// A Result is how a search ended. With neither Failure nor Err, the model holds.
type Result struct {
	States  int
	Memory  int64 // in bytes, as counted against MaxMemory
	Failure *Failure
	Err     error // why nothing can be concluded
}

// ErrDiverged is the Err of a search in which one turn gave two results.
var ErrDiverged = errors.New("the usual causes are a package variable, ranging over a map, the wall clock, and the capacity of a slice")

// A refusal says why a step cannot be followed. Unlike other errors of a step, it is no
// failure of the model.
type refusal struct{ error }

// Search visits the states of m, until it has seen them all or one fails.
func Search(ctx context.Context, m Model) Result {
	t, err := newTables(ctx, m)
	if err != nil {
		return Result{Err: err}
	}
	// Holding a message back could make a timer early, which would count against a limit.
	lazy := m.Reorder && m.Budget.Timeouts == Unlimited
	for {
		p := newPass(t, lazy)
		found, err := p.run()
		switch {
		case errors.Is(err, errOwed):
			lazy = false
		case errors.Is(err, errWrongGuess):
		default:
			return p.conclude(found, err)
		}
	}
}

// These end a pass, after which another begins.
var (
	errOwed       = errors.New("something is owed, so every message must be delivered")
	errWrongGuess = errors.New("a message that was discarded matters after all")
)

func (p *pass) conclude(found *counterexample, err error) Result {
	r := Result{States: max(p.rows.len()-p.preliminary, 1), Memory: p.meter.used(), Err: err}
	switch {
	case errors.Is(err, errLimit):
		r.Err = p.explainLimit(err)
	case err != nil:
	case found == nil:
		r.Err = p.audit()
	case errors.As(found.err, new(refusal)):
		r.Err = found.err
	default:
		r.Failure = p.unfold(found)
	}
	return r
}
