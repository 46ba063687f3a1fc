package lease_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/parley/parley/election/internal/lease"
)

func TestRule1AVoterIsBoundForALease(t *testing.T) {
	s := start(t, onlyVotes)
	s.hear(3000, 1, claim(1, 7), "save 7; grant 7 to 1")
	s.hear(3100, 1, claim(1, 7), "grant 7 to 1") // a retry binds it anew
	s.hear(5199, 2, ask(2), "")
	s.hear(5199, 2, claim(2, 8), "")
	s.hear(5199, 2, renew(2, 8), "")
	s.hear(5200, 2, claim(2, 9), "save 9; grant 9 to 2")
}

func TestRule1AnotherLifeIsARival(t *testing.T) {
	s := start(t, onlyVotes)
	s.hear(3000, 1, claim(1, 7), "save 7; grant 7 to 1")
	again := claim(1, 7)
	again.Term.Life++
	s.hear(3001, 1, again, "")
}

func TestRule2AQuietMemberOnlyListens(t *testing.T) {
	s := start(t)
	s.hear(2099, 1, ask(1), "")
	s.hear(2099, 1, claim(1, 7), "")
	s.hear(2099, 1, renew(1, 7), "")
	s.follows(1)
	s.hear(2099, 1, release(1, 7, 0), "")
	if s.Votes() {
		t.Error("it is not quiet")
	}
	s.hear(2100, 2, ask(2), "free above 7 to 2")
}

func TestRule2TheStoredLeaseCountsIfLonger(t *testing.T) {
	for stored, quiet := range map[time.Duration]time.Duration{0: 2100, 1000: 2100, 9000: 9000} {
		s := start(t, func(_ *lease.Config, r *lease.Record) { *r = lease.Record{Token: 4, Lease: stored * ms} })
		s.hear(quiet-1, 1, renew(1, 4), "")
		// The lease is on disk before any grant relies on it, even that of a renewal.
		out := s.Receive(s.instant(quiet), 1, renew(1, 4))
		if out.Save == nil || *out.Save != (lease.Record{Token: 4, Lease: l}) || len(out.Send) != 1 {
			t.Errorf("with %d stored, it saved %v and sent %v", stored, out.Save, out.Send)
		}
	}
}

func TestRule3MembersAskInRingOrder(t *testing.T) {
	for old, at := range map[int]time.Duration{4: 5121, 3: 5226, 2: 5331, 1: 5436} {
		s := start(t, ofFive)
		s.hear(3000, old, renew(old, 7), fmt.Sprint("grant 7 to ", old))
		s.follows(old)
		s.tick(5100, "")
		s.follows(lease.Nobody)
		s.tick(at, "ask to 1 2 3 4")
		s.tick(at+105, "ask to 1 2 3 4")
	}
}

func TestRule3AMemberAsksEverLessOften(t *testing.T) {
	s := start(t)
	s.tick(2100, "")
	for _, at := range []time.Duration{2121, 2226, 2436, 2856, 3696, 4746, 5796} {
		s.tick(at, "ask to 1 2")
	}
}

func TestRule3AskingBindsNobody(t *testing.T) {
	s := start(t)
	s.hear(2100, 1, ask(1), "free above 0 to 1")
	s.tick(2121, "ask to 1 2")
	s.hear(2122, 2, claim(2, 1), "save 1; grant 1 to 2")
	s.hear(2123, 1, free(2121, 0), "")
}

func TestRule3OnlyFreshAnswersOfDistinctVotersCount(t *testing.T) {
	s := start(t, ofFive)
	s.hear(2121, 1, ask(1), "free above 0 to 1; ask to 1 2 3 4")
	s.hear(2122, 1, free(2121, 0), "")
	s.hear(2122, 1, free(2121, 0), "")
	s.hear(3200, 2, free(2121, 0), "ask to 1 2 3 4")
	s.hear(3201, 2, free(3200, 0), "")
	s.hear(3201, 3, free(3200, 0), "claim 1 to 1 2 3 4; save 1")
}

func TestRule4TheTokenIsAboveAllKnownAndTheWallClock(t *testing.T) {
	for wall, want := range map[int64]string{-5: "claim 41 to 1 2; save 41", 99: "claim 99 to 1 2; save 99"} {
		s := start(t)
		s.wall = wall
		s.tick(2100, "")
		s.tick(2121, "ask to 1 2")
		s.hear(2122, 2, free(2121, 40), want)
	}
}

