package states

// A Budget is how many faults of each kind a run may still have.
type Budget struct {
	Timeouts                             int // that are early; may be Unlimited
	Crashes, Restarts, Drops, Duplicates int
}

// Unlimited is the Timeouts of a Budget that does not count them.
const Unlimited = -1

// A cost is the set of faults that a step takes from a Budget.
type cost uint8

const (
	anEarlyTimeout cost = 1 << iota
	aCrash
	aRestart
	aDrop
	aDuplicate
	costs = 1 << iota
)

// minus returns what is left of b after paying c, and whether b can.
func (b Budget) minus(c cost) (left Budget, ok bool) {
	for i, count := range []*int{&b.Timeouts, &b.Crashes, &b.Restarts, &b.Drops, &b.Duplicates} {
		if c&(1<<i) == 0 {
			continue
		}
		if *count == 0 {
			return b, false
		}
		*count--
	}
	return b, true
}

// budgets numbers the Budgets of a pass, from 0 for the first.
type budgets struct {
	meter   *meter
	numbers map[Budget]uint32
	list    []*numberedBudget
}

type numberedBudget struct {
	Budget
	after [costs]struct {
		number      uint32
		known, paid bool
	}
}

func (bs *budgets) number(b Budget) uint32 {
	n, known := bs.numbers[b]
	if !known {
		n = uint32(len(bs.list))
		bs.numbers[b] = n
		bs.list = append(bs.list, &numberedBudget{Budget: b})
		bs.meter.charge(entryBytes + sizeOf[numberedBudget]())
	}
	return n
}

// pay is [Budget.minus] on numbers.
func (bs *budgets) pay(budget uint32, c cost) (left uint32, ok bool) {
	b := bs.list[budget]
	after := &b.after[c]
	if !after.known {
		rest, paid := b.minus(c)
		after.known, after.paid = true, paid
		if paid {
			after.number = bs.number(rest)
		}
	}
	return after.number, after.paid
}
