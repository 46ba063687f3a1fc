package termination

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// debts counts the acks that a process is owed, by debtor. It is touched twice for
// every message and is mostly short, so the first few debtors are kept in place:
// a map alone costs about as much as the message.
type debts[P comparable] struct {
	total int
	used  int // of few
	few   [4]debt[P]
	more  map[P]int
}

// A debt is never zero.
type debt[P comparable] struct {
	debtor P
	acks   int
}

func (ds *debts[P]) add(debtor P) {
	ds.total++
	for i := range ds.few[:ds.used] {
		if ds.few[i].debtor == debtor {
			ds.few[i].acks++
			return
		}
	}
	if ds.used < len(ds.few) { // if more has this debtor too, the two add up
		ds.few[ds.used] = debt[P]{debtor, 1}
		ds.used++
		return
	}
	if ds.more == nil {
		ds.more = map[P]int{}
	}
	ds.more[debtor]++
}

// pay takes off one ack, and reports whether the debtor owed any.
func (ds *debts[P]) pay(debtor P) bool {
	for i := range ds.few[:ds.used] {
		if d := &ds.few[i]; d.debtor == debtor {
			d.acks--
			if d.acks == 0 {
				ds.used--
				*d = ds.few[ds.used]
			}
			ds.total--
			return true
		}
	}
	switch acks := ds.more[debtor]; acks {
	case 0:
		return false
	case 1:
		delete(ds.more, debtor)
	default:
		ds.more[debtor] = acks - 1
	}
	ds.total--
	return true
}

func (ds *debts[P]) clone() debts[P] {
	c := *ds
	c.more = maps.Clone(ds.more)
	return c
}

const shownDebtors = 8

// describe words the debts, the largest first. Debtors with one name, such as the
// ends of parallel links, are added up.
func (ds *debts[P]) describe(name func(P) string) string {
	if ds.total == 0 {
		return "no acks"
	}
	owes := map[string]int{}
	for _, d := range ds.few[:ds.used] {
		owes[name(d.debtor)] += d.acks
	}
	for debtor, acks := range ds.more {
		owes[name(debtor)] += acks
	}
	debtors := slices.SortedFunc(maps.Keys(owes), func(a, b string) int {
		return cmp.Or(owes[b]-owes[a], len(a)-len(b), cmp.Compare(a, b)) // 9 comes before 10
	})
	var parts []string
	rest := ds.total
	for _, d := range debtors[:min(len(debtors), shownDebtors)] {
		parts = append(parts, fmt.Sprintf("%d by %s", owes[d], d))
		rest -= owes[d]
	}
	if rest > 0 {
		parts = append(parts, fmt.Sprintf("%d by %d more", rest, len(debtors)-shownDebtors))
	}
	return fmt.Sprintf("%s (%s)", count(ds.total, "ack"), strings.Join(parts, ", "))
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