func TestRule4AVoterGrantsOnlyHigherTokens(t *testing.T) {
	s := start(t, onlyVotes, func(_ *lease.Config, r *lease.Record) { r.Token = 7 })
	s.hear(3000, 1, claim(1, 6), "")
	s.hear(3000, 1, claim(1, 7), "")
	s.hear(3000, 1, claim(1, 8), "save 8; grant 8 to 1")
	s.hear(6000, 2, claim(2, 8), "")
}

func TestRule4AClaimantGivesUp(t *testing.T) {
	t.Run("after half a lease", func(t *testing.T) {
		s := claimant(t)
		for at := time.Duration(2305); at < 3250; at += 105 {
			s.tick(at, "claim 1 to 1 2")
		}
		s.tick(3250, "release 1 to 1 2")
	})
	t.Run("even if a grant waited out its pause", func(t *testing.T) {
		claimant(t).hear(3250, 1, grant(1, 2200), "release 1 to 1 2")
	})
	t.Run("for a higher claim", func(t *testing.T) {
		claimant(t).hear(2201, 2, claim(2, 2), "save 2; release 1 to 1 2; grant 2 to 2")
	})
	t.Run("for an equal claim", func(t *testing.T) {
		claimant(t).hear(2201, 2, claim(2, 1), "release 1 to 1 2")
	})
	t.Run("for a renewal", func(t *testing.T) {
		claimant(t).hear(2201, 2, renew(2, 1), "release 1 to 1 2; grant 1 to 2")
	})
}

func TestRule5AGrantCountsFromItsRequest(t *testing.T) {
	s := claimant(t)
	if s.Holds(term(0, 1), s.instant(2200)) {
		t.Error("its own vote made it the leader")
	}
	s.hear(3000, 1, grant(1, 2200), "renew 1 to 1 2")
	s.holdsUntil(1, 2200, l)
	s.hear(3001, 2, grant(1, 3000), "")
	s.holdsUntil(1, 3000, l)
	s.hear(3002, 2, grant(1, 2200), "")
	s.holdsUntil(1, 3000, l)
}

func TestRule5TheShorterLeaseCounts(t *testing.T) {
	s := claimant(t)
	short := grant(1, 2200)
	short.Lease = 420 * ms
	s.hear(2210, 1, short, "renew 1 to 1 2")
	s.holdsUntil(1, 2200, 420*ms)
	short.Sent = 2210 * ms
	s.hear(2211, 1, short, "")
	s.tick(2210+105, "renew 1 to 1 2") // at the pace of the shorter

	s = claimant(t)
	long := grant(1, 2200)
	long.Lease = time.Hour
	s.hear(2210, 1, long, "renew 1 to 1 2")
	s.hear(2211, 2, long, "")
	s.holdsUntil(1, 2200, l)
}

func TestRule5AGrantToAnEarlierLifeIsVoid(t *testing.T) {
	s := claimant(t)
	old := grant(1, 9000) // by a clock that has since restarted
	old.Term.Life = 0
	s.hear(2201, 1, old, "")
}

func TestRule6TheLeaderRenewsAndRetries(t *testing.T) {
	s := leader(t)
	s.follows(0)
	s.tick(2825, "renew 1 to 1 2")
	s.tick(2930, "renew 1 to 1 2")
	s.hear(2931, 2, grant(1, 2930), "")
	s.tick(3350, "renew 1 to 1 2") // with a majority, node 1 is not asked again sooner
}

func TestRule6RenewalsSkipTheTokenAndTheDisk(t *testing.T) {
	s := start(t, onlyVotes, func(_ *lease.Config, r *lease.Record) { r.Token = 9 })
	s.hear(3000, 1, renew(1, 7), "grant 7 to 1")
	s.hear(6000, 2, renew(2, 12), "grant 12 to 2")
}

func TestRule6ALapsedTermNeverResumes(t *testing.T) {
	s := leader(t)
	s.hear(3493, 1, ask(1), "renew 1 to 1 2")
	if wake := s.Wake(); wake != 2300*ms+l*90/110-l/4 {
		t.Errorf("it wakes at %v", wake)
	}
	s.hear(3494, 1, ask(1), "")
	if _, leads := s.Leading(); leads {
		t.Error("it still leads")
	}
	s.follows(lease.Nobody)
	s.hear(3495, 1, grant(1, 3493), "")
	s.holdsUntil(1, 2300, l)
	s.hear(9000, 1, ask(1), "free above 1 to 1") // it votes, but does not stand
	s.resign(9001, "release 1 to 1 2")
	s.hear(9002, 1, ask(1), "free above 1 to 1; ask to 1 2")
}

