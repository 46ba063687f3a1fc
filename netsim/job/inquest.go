package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/parley/parley/internal/sim"
	"github.com/parley/parley/internal/sim/wire"
	"github.com/parley/parley/netsim"
)

// This file explains an attempt that hangs. The caller polls the members to find a
// deadlock. Then, or when its context ends, it holds an inquest: each member cancels its
// nodes, and reports what they were waiting for.

// poll begins a wave of the survey, if the nodes here give cause.
func (a *attempt) poll() {
	m := a.member
	if m.now < a.survey.due {
		return
	}
	own := a.status()
	if !own.idle {
		a.survey.due = m.now + m.timeout/4
	} else if a.survey.begin(len(a.Members), m.now) {
		a.broadcast(recordPoll, nil)
		a.hearStatus(m.self, own)
	}
}

func (a *attempt) status() (s status) {
	s.steps, s.idle = a.nest.Idle()
	if a.interrupted || a.nest.Alive() == 0 && !a.delivered {
		s.idle = false // a Stop or a result is about to be sent
	}
	s.received = a.received
	for _, p := range a.peers {
		if p != nil {
			s.sent += p.out.messages()
		}
	}
	return s
}

func (a *attempt) hearStatus(member int, s status) {
	m := a.member
	if a.survey.hear(slices.Index(a.Members, member), s, m.now+m.timeout/4) && a.inquest == nil {
		a.abandon(verdict{Outcome: failed, Text: "deadlock: every node waits, and nothing is on its way"})
		a.inquest.deadlock = true
	}
}

// An inquest is the end of an attempt whose nodes are asked what they wait for.
type inquest struct {
	began     time.Duration
	testified bool // this member has made its report

	// Only the caller has these.
	verdict  verdict
	deadlock bool
	awaited  []int // members
	reports  []report
}

// A report is what the nodes of one member had to say.
type report struct {
	Member  int
	Waiting []netsim.Waiter
	Remarks []string // their errors, where those say more than that they were cancelled
	Running int      // goroutines that have not returned, though cancelled
}

// abandon ends the attempt at this member's wish. The caller first holds an inquest.
func (a *attempt) abandon(v verdict) {
	switch {
	case a.over:
	case !a.leads():
		a.declare(v)
	case a.inquest == nil:
		a.broadcast(recordHalt, nil)
		a.halt()
		a.inquest.verdict, a.inquest.awaited = v, slices.Clone(a.Members)
	}
}

var errHalted = errors.New("the attempt was cut short")

// halt cancels the nodes here, in a way that makes them say where they wait.
func (a *attempt) halt() {
	a.inquest = &inquest{began: a.member.now}
	a.nest.FailStalled(errHalted)
	a.interrupt()
}

// advanceInquest waits a tenth of the time-out for the nodes, and a quarter for the members.
func (a *attempt) advanceInquest() {
	m, q := a.member, a.inquest
	if a.returned.Load() || m.now-q.began >= m.timeout/10 {
		a.testify()
	}
	if a.leads() && (len(q.awaited) == 0 || m.now-q.began >= m.timeout/4) {
		v := q.verdict
		v.Text += q.findings()
		a.declare(v)
	}
}

// testify makes this member's report, once.
func (a *attempt) testify() {
	q := a.inquest
	if q.testified {
		return
	}
	q.testified = true
	r := report{Member: a.member.self, Running: int(a.nest.Alive())}
	r.Waiting, r.Remarks = a.nest.LastWords()
	if a.leads() {
		q.hear(r)
	} else if encoded, err := wire.Marshal(r, maxRecord); err == nil {
		a.write(a.Members[0], recordReport, encoded)
	}
}

func (q *inquest) hear(r report) {
	q.awaited = slices.DeleteFunc(q.awaited, func(member int) bool { return member == r.Member })
	q.reports = append(q.reports, r)
	slices.SortFunc(q.reports, func(a, b report) int { return a.Member - b.Member })
}

func (q *inquest) waiting() (all []netsim.Waiter) {
	for _, r := range q.reports {
		all = append(all, r.Waiting...)
	}
	slices.SortStableFunc(all, func(a, b netsim.Waiter) int { return a.JobNode - b.JobNode })
	return all
}

// findings gives a line to each thing that is known.
func (q *inquest) findings() string {
	var b strings.Builder
	waiting := q.waiting()
	b.WriteString(sim.ListWaiters(waiting, len(waiting)))
	for _, r := range q.reports {
		for _, remark := range r.Remarks {
			b.WriteString("\n\t" + remark)
		}
		if r.Running > 0 {
			fmt.Fprintf(&b, "\n\tmember %d has goroutines that compute or wait outside netsim, and ignore their context: %d", r.Member, r.Running)
		}
	}
	if len(q.awaited) > 0 {
		fmt.Fprintf(&b, "\n\tthe members %v did not report", q.awaited)
	}
	return b.String()
}

// err is the error of Run, unless its context has ended. left is why the member has left, if it has.
func (q *inquest) err(left error) error {
	if q.deadlock {
		return explained{q.verdict.Text + q.findings(), &netsim.DeadlockError{Waiting: q.waiting()}}
	}
	return fmt.Errorf("%w%s", cmp.Or(left, errHalted), q.findings())
}

// An explained error has a text that says more than its own.
type explained struct {
	text string
	err  error
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.err }
