package job

import (
	"fmt"
	"strings"

	"github.com/parley/parley/internal/sim"
)

// A verdict is how an attempt ended. Unless it is a success, it is an error.
type verdict struct {
	Outcome         outcome
	Text            string
	Silent, Witness int // if the outcome is silent: who did not answer whom
}

type outcome uint8

const (
	failed outcome = iota // trying again would not help
	lost                  // a member has shut down or restarted
	silent                // a member may have crashed, or a link been cut
	succeeded
)

// maxText is the bytes of a verdict's text, which must fit a packet.
const maxText = 16 << 10

func (v verdict) Error() string { return v.Text }

func (v verdict) Is(target error) bool {
	return target == ErrUnavailable && (v.Outcome == lost || v.Outcome == silent)
}

func (v verdict) err() error {
	if v.Outcome == succeeded {
		return nil
	}
	return v
}

func (v verdict) String() string {
	if v.Outcome == succeeded {
		return "it has succeeded"
	}
	line, _, _ := strings.Cut(v.Text, "\n")
	return line
}

// fail ends the attempt with an error that arose on this member.
func (a *attempt) fail(err error) {
	a.declare(verdict{Outcome: failed, Text: fmt.Sprintf("member %d: %v", a.member.self, err)})
}

// declare ends the attempt, and tells the others. One that misses the news gets it in
// answer to its next packet.
func (a *attempt) declare(v verdict) {
	if a.over {
		return
	}
	if len(v.Text) > maxText {
		v.Text = strings.ToValidUTF8(v.Text[:maxText], "") + "…"
	}
	a.conclude(v)
	for _, member := range a.Members {
		if member != a.member.self {
			a.member.tell(member, a.id, v)
		}
	}
}

// hear takes another member's verdict. The caller repeats it to all, and is told of any that it may lack.
func (a *attempt) hear(from int, v verdict) {
	switch {
	case a.over:
	case !a.leads():
		a.conclude(v)
		if len(a.Members) > 0 && from != a.Members[0] {
			a.member.tell(a.Members[0], a.id, v)
		}
	case v.Outcome != succeeded: // which only the caller can know
		a.declare(v)
	}
}

// conclude ends the attempt on this member.
func (a *attempt) conclude(v verdict) {
	m := a.member
	a.over, m.lastID, m.last = true, a.id, v
	m.logf("%v ends: %s", a, v.String())
	if a.leads() {
		m.blame(v)
	}
	if a.nest != nil {
		a.nest.Fail(sim.NoNode, v)
		a.interrupt()
	}
}

// blame notes whom to leave out, until an attempt ends without a loss.
func (m *member) blame(v verdict) {
	switch {
	case v.Outcome == lost:
	case v.Outcome != silent:
		clear(m.suspects)
	case v.Silent == m.self:
		m.suspects[v.Witness] = true
	default:
		m.suspects[v.Silent] = true
	}
}

// finished reports whether the member is free for another attempt.
func (a *attempt) finished() bool {
	return a.over && (a.nest == nil || a.returned.Load())
}

// freeJoins ends the waits of goroutines that, though cancelled, wait for each other to return.
func (a *attempt) freeJoins() {
	if a.nest == nil || a.returned.Load() {
		return
	}
	if _, idle := a.nest.Idle(); idle {
		a.nest.GiveUp()
		a.nest.Interrupt()
	}
}

// answer gives the caller of Run the outcome.
func (a *attempt) answer() {
	m, r := a.member, a.request
	switch {
	case a.inquest != nil:
		a.testify()
		r.detail = a.inquest.findings()
		m.answer(r, nil, a.inquest.err(m.left))
	case m.last.Outcome == succeeded:
		m.answer(r, a.results, nil)
	case m.left != nil:
		m.answer(r, nil, m.left)
	default:
		m.answer(r, nil, m.last)
	}
}
