package sim

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/parley/parley/internal/deepcopy"
	"github.com/parley/parley/topology"
)

// An Audit holds a run to the stricter rules of a search, and tells the search what the
// run does. Under one, each receiver gets its own copy of a message, and a wait may have
// no deadline from package context. It serves one run.
type Audit struct {
	// SkipLines leaves the lines out of a deadlock's report. Reading them from the stacks
	// is slow, and many programs end every run in a deadlock that their test accepts.
	SkipLines bool
	// Sent, if not nil, is told of each message, on the goroutine that sends it.
	Sent func(Sending)
	// Linked, if not nil, is told when a name given to Listen first sends to a peer.
	Linked func(conversation string, message reflect.Type)
	// Course is kept by the timeline of a run in virtual time.
	Course Course

	copies deepcopy.Cache
}

// Govern returns c with the audit's rules added. A nil Audit has none.
func (a *Audit) Govern(c Carriage) Carriage {
	if a != nil {
		c.Isolate, c.Sent, c.Linked = &a.copies, a.Sent, a.Linked
	}
	return c
}

// A Sending is a call of Send.
type Sending struct {
	Node         int
	Conversation string
	Port         topology.Port
	Content      uint64 // a hash of the message
}

// reportSent is kept out of line, so that other runs do not carry its frame.
//
//go:noinline
func reportSent[M any](s *sender, c *Carriage, p topology.Port, body M) {
	c.Sent(Sending{s.life.Index(), s.segment.Name, p, hashContent(body)})
}

// A Course sums up what a run in virtual time did: each message that travelled and each
// timer that was set, with its node and its time. Stored schedules depend on its values.
type Course struct {
	Events int
	Hash   uint64
	Limit  int // if not 0, later events are left out
}

// Add notes an event that is due at a node. What tells it from others there is its name.
func (c *Course) Add(node int, name uint64, due time.Duration) {
	if c.Limit == 0 || c.Events < c.Limit {
		c.Events++
		c.Hash = Mix(Mix(c.Hash+uint64(node), name), uint64(due))
	}
}

// A Misuse is the error of a program that has used netsim in a way that makes its run
// mean nothing. A search fails on it, even if the scenario ignores it.
type Misuse struct{ error }

func (m Misuse) Unwrap() error { return m.error }

// Reject ends the run with a [Misuse].
func (r *Run) Reject(node int, err error) { r.FailLoudly(node, Misuse{err}) }

// Rejected reports whether err, the error of a run, holds a [Misuse].
func Rejected(err error) bool {
	_, is := errors.AsType[Misuse](err)
	return is
}

// HideDeadline keeps the deadline of the run's context from its processes, and returns it.
// Package context would let it stand in for any later deadline that they set, which
// could then not be noticed. It must be called before Attach.
func (r *Run) HideDeadline() (deadline time.Time) {
	deadline, limited := r.ctx.Deadline()
	if limited {
		r.ctx = withoutDeadline{r.ctx}
	}
	return deadline
}

// withoutDeadline still ends at its deadline, but does not tell it.
type withoutDeadline struct{ context.Context }

func (withoutDeadline) Deadline() (time.Time, bool) { return time.Time{}, false }
