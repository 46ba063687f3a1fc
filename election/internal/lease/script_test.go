package lease_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parley/parley/election/internal/lease"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Times in scripts are milliseconds. With this lease, L/100 is 21, L/20 is 105, L/4 is
// 525, and a grant counts for 1718.2.
const (
	ms = time.Millisecond
	l  = 2100 * ms
)

// inOrder is a name that leaves up to nine members in their order.
const inOrder = "job-360926"

// A script drives one member, and plays the others. It compares what the member saves,
// and what it sends to them, with a line of text.
type script struct {
	*testing.T
	*lease.Member
	wall int64 // microseconds
}

// start returns node 0 of three, at time 0, with the usual lease on its disk.
func start(t *testing.T, changes ...func(*lease.Config, *lease.Record)) *script {
	c, stored := lease.Config{Name: inOrder, Size: 3, Life: 1, Lease: l, Stands: true}, lease.Record{Lease: l}
	for _, change := range changes {
		change(&c, &stored)
	}
	return &script{T: t, Member: lease.New(c, stored, 0)}
}

func onlyVotes(c *lease.Config, _ *lease.Record) { c.Stands = false }
func ofFive(c *lease.Config, _ *lease.Record)    { c.Size = 5 }

// claimant returns node 0 of three, which claimed token 1 at time 2200.
func claimant(t *testing.T) *script {
	s := start(t)
	s.tick(2100, "")
	s.tick(2121, "ask to 1 2")
	s.hear(2200, 1, free(2121, 0), "claim 1 to 1 2; save 1")
	return s
}

// leader returns the claimant after it has won. Everyone granted its renewal of time 2300.
func leader(t *testing.T) *script {
	s := claimant(t)
	s.hear(2300, 1, grant(1, 2200), "renew 1 to 1 2")
	s.hear(2301, 1, grant(1, 2300), "")
	s.hear(2302, 2, grant(1, 2300), "")
	return s
}

func (s *script) instant(at time.Duration) lease.Instant {
	return lease.Instant{Clock: at * ms, Wall: time.UnixMicro(s.wall)}
}

// tick also checks that the member asked to be woken at this time.
func (s *script) tick(at time.Duration, want string) {
	s.Helper()
	if got := s.Wake(); got != at*ms {
		s.Fatalf("it wakes at %v, want %v", got, at*ms)
	}
	s.expect(at, s.Tick(s.instant(at)), want)
}

func (s *script) hear(at time.Duration, from int, msg lease.Message, want string) {
	s.Helper()
	s.expect(at, s.Receive(s.instant(at), from, msg), want)
}

func (s *script) resign(at time.Duration, want string) {
	s.Helper()
	s.expect(at, s.Resign(s.instant(at)), want)
}

func (s *script) expect(at time.Duration, out lease.Output, want string) {
	s.Helper()
	var lines []string
	var own []lease.Message
	for {
		if out.Save != nil {
			lines = append(lines, fmt.Sprint("save ", out.Save.Token))
		}
		for _, e := range out.Send {
			switch last := len(lines) - 1; {
			case e.To == s.Self:
				own = append(own, e.Message)
			case last >= 0 && strings.HasPrefix(lines[last], e.String()+" to "):
				lines[last] += fmt.Sprint(" ", e.To)
			default:
				lines = append(lines, fmt.Sprint(e.Message, " to ", e.To))
			}
		}
		if len(own) == 0 {
			break
		}
		out, own = s.Receive(s.instant(at), s.Self, own[0]), slices.Delete(own, 0, 1)
	}
	if got := strings.Join(lines, "; "); got != want {
		s.Fatalf("at %d it did %q, want %q", at, got, want)
	}
}

// holdsUntil checks that the term with this token rests on a grant of the given lease,
// whose request was sent at the given time.
func (s *script) holdsUntil(token int64, sent, granted time.Duration) {
	s.Helper()
	t, deadline := term(s.Self, token), sent*ms+granted*90/110
	if before, at := s.Holds(t, lease.Instant{Clock: deadline - 1}), s.Holds(t, lease.Instant{Clock: deadline}); !before || at {
		s.Fatalf("Holds is %v just before %v, and %v then", before, deadline, at)
	}
}

func (s *script) follows(want int) {
	s.Helper()
	got, known := s.Leader()
	if !known {
		got.Node = lease.Nobody
	}
	if got.Node != want {
		s.Fatalf("it takes node %d for the leader, want %d", got.Node, want)
	}
}

func term(node int, token int64) lease.Term { return lease.Term{Node: node, Life: 1, Token: token} }

func ask(node int) lease.Message { return lease.Message{Kind: lease.Ask, Term: term(node, 0)} }

func claim(node int, token int64) lease.Message {
	return lease.Message{Kind: lease.Claim, Term: term(node, token)}
}

func renew(node int, token int64) lease.Message {
	return lease.Message{Kind: lease.Renew, Term: term(node, token)}
}

func release(node int, token int64, successor int) lease.Message {
	return lease.Message{Kind: lease.Release, Term: term(node, token), Successor: successor}
}

// free and grant are replies to node 0.

func free(sent time.Duration, highest int64) lease.Message {
	return lease.Message{Kind: lease.Free, Term: term(0, 0), Sent: sent * ms, Highest: highest}
}

func grant(token int64, sent time.Duration) lease.Message {
	return lease.Message{Kind: lease.Grant, Term: term(0, token), Sent: sent * ms, Lease: l, Stands: true}
}
