package job

import (
	"fmt"
	"time"
)

// A roll is a roll call, by which the caller of Run finds the members of an attempt.
// It knows no goroutine or clock.
type roll struct {
	settings
	id       uint64 // of the attempt to be
	self     int
	began    time.Duration
	called   time.Duration // when the call last went out
	tickets  []uint64      // by member; 0 until it has given one
	busy     []bool        // it has said that it cannot join yet
	suspects map[int]bool  // blamed for the loss of an earlier attempt
}

// hear notes an answer. A member that is busy has no ticket to give.
func (r *roll) hear(member int, ticket uint64) {
	if ticket == 0 {
		r.busy[member] = true
	} else {
		r.tickets[member] = ticket
	}
}

// missing lists the members that have given no ticket.
func (r *roll) missing() (members []int) {
	for member, ticket := range r.tickets {
		if ticket == 0 && member != r.self {
			members = append(members, member)
		}
	}
	return members
}

// close returns the members of the attempt, with the caller first, or else why there
// can be none. It returns neither while it is worth waiting.
func (r *roll) close(now time.Duration) ([]int, error) {
	members, waited := r.present(), now-r.began
	switch {
	case len(members) >= r.atLeast && waited >= r.patience():
		return members, nil
	case waited < r.timeout:
		return nil, nil
	}
	return nil, fmt.Errorf("%w: the job needs %d members, and %v did not join within %v", ErrUnavailable, r.atLeast, r.missing(), r.timeout)
}

// present lists those that have given tickets, with no more suspects than are needed.
// Two members that cannot reach each other both answer, and would fail every attempt.
func (r *roll) present() []int {
	members := []int{r.self}
	var spare []int
	for member, ticket := range r.tickets {
		switch {
		case ticket == 0:
		case r.suspects[member]:
			spare = append(spare, member)
		default:
			members = append(members, member)
		}
	}
	needed := max(0, r.atLeast-len(members))
	return append(members, spare[:min(needed, len(spare))]...)
}

// patience is how long the missing are waited for. One that is busy is alive, and
// within a time-out it will notice if the caller of its attempt is not.
func (r *roll) patience() (longest time.Duration) {
	for _, member := range r.missing() {
		switch {
		case r.suspects[member]:
		case r.busy[member]:
			return r.timeout
		default:
			longest = r.timeout / 4
		}
	}
	return longest
}
