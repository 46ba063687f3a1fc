package transfer

import (
	"math"
	"time"

	"github.com/parley/parley/transfer/internal/deferral"
)

// A View is what a [Policy] knows about one item.
//
// Backlog counts the items for the same receiver, from any sender. Requested
// items are needed first, then the others by NeedBy (those without one last),
// by Rank, and in order of arrival.
type View struct {
	Age       time.Duration // since Ready, or the last Update
	MeanGap   time.Duration // this pair's mean time from ready to a later request; 0 with no sample
	Wire      time.Duration // estimated duration of this transfer
	Backlog   time.Duration // Wire, plus that of unsent items needed earlier
	Until     time.Duration // NeedBy minus now; 0 without a NeedBy
	HasNeedBy bool
}

// A Policy says how much longer, from now, to hold an item that nobody has
// asked for. Zero or less makes the item due, and it stays so unless it is
// updated or its send fails.
//
// A Policy is pure and may be asked at any time: it is asked again when the hold
// ends, and when the MeanGap, Wire or Backlog may have changed. So a fixed delay
// is d − Age, and a constant d holds for ever. It runs under the scheduler's
// lock, and must not call the scheduler.
type Policy func(View) time.Duration

// Never is what a [Policy] returns to hold an item until it is requested.
const Never time.Duration = math.MaxInt64

// Eager holds nothing. With ranks and a budget it sends the earliest need
// first, which is the best general default.
func Eager() Policy { return func(View) time.Duration { return 0 } }

// OnDemand holds every item until it is requested.
func OnDemand() Policy { return func(View) time.Duration { return Never } }

// Static holds an item until it is d old.
func Static(d time.Duration) Policy {
	return func(v View) time.Duration { return remaining(d, v.Age) }
}

// Adaptive holds an item until it is f(MeanGap) old. A useful f never falls,
// stays below its argument, and has f(0) = 0, so that nothing is held before
// there is a sample. A nil f halves the gap.
func Adaptive(f func(meanGap time.Duration) time.Duration) Policy {
	if f == nil {
		f = func(gap time.Duration) time.Duration { return gap / 2 }
	}
	return func(v View) time.Duration { return remaining(f(v.MeanGap), v.Age) }
}

// JustInTime holds an item until its transfer would end at its NeedBy, if it had
// the link to itself: Until − Wire. It does not hold an item without a NeedBy.
func JustInTime() Policy {
	return func(v View) time.Duration {
		if !v.HasNeedBy {
			return 0
		}
		return remaining(v.Until, v.Wire)
	}
}

// Backlog is [JustInTime] for transfers that queue for one link. It leaves time
// for the items needed earlier, and as much again for busy senders and wrong
// estimates: Until − 2·Backlog. It does not hold an item without a NeedBy.
func Backlog() Policy {
	return func(v View) time.Duration {
		if !v.HasNeedBy {
			return 0
		}
		return remaining(v.Until, deferral.Add(v.Backlog, v.Backlog))
	}
}

// remaining returns total − spent, but not less than 0. Never stays Never.
func remaining(total, spent time.Duration) time.Duration {
	switch {
	case total == Never:
		return Never
	case total <= spent:
		return 0
	default:
		return total - spent
	}
}
