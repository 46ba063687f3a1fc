package job_test

import (
	"testing"

	"github.com/parley/parley/internal/test/planted"
)

func TestPlantedMistakesAreCaught(t *testing.T) {
	const (
		streamGo = "internal/stream/stream.go"
		walkGo   = "../../termination/walk.go"
		nestGo   = "../../internal/sim/nest.go"

		entering    = "if m.current == nil && m.left == nil && p.Ticket == m.ticket {"
		playedAgain = "TestAnAttemptThatIsPlayedAgainChangesNothing"
		cancelled   = "TestAWalkThatWasCancelledGoesOnFromItsMemo"
		noDeadlock  = "TestWhatWillEndByItselfIsNoDeadlock"
		hang        = "out of time"
	)
	mistake := func(name, file, before, statement, test, want string) planted.Mistake {
		return planted.Mistake{Name: name, File: file, Before: before, Statement: statement, Test: test, Want: want}
	}
	planted.Catch(t, []planted.Mistake{
		mistake("the ticket is not checked", "member.go", entering, "p.Ticket = m.ticket", playedAgain, "ran twice"),
		mistake("the ticket is not renewed", "member.go", "m.ticket = m.draw()\n\tm.current =",
			"defer func(spent uint64) { m.ticket = spent }(m.ticket)", playedAgain, "ran twice"),
		mistake("data is not checked for its id", "member.go", entering,
			"if m.current != nil { p.Attempt = m.current.id }", playedAgain, "attempt 2"),
		mistake("a verdict is not checked for its id", "member.go", "switch a, r := m.current, m.calling(); {",
			"if p.Kind == kindEnd && m.current != nil { p.Attempt = m.current.id }", playedAgain, "attempt 2 was sound"),
		mistake("a repeated segment is delivered", streamGo, "if p.Seq < s.next || p.Seq-s.next >= Window {",
			"if p.Seq < s.next { return append(ready, p.Data) }", playedAgain, "attempt 2 was sound"),
		mistake("a member leaves once its results are confirmed", "attempt.go", "if a.over || a.interrupted {",
			"if a.delivered && !a.leads() && a.peers[a.Members[0]].stream.Idle(m.now+m.timeout) { a.over = true }", noDeadlock, "a cut link"),
		mistake("the last verdict is forgotten", "member.go", entering, "m.lastID = 0", "TestAnErrorNeverPassesForALoss", "passes for a loss"),
		mistake("records that came early are not read", "records.go", "for member, p := range a.peers { // a fast",
			"return", "TestAMessageMayOvertakeTheStart", hang),
		mistake("no pings", "attempt.go", "if p.stream.Idle(m.now) &&", "continue", "TestALossIsNoticedInTime", hang),
		mistake("no interrupt", "attempt.go", "a.nest.Interrupt()", "return", "TestALossIsNoticedInTime", hang),
		mistake("the blamed member is taken again", "ending.go", "m.blame(v)", "defer clear(m.suspects)",
			"TestARetryLeavesOutTheMemberThatWasBlamed", "has not answered"),
		mistake("the next attempt does not wait for old nodes", "ending.go", "return a.over && (a.nest == nil", "return a.over",
			"TestTheNextAttemptWaitsForOldNodes", "two attempts at once"),
		mistake("a cancelled visit is remembered", walkGo, "if err != nil || ctx.Err() != nil {", "ctx = context.Background()", cancelled, "pages are missing"),
		mistake("a remembered visit sends nothing", walkGo, "return w.finish(t, key, v)", "v.next = nil", cancelled, "pages are missing"),
		mistake("any packet is progress", streamGo, "s.measure(p.Echo, now)", "s.progress = now",
			"TestALinkThatLosesOnlyLargePacketsEndsTheAttempt", "deadline exceeded"),
		mistake("a slow link passes for a loss", streamGo, "return s.echoed < s.flight[0].first", "return false", "TestASlowLinkIsNoLoss", "has not answered"),
		mistake("a crash reaches the nodes only by their context", nestGo, "for node := n.guest.First; node < n.guest.End; node++ {", "return",
			"TestACrashSilencesTheNodesOfItsMember", "still here"),
		mistake("a member's own pause counts", "member.go", "m.now += min(", "m.now, m.seen = reading, reading",
			"TestAMemberForgivesItsOwnPause", "has not answered"),
		mistake("ticks are counted for time", "member.go", "m.now += min(", "m.seen = max(m.seen, reading-m.tick())",
			"TestLateTicksDoNotStretchTheTimeout", "noticed after"),
		mistake("a message on its way is overlooked", "survey.go", "return sent == received", "return true", noDeadlock, "a cut link"),
		mistake("a sender never waits", "outbox.go", "for o.size >= maxBacklog &&", "o.virtual = true", "TestAFastSenderWaitsForTheLink", "bytes ahead"),
	})
}
