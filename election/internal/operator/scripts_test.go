package operator

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/parley/parley/internal/roster"
	"github.com/parley/parley/internal/test/testenv"
)

// These stories reach what a random one is too unlikely to.

// script tells a story on many seeds. Each begins with a settled cluster, on the first of
// eight machines.
func script(t *testing.T, size int, story func(w *world)) {
	t.Parallel()
	for seed := range testenv.Size(testenv.Quick(2, 25), 500) {
		w := newWorld(seed)
		w.slowOne = true
		w.name = "job-360926" // which leaves the members in their order
		if !w.settle(w.newMachines(8)[:size]) {
			w.fail(errNoLeader, "at the first start")
		}
		story(w)
		if w.err != nil {
			t.Fatalf("seed %d: %v", seed, w.err)
		}
	}
}

// runUntil runs in small steps, so that the script can strike just after something happens.
func (w *world) runUntil(machine int, happened func(roster.State) bool) {
	for end := w.now + 10*l; !happened(w.folders[machine].state) && w.err == nil; {
		w.run(l / 10_000)
		if w.now > end {
			w.fail(errNoLeader, "machine %d is stuck: %s", machine, w.processes[machine].roster.Waiting())
		}
	}
}

func atVersion(version int) func(roster.State) bool {
	return func(s roster.State) bool { return s.Roster.Version >= version }
}

func (w *world) startAll(list []int, apart time.Duration, which ...int) {
	for _, machine := range which {
		w.start(machine, list)
		w.run(apart)
	}
}

// handOverTo has each leader resign, until the given machine leads.
func (w *world) handOverTo(machine int) {
	for range machines {
		last := w.terms[len(w.terms)-1]
		if last.leader.machine == machine {
			return
		}
		last.leader.resignAfter(l / 2)
		w.run(l)
	}
	w.fail(errNoLeader, "machine %d never leads", machine)
}

// The leader learns late that machine 2 was replaced, and has its grant.
func TestALeaderWithTheGrantOfAReplacedMember(t *testing.T) {
	script(t, 5, func(w *world) {
		w.handOverTo(0)
		next := []int{0, 1, 5, 3, 4}
		w.startAll(next, 2*l, 1, 3, 4)
		w.cardsCut.set(func(from, to int) bool { return from == 0 || to == 0 || to == 2 })
		w.start(5, next)
		w.runUntil(1, atVersion(2))
		w.run(l/4 + w.upTo(l/3))
		w.cardsCut[1][0], w.votesCut = false, 0b000111
		w.run(3 * l)
	})
}

// Only machine 2 learns that five were chosen. Then 0 and 1 are given a third list.
func TestAChoiceThatOneVoterKnows(t *testing.T) {
	script(t, 3, func(w *world) {
		five, third := []int{0, 1, 2, 3, 4}, []int{0, 1, 5}
		w.startAll(five, 0, five...)
		w.runUntil(0, hasLeft)
		w.cardsCut.set(func(_, to int) bool { return slices.Contains(third, to) })
		w.votesCut = 0b011100
		w.run(3 * l)
		w.cardsCut.set(func(from, to int) bool { return slices.Contains(third, to) && !slices.Contains(third, from) })
		w.startAll(third, 0, third...)
		w.run(3 * l)
	})
}

// Only machine 0 has accepted five members. Then the others are given a third list.
func TestAProposalThatNobodyHears(t *testing.T) {
	script(t, 3, func(w *world) {
		five, third := []int{0, 1, 2, 3, 4}, []int{1, 2, 5}
		w.startAll(five, 0, five...)
		w.runUntil(0, hasLeft)
		w.onlyCards(0b100110, 0b100110)
		w.startAll(third, 0, third...)
		w.run(3 * l)
	})
}

