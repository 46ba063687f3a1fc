package replay

import (
	"cmp"
	"time"

	"github.com/parley/parley/transfer/internal/deferral"
)

// An event is the end of a transfer, or else of the node's running task.
type event struct {
	at     time.Duration
	serial int
	flight *deferral.Flight[*replica]
	node   *node
}

// An agenda is a heap of events by time, and then in order of scheduling.
type agenda []event

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(e any)   { *a = append(*a, e.(event)) }

func (a agenda) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(a[i].at, a[j].at), cmp.Compare(a[i].serial, a[j].serial)) < 0
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
