package operator

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/parley/parley/election/internal/lease"
	"github.com/parley/parley/internal/roster"
)

// The promises, by how they are broken.
var (
	errTwoLeaders = errors.New("two leaders")
	errTokenOrder = errors.New("a token is not above the last")
	errTwoRosters = errors.New("two rosters of one version")
	errNoLeader   = errors.New("no leader")
)

// A checker sees what Held would say, the tokens, and the rosters in the folders. It knows
// nothing of ballots, grants or quiet times.
type checker struct {
	err   error
	terms []*term

	rosters map[roster.Name][]roster.ID
	// A list of empty folders looks like a first start. Only such clusters may overlap,
	// and only if the operator is reckless.
	fromEmpty    map[uint64]bool // for each cluster that was founded
	notFromEmpty map[uint64]bool // by proposed cluster: it has a folder that once had a roster, or leaves out part of a list
	reckless     bool
	overlapped   bool
}

type term struct {
	lease.Term
	leader     *process
	cluster    uint64
	start, end time.Duration // Held is true in between
}

func newChecker() checker {
	return checker{rosters: map[roster.Name][]roster.ID{}, fromEmpty: map[uint64]bool{}, notFromEmpty: map[uint64]bool{}}
}

func (w *world) fail(promise error, format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf("%w at %v: %s", promise, w.now, fmt.Sprintf(format, args...))
		w.say("%v", w.err)
	}
}

// judgeSave is called before p saves a state.
func (w *world) judgeSave(p *process, s roster.State) {
	agreesToFound := s.Proposal.Version == 1 && s.Proposal.Name != p.folder.state.Proposal.Name
	if agreesToFound && (p.folder.hadRoster || len(s.Proposal.Seats) < len(p.list)) {
		w.notFromEmpty[s.Proposal.Cluster] = true
	}
	r := s.Roster
	if r.Version == 0 || r.Name == p.folder.state.Roster.Name {
		return
	}
	w.say("%d adopts %x", p.machine, r)
	if known, ok := w.rosters[r.Name]; ok && !slices.Equal(known, r.Seats) {
		w.fail(errTwoRosters, "%x and %x", known, r.Seats)
	}
	w.rosters[r.Name] = r.Seats
	if _, known := w.fromEmpty[r.Cluster]; !known {
		w.fromEmpty[r.Cluster] = !w.notFromEmpty[r.Cluster] && !p.folder.hadRoster || w.diskless
	}
	p.folder.hadRoster = true
}

func (w *world) beginTerm(p *process, won lease.Term) *term {
	t := &term{Term: won, leader: p, cluster: p.election.Roster().Cluster, start: w.now}
	w.say("%d leads with %d", p.machine, t.Token)
	for _, old := range w.terms {
		if old.cluster == t.cluster && old.Token >= t.Token {
			w.fail(errTokenOrder, "machine %d has %d, after %d", p.machine, t.Token, old.Token)
		}
	}
	w.terms = append(w.terms, t)
	return t
}

// judgeHolding finds until when Held is true, if nothing more arrives.
func (w *world) judgeHolding(t *term) {
	p := t.leader
	now := p.clock()
	held := time.Duration(sort.Search(int(p.election.Lease), func(d int) bool {
		return !p.election.Holds(t.Term, lease.Instant{Clock: now + time.Duration(d)})
	}))
	if held == 0 {
		return
	}
	t.end = p.trueTime(now + held)
	for _, other := range w.terms {
		if other == t || other.end <= w.now {
			continue
		}
		w.overlapped = true
		excused := w.reckless && other.cluster != t.cluster && w.fromEmpty[other.cluster] && w.fromEmpty[t.cluster]
		if !excused {
			w.fail(errTwoLeaders, "machines %d and %d", other.leader.machine, p.machine)
		}
	}
}

// longestGap returns the longest time without a leader that ended after since.
func (w *world) longestGap(since time.Duration) (longest time.Duration) {
	covered := since
	for _, t := range w.terms {
		if t.end > covered {
			longest = max(longest, t.start-covered)
			covered = t.end
		}
	}
	return longest
}

// isSettled reports whether all on the list vote, in a roster that is the list, and one leads.
func (w *world) isSettled(list []int) bool {
	led := false
	for index, machine := range list {
		p := w.processes[machine]
		s := p.seat()
		if !s.Open || s.Self != index || s.Size != len(list) || !p.election.Votes() || s.Roster != w.processes[list[0]].seat().Roster {
			return false
		}
		_, leads := p.election.Leading()
		led = led || leads
	}
	return led
}

// mustSettle reports whether the list is one that has to get a leader by itself: it keeps
// a majority of the latest roster in its folders, or has no roster to keep.
func (w *world) mustSettle(list []int) bool {
	var latest roster.Roster
	for _, machine := range list {
		if r := w.folders[machine].state.Roster; r.Version > latest.Version {
			latest = r
		}
	}
	kept := 0
	for _, machine := range list {
		s := w.folders[machine].state
		if slices.Contains(latest.Seats, s.ID) && (s.Roster.Version > 0 || latest.Version > 1) {
			kept++
		}
	}
	return w.diskless || latest.Version == 0 || 2*kept > len(latest.Seats)
}