func TestRule6GrantsThatWaitedOutAPauseAreTooLate(t *testing.T) {
	s := leader(t)
	s.tick(2825, "renew 1 to 1 2")
	s.hear(3494, 1, grant(1, 2825), "")
	s.holdsUntil(1, 2300, l)
}

func TestRule6ASuspensionCountsAndEndsTheTerm(t *testing.T) {
	s := leader(t)
	woken := lease.Instant{Clock: 2400 * ms, Suspended: 1000 * ms}
	if !s.Holds(term(0, 1), woken) || s.Holds(term(0, 1), lease.Instant{Clock: 2400 * ms, Suspended: 1619 * ms}) {
		t.Error("Holds does not count the time for which the machine was suspended")
	}
	s.Receive(woken, 1, grant(1, 2400)) // its request may have left before
	_, leads := s.Leading()
	woken.Clock += 619 * ms
	if leads || s.Holds(term(0, 1), woken) {
		t.Error("the term goes on")
	}

	s = claimant(t)
	s.expect(2201, s.Receive(lease.Instant{Clock: 2201 * ms, Suspended: l}, 1, grant(1, 2200)), "release 1 to 1 2")
}

func TestRule7AReleaseEndsExactlyItsTerm(t *testing.T) {
	s := start(t, onlyVotes)
	s.hear(3000, 1, renew(1, 7), "grant 7 to 1")
	s.hear(3001, 1, release(1, 6, lease.Nobody), "")
	s.hear(3002, 2, ask(2), "")
	s.hear(3003, 1, release(1, 7, 0), "")
	s.follows(lease.Nobody)
	s.hear(3004, 1, renew(1, 7), "")
	s.hear(3004, 1, claim(1, 7), "")
	s.hear(3004, 1, renew(1, 6), "")
	s.hear(3005, 2, ask(2), "free above 7 to 2")
}

func TestRule7ALeaderNamesASuccessor(t *testing.T) {
	s := leader(t)
	s.resign(2400, "release 1 for node 1 to 1 2")
	if s.Holds(term(0, 1), s.instant(2400)) {
		t.Error("it holds a term that it has released")
	}
	s.tick(2400+21+2*105, "ask to 1 2") // it is last in line

	s = leader(t)
	s.tick(2825, "renew 1 to 1 2")
	s.hear(2826, 2, grant(1, 2825), "")
	s.resign(2900, "release 1 for node 2 to 1 2") // node 1 has fallen silent

	s = claimant(t)
	unwilling := grant(1, 2200)
	unwilling.Stands = false
	s.hear(2201, 1, unwilling, "renew 1 to 1 2")
	s.resign(2202, "release 1 to 1 2")
}

func TestRule7TheSuccessorClaimsAtOnce(t *testing.T) {
	s := start(t)
	s.hear(2100, 2, renew(2, 7), "grant 7 to 2")
	out := s.Receive(s.instant(2200), 2, release(2, 7, 0))
	successor := out.Send[1].Message
	s.expect(2200, out, "claim 8 to 1 2; save 8")

	// Its claim frees a voter that the release has not reached.
	voter := start(t, func(c *lease.Config, _ *lease.Record) { c.Self = 1 })
	voter.hear(2100, 2, renew(2, 7), "grant 7 to 2")
	voter.hear(2201, 0, successor, "save 8; grant 8 to 0")
}

func TestRule7HandOversTakeTime(t *testing.T) {
	s := claimant(t)
	s.hear(2200, 1, grant(1, 2200), "renew 1 to 1 2")
	s.resign(2200, "release 1 for node 1 to 1 2")
	s.hear(2200, 1, renew(1, 2), "grant 2 to 1")
	s.hear(2200, 1, release(1, 2, 0), "")
}

func TestNonsenseIsIgnored(t *testing.T) {
	s := claimant(t)
	after, noLease := claim(1, 9), grant(1, 2200)
	after.After.Node, noLease.Lease = 3, 0
	for _, msg := range []lease.Message{{}, {Kind: 99}, claim(3, 9), release(-1, 1, 0), after, noLease} {
		s.hear(2201, 1, msg, "")
	}
	s.hear(2201, 3, grant(1, 2200), "")
}
