package choice

import "github.com/parley/parley/internal/sim/virtual"

// A Pool lets the runs of one search share their coroutines and their lists. Runs are
// short, so making those anew would be much of their cost. The zero Pool is empty, and
// it serves one run at a time.
type Pool struct {
	virtual.Pool
	lists lists
}

// lists are what a scheduler keeps of the steps to come.
type lists struct {
	pending []pendingStep  // oldest first
	timers  []pendingTimer // earliest first
	offer   []Choice
	causes  []int          // of the current step
	links   map[uint64]int // indexes into queues
	queues  []*linkQueue   // those from len(links) on are spare
}

// take returns empty lists, which the pool no longer has.
func (p *Pool) take() lists {
	old := p.lists
	p.lists = lists{}
	if old.links == nil {
		old.links = map[uint64]int{}
	}
	clear(old.links)
	return lists{old.pending[:0], old.timers[:0], old.offer[:0], old.causes[:0], old.links, old.queues}
}
