package operator

import (
	"testing"

	"github.com/parley/parley/internal/test/planted"
)

const (
	rosterGo  = "../../../internal/roster/roster.go"
	memberGo  = "../../../internal/roster/member.go"
	viewGo    = "../../../internal/roster/view.go"
	ballotsGo = "../../../internal/roster/ballots.go"
	seatGo    = "../../../internal/roster/seat.go"
	followGo  = "../lease/seat.go"

	anyDeploy = "TestAnyDeploy"
)

func mistake(name, file, before, statement, test string, broken error) planted.Mistake {
	return planted.Mistake{Name: name, File: file, Before: before, Statement: statement, Test: test, Want: broken.Error()}
}

func TestPlantedMistakesAreCaught(t *testing.T) {
	const adopting = "m.state = State{ID: old.ID"
	const choosingQuiet = "if !isNext || !sameSize || !sameSeat {"
	const ruleNine = "if outdated && !m.config.Durable &&"
	planted.Catch(t, []planted.Mistake{
		mistake("half is a quorum", rosterGo, "return 2*count > len(r.Seats) ||",
			"return 2*count >= len(r.Seats)", anyDeploy, errTwoRosters),
		mistake("acceptance not saved", memberGo, "out.Save = &saved",
			"if saved.Roster.exists() { saved.Accepted, saved.Proposal = Ballot{}, Roster{} }", anyDeploy, errTwoRosters),
		mistake("newcomer not quiet", memberGo, choosingQuiet,
			"defer func() { if !old.isSeated() { m.quietUntil = 0 } }()", anyDeploy, errTwoLeaders),
		mistake("token not carried", memberGo, adopting, "floor = 0", anyDeploy, errTokenOrder),
		mistake("founding without the silent", viewGo, "if m.isComplete() {",
			"if !m.state.Roster.exists() && 2*len(indexesOf(m.view, 0)) < len(m.view) { return slices.DeleteFunc(slices.Clone(m.view), func(id ID) bool { return id == 0 }) }",
			anyDeploy, errTwoLeaders),
		mistake("rule 9 with a disk", ballotsGo, ruleNine, "m.config.Durable = false", anyDeploy, errTwoLeaders),
		mistake("no rule 9", ballotsGo, ruleNine, "m.config.Durable = true", anyDeploy, errNoLeader),

		// Random deploys seldom or never reach these, so each has a script.
		mistake("one acceptance decides", ballotsGo, "if s.hasAccepted() && m.quorum(accepted) {",
			"accepted = func(*State) bool { return true }", "TestAProposalThatNobodyHears", errTwoRosters),
		mistake("change of size ignored", memberGo, choosingQuiet,
			"defer func() { if isNext && sameSeat { m.quietUntil = 0 } }()", "TestAMinorityThatBecomesAMajority", errTwoLeaders),
		mistake("lease not carried", memberGo, adopting, "inherited = m.longest", "TestAShorterLeaseOnEmptyFolders", errTwoLeaders),
		mistake("voting after accepting", seatGo, "return m.state.isSeated() && !m.state.hasAccepted()",
			"return m.state.isSeated()", "TestAChoiceThatOneVoterKnows", errTokenOrder),
		mistake("earlier acceptances ignored", ballotsGo, "var highest Ballot",
			"if m.wanted != nil { return proposal }", "TestAChoiceThatOneVoterKnows", errTwoRosters),
		mistake("old grants kept", followGo, "clear(m.answers)",
			"if s.Epoch == m.epoch { m.roster = s.Roster; return }", "TestALeaderWithTheGrantOfAReplacedMember", errTwoLeaders),
		mistake("a promise ignored", ballotsGo, "if c.Accepted == m.state.Promised &&",
			"if c.Accepted.above(m.state.Accepted) { m.accept(c.Accepted, c.Proposal) }", "TestAProposalThatArrivesAfterAHigherPromise", errTwoRosters),
		mistake("a skipped version not quiet", memberGo, choosingQuiet,
			"isNext = true", "TestAMemberThatSkipsAVersion", errNotQuiet),
		mistake("no waking on another roster's message", seatGo, "m.askUntil = now + m.window()",
			"if from.Roster.Cluster == m.state.Roster.Cluster { return Output{} }",
			"TestAMemberThatSleptThroughAChange", errNoLeader),
	})
}