// Machine 4 is cut off while a folder is replaced, and is back only when all are idle. It
// must catch up by itself, since the cluster needs it after two more have gone.
func TestAMemberThatSleptThroughAChange(t *testing.T) {
	script(t, 5, func(w *world) {
		w.run(2 * l)
		w.cut.set(side(1 << 4).parts)
		w.wipe(3)
		w.start(3, []int{0, 1, 2, 3, 4})
		w.runUntil(3, atVersion(2))
		w.run(3 * l)
		w.heal()
		w.stop(0, false)
		w.stop(1, false)
		w.run(4 * l)
		if w.terms[len(w.terms)-1].end < w.now {
			w.fail(errNoLeader, "machine 4 has %+v", w.processes[4].seat())
		}
	})
}

// hasLeft reports whether a member no longer votes in the first roster.
func hasLeft(s roster.State) bool { return s.Accepted.Round > 0 || s.Roster.Version > 1 }

// onlyCards lets cards pass from one side to another, and no others.
func (w *world) onlyCards(senders, receivers side) {
	w.cardsCut.set(func(from, to int) bool { return !senders.has(from) || !receivers.has(to) })
}

// Machine 0 proposes one roster, and nobody hears that. Machine 2 then proposes another,
// with the promise of machine 4. Only now does the first proposal reach machine 4.
func TestAProposalThatArrivesAfterAHigherPromise(t *testing.T) {
	script(t, 5, func(w *world) {
		first, second := []int{0, 1, 4}, []int{2, 3, 4}
		w.onlyCards(0b10011, 0b10011)
		w.startAll(first, 0, first...)
		w.runUntil(0, hasLeft)
		w.onlyCards(0b11100, 0b11100)
		w.startAll(second, 0, second...)
		w.runUntil(2, hasLeft)

		w.onlyCards(0b00001, 0b10010)
		w.startAll(first, l/5, 4)
		w.onlyCards(0b10010, 0b00001)
		w.run(l / 5)
		w.onlyCards(0b11100, 0b11100)
		w.startAll(second, 2*l, 4)
	})
}

// The leader has a long lease, and is dropped from the list unawares. Newcomers with a
// short one are a majority of the next roster.
func TestAShorterLeaseOnEmptyFolders(t *testing.T) {
	script(t, 3, func(w *world) {
		w.lengthenLease([]int{0, 1, 2})
		w.handOverTo(0)
		next := []int{1, 2, 3, 4, 5}
		w.cut.set(side(1).parts)
		w.startAll(next, 0, next...)
		w.run(4 * l)
	})
}

// Machines 0 and 1 are bound to no leader, and are a majority of the next roster.
func TestAMinorityThatBecomesAMajority(t *testing.T) {
	script(t, 5, func(w *world) {
		w.lengthenLease([]int{0, 1, 2, 3, 4})
		next := []int{0, 1, 2}
		w.votesCut = 0b00011
		w.startAll(next, 0, 0, 1)
		w.run(6 * l)
		w.lease = 4 * l
		w.startAll([]int{0, 1, 2, 3, 4}, 10*l, 2) // so that it does not lead
		w.lease = l
		w.startAll(next, 4*l, 2)
	})
}

// lengthenLease restarts the members with four times the lease. Those that start later
// have the usual one.
func (w *world) lengthenLease(list []int) {
	w.lease = 4 * l
	w.startAll(list, 0, list...)
	w.run(8 * l)
	w.lease = l
}

var errNotQuiet = errors.New("it is not quiet")

// A member cannot know what seats there were in a version that it has missed.
func TestAMemberThatSkipsAVersion(t *testing.T) {
	script(t, 3, func(w *world) {
		w.run(2 * l)
		card := roster.Card{State: w.folders[1].state, Life: 1, Sequence: 1}
		card.Roster.Version += 2
		p := w.processes[0]
		p.keepRoster(p.roster.Receive(p.clock(), 0, &card))
		p.follow()
		if p.election.Votes() || p.seat().Quiet < l {
			w.fail(errNotQuiet, "it has %+v", p.seat())
		}
	})
}
