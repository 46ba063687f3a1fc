package roster_test

import (
	"fmt"
	"time"

	"github.com/parley/parley/internal/roster"
)

// Two members found a cluster, on a link that takes no time.
func Example() {
	var members [2]*roster.Member
	for i := range members {
		members[i] = roster.New(roster.Config{Index: i, Size: 2, Life: uint64(i + 1), Lease: time.Second}, roster.State{}, 0)
	}
	var now time.Duration
	var carryOut func(from int, out roster.Output)
	carryOut = func(from int, out roster.Output) {
		if to := 1 - from; out.Send != nil {
			carryOut(to, members[to].Receive(now, to, out.Send))
		}
	}
	for !members[1].Seat(now).Open {
		now = min(members[0].Wake(), members[1].Wake())
		for i, m := range members {
			carryOut(i, m.Tick(now))
		}
	}
	seat := members[1].Seat(now)
	fmt.Printf("after %v, member 1 has seat %d of %d, and is quiet for %v\n", now.Truncate(100*time.Millisecond), seat.Self, seat.Size, seat.Quiet)
	// Output: after 500ms, member 1 has seat 1 of 2, and is quiet for 1s
}
