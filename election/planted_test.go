package election_test

import (
	"testing"

	"github.com/parley/parley/internal/test/planted"
)

const (
	memberGo    = "internal/lease/member.go"
	voterGo     = "internal/lease/voter.go"
	candidateGo = "internal/lease/candidate.go"
	inStorm     = "TestLeadKeepsItsPromises/"
)

func mistake(name, file, before, statement, test, want string) planted.Mistake {
	return planted.Mistake{Name: name, File: file, Before: before, Statement: statement, Test: test, Want: want}
}

var mistakes = []planted.Mistake{
	mistake(
		"no quiet period", memberGo, "m.line = newLine(", "m.quietUntil = now",
		inStorm+"three", errTwoHolders.Error(),
	),
	mistake(
		"lease timed from the reply", candidateGo, "m.deadline = max(", "m.answers[from].until = m.now + lease*9/11",
		inStorm+"three", errTwoHolders.Error(),
	),
	mistake(
		"drift ignored", candidateGo, "m.deadline = max(", "m.answers[from].until = max(a.until, grant.Sent+lease)",
		inStorm+"three", errTwoHolders.Error(),
	),
	mistake(
		"token not saved", "elector.go", "if out.Save != nil && e.durable {", "out.Save = nil",
		inStorm+"three", "a token is",
	),
	mistake(
		"wall clock ignored", candidateGo, "m.highest = max(m.highest+1,", "m.wall = time.Time{}",
		inStorm+"diskless", "a token is",
	),
	mistake(
		"voter's shorter lease ignored", candidateGo, "m.shortest = min(m.shortest, lease)", "lease = m.Lease",
		inStorm+"mixed", errTwoHolders.Error(),
	),
	mistake(
		"half is a majority", memberGo, "return m.Size/2 + 1", "return m.Size / 2",
		inStorm+"mixed", errTwoHolders.Error(),
	),
	mistake(
		"lapsed term resumes", candidateGo, "if m.role != claiming && m.role != leading ||", "if m.role == lapsed { m.role = leading }",
		inStorm+"three", errResumed.Error(),
	),
	mistake(
		"claim never given up", candidateGo, "return m.claimed + m.shortest/2", "return never",
		inStorm+"five", errUnsettled.Error(),
	),

	// Storms seldom or never reach these, so each has a script.
	mistake(
		"reply before sync", "elector.go", "n.Store(e.key(), out.Save.Encode())", "own, _ = e.send(out, own); out.Send = nil",
		"TestACrashDuringASyncRepeatsNoToken", "a token is",
	),
	mistake(
		"stored lease forgotten", memberGo, "m.line = newLine(", "m.quietUntil = now + c.Lease",
		"TestARestartedNodeKeepsItsOldLeaseAndToken", "ready after [3s 1s]",
	),
	mistake(
		"renewals granted while quiet", voterGo, "if m.free() || m.boundTo(renew.Term) {", "if m.quiet { m.grant(from, renew); return }",
		"TestARestartedVoterDoesNotRenewARival", "granted",
	),
	mistake(
		"incarnation reused", memberGo, "m.line = newLine(", "m.Life = 1",
		"TestAGrantToAnEarlierLifeElectsNobody", "leads on a grant",
	),
	mistake(
		"release ends any term of its node", voterGo, "if m.bound == t {", "if m.bound.Node == t.Node { m.bound = t }",
		"TestALateReleaseFreesNobody", "granted",
	),

	// These cost only time.
	mistake(
		"no retries", candidateGo, "return m.sent + m.shortest/20", "return m.round + m.shortest/4",
		"TestRetriesCarryATermThroughLoss", "there were",
	),
	mistake(
		"claim given up after a quarter lease", candidateGo, "return m.claimed + m.shortest/2", "return m.claimed + m.shortest/4",
		"TestSlowDisksDoNotStallAnElection", "nobody led",
	),
	mistake(
		"lapsed term not released", candidateGo, "release := Message{Kind: Release", "if m.role == lapsed { m.role = following; return }",
		"TestADeafLeaderIsReplacedWithinALease", "it took",
	),
	mistake(
		"lost release not repeated", voterGo, "if ask.After != (Term{}) {", "ask.After = Term{}",
		"TestALostReleaseIsRepeated", "and the next began at",
	),
}

func TestPlantedMistakesAreCaught(t *testing.T) { planted.Catch(t, mistakes) }
